/* locate.c: finding the daemon that a command wants, and saying what to do when it is not there. */
#include <time.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "client/client.h"
#include "client/pool_ads.h"
#include "net/address.h"
#include "net/role.h"

enum {
    RESTART_PATIENCE_MS = 10 * 1000,
    FIRST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 200,
    MOST_SUGGESTIONS = 20,
};

enum outlook {
    OUTLOOK_NO_MASTER,
    OUTLOOK_TURNED_OFF,
    OUTLOOK_COMING,
};

static enum outlook ask_master(const struct config *config, enum role role)
{
    struct error ignored;
    AUTO_CHANNEL struct channel *master =
        role_is_listed(config, role) ? channel_open(config, NULL, ROLE_MASTER, &ignored) : NULL;
    if (!master)
        return OUTLOOK_NO_MASTER;
    const struct message *answer = client_call(master, MSG(who), MSG_DAEMONS, &ignored);
    attr_id name = attr_of(role_names(role)->subsystem);
    bool is_off = answer && text_equal(classad_get_string(answer->daemons.ad, name, ""), "Hold");
    return is_off ? OUTLOOK_TURNED_OFF : OUTLOOK_COMING;
}

static void explain_absence(const struct config *config, enum role role, enum outlook outlook,
                            struct error *err)
{
    const struct error cause = *err;
    const char *daemon = role_names(role)->title;
    if (outlook == OUTLOOK_TURNED_OFF)
        error_set(err, ERROR_UNAVAILABLE, "the %s is turned off; 'condor_on' starts it", daemon);
    else if (outlook == OUTLOOK_COMING)
        error_set(err, ERROR_UNAVAILABLE, "the %s does not answer (%s); its log is in %s", daemon, cause.text,
                  config_string(config, KNOB_LOG));
    else if (config_is_personal(config))
        error_set(err, ERROR_UNAVAILABLE, "no pool is running; start your own with 'kuntur up'");
    else if (role_is_listed(config, role))
        error_set(err, ERROR_UNAVAILABLE,
                  "the pool is not running on this host (%s); start it with 'condor_master'", cause.text);
    else if (role == ROLE_ACCESS)
        error_set(err, ERROR_UNAVAILABLE,
                  "this host has no access point; choose one with -name, or add SCHEDD to DAEMON_LIST and "
                  "start the pool with 'condor_master'");
    else if (role != ROLE_MANAGER)
        error_set(err, ERROR_UNAVAILABLE, "this host has no %s; choose one with -name", daemon);
    else
        error_set(err, ERROR_UNAVAILABLE,
                  "the pool's manager does not answer (%s); check CONDOR_HOST, and that 'condor_master' has "
                  "been started there",
                  cause.text);
    err->os_errno = cause.os_errno;
}

/* A daemon whose master runs is on its way up, so it is worth waiting for. */
static struct channel *open_our_own(const struct config *config, enum role role, bool as_daemon,
                                    struct error *err)
{
    int64_t deadline = clock_steady_ms() + RESTART_PATIENCE_MS;
    for (long pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        struct channel *channel =
            as_daemon ? channel_open_as_daemon(config, role, err) : channel_open(config, NULL, role, err);
        if (channel || err->kind != ERROR_UNAVAILABLE)
            return channel;
        enum outlook outlook = ask_master(config, role);
        if (outlook != OUTLOOK_COMING || clock_steady_ms() >= deadline) {
            explain_absence(config, role, outlook, err);
            return NULL;
        }
        (void)nanosleep(&(struct timespec){.tv_nsec = pause_ms * 1000000}, NULL);
    }
}

struct channel *client_open_as_daemon(const struct config *config, enum role role, struct error *err)
{
    return open_our_own(config, role, true, err);
}

struct channel *client_open_manager(const struct config *config, const char *pool, struct error *err)
{
    if (!pool)
        return open_our_own(config, ROLE_MANAGER, false, err);
    struct channel *channel = channel_open(config, pool, ROLE_MANAGER, err);
    if (!channel)
        error_prefix(err, "cannot reach the pool at %s", pool);
    return channel;
}

struct search {
    const char *wanted;
    char *address;
    size_t candidates;
    struct strings known;
};

static bool is_host_named(const char *host, const char *name)
{
    const char *rest = text_after_nocase(host, name);
    return rest && (!*rest || *rest == '.');
}

/* An exact name wins. Failing that, a host's name will do if only one such daemon is on that host. */
static bool consider_daemon(struct classad *ad, void *context)
{
    struct search *search = context;
    const char *name = classad_get_string(ad, ATTR("Name"), "");
    const char *address = classad_get_string(ad, ATTR("MyAddress"), "");
    if (search->known.count < MOST_SUGGESTIONS)
        strings_add(&search->known, name);
    bool is_exact = text_equal_nocase(name, search->wanted);
    if (*address &&
        (is_exact || is_host_named(classad_get_string(ad, ATTR("Machine"), ""), search->wanted))) {
        bool is_another = !search->address || !text_equal(search->address, address);
        free(search->address);
        search->address = xstrdup(address);
        search->candidates = is_exact ? 1 : search->candidates + is_another;
        return !is_exact;
    }
    return true;
}

static char *find_address(struct channel *manager, enum role role, const char *name, struct error *err)
{
    static const char *const ad_types[ROLE_COUNT] = {
        [ROLE_MASTER] = "DaemonMaster", [ROLE_ACCESS] = "Scheduler", [ROLE_EXECUTE] = "Machine"};
    struct msg_query query = {.source = QUERY_POOL,
                              .ad_type = ad_types[role],
                              .constraint = MATCHABLE_SLOTS,
                              .projection = "Name Machine MyAddress"};
    struct search search = {.wanted = name};
    bool answered = client_query(manager, &query, consider_daemon, &search, NULL, err);
    AUTO_FREE char *address = search.address;
    AUTO_STRINGS struct strings known = search.known;
    if (!answered)
        return NULL;
    if (search.candidates == 1)
        return TAKE(address);

    AUTO_BUFFER struct buffer names = {0};
    strings_join(&known, ", ", &names);
    error_set(err, ERROR_NOT_FOUND, "the pool has %s %s named '%s'%s%s",
              search.candidates ? "more than one" : "no", role_names(role)->title, name,
              known.count ? "; choose from " : "", buffer_text(&names));
    return NULL;
}

static char *address_of(const struct config *config, enum role role, const char *pool, const char *name,
                        struct error *err)
{
    if (*name == '<')
        return xstrdup(name);
    AUTO_CHANNEL struct channel *manager = client_open_manager(config, pool, err);
    return manager ? find_address(manager, role, name, err) : NULL;
}

struct channel *client_open_daemon(const struct config *config, enum role role, const char *pool,
                                   const char *name, struct error *err)
{
    if (role == ROLE_MANAGER)
        return client_open_manager(config, name ? name : pool, err);
    if (role == ROLE_ACCESS && !name && *config_string(config, KNOB_SCHEDD_HOST))
        name = config_string(config, KNOB_SCHEDD_HOST);
    if (!name && !pool)
        return open_our_own(config, role, false, err);
    if (!name)
        name = config_string(config, KNOB_FULL_HOSTNAME);

    AUTO_FREE char *address = address_of(config, role, pool, name, err);
    if (!address)
        return NULL;
    struct route route;
    if (address_route(config, address, role, &route, err) && !route.is_local && !route.address.port) {
        error_set(err, ERROR_UNSUPPORTED, "the %s '%s' only dials out, and cannot be called",
                  role_names(role)->title, name);
        return NULL;
    }
    struct channel *channel = channel_open(config, address, role, err);
    if (!channel)
        error_prefix(err, "cannot reach the %s '%s'", role_names(role)->title, name);
    return channel;
}

struct channel *client_open_access(const struct config *config, const char *pool, const char *name,
                                   struct error *err)
{
    return client_open_daemon(config, ROLE_ACCESS, pool, name, err);
}
