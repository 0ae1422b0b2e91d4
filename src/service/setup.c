#include "service/setup.h"

#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/signal_name.h"
#include "base/version.h"
#include "classad/site.h"
#include "config/check.h"
#include "config/snapshot.h"
#include "net/account.h"
#include "net/conn_setup.h"
#include "net/rules.h"

enum {
    EXIT_PATIENCE_MS = 2000,
    EXIT_POLL_MS = 10
};

#define KNOBS_OF(subsystem)                                                          \
    {                                                                                \
        KNOB_##subsystem##_NAME, KNOB_##subsystem##_LOG, KNOB_MAX_##subsystem##_LOG, \
            KNOB_##subsystem##_DEBUG                                                 \
    }

static const struct {
    enum knob_id name, log, max_log, debug;
} knobs[ROLE_COUNT] = {
    [ROLE_MASTER] = KNOBS_OF(MASTER),
    [ROLE_MANAGER] = KNOBS_OF(COLLECTOR),
    [ROLE_ACCESS] = KNOBS_OF(SCHEDD),
    [ROLE_EXECUTE] = KNOBS_OF(STARTD),
    [ROLE_PORT] = KNOBS_OF(SHARED_PORT),
    [ROLE_LOCAL] = {KNOB_SCHEDD_NAME, KNOB_LOCAL_UNIV_LOG, KNOB_MAX_SCHEDD_LOG, KNOB_SCHEDD_DEBUG},
    [ROLE_GATEWAY] = KNOBS_OF(GATEWAY),
};

const char *service_log_path(const struct config *config, enum role role)
{
    return config_string(config, knobs[role].log);
}

static bool asks_for_details(const char *flags)
{
    return strcasestr(flags, "D_FULLDEBUG") || strcasestr(flags, "D_ALL") || strstr(flags, ":2");
}

struct site_source {
    const struct config *config;
    enum role role;
};

static const char *look_up_site_knob(void *context, const char *knob)
{
    const struct site_source *source = context;
    AUTO_FREE char *own = xasprintf("%s_%s", role_names(source->role)->subsystem, knob);
    const char *as_negotiator = source->role == ROLE_MANAGER && text_equal(knob, "CLASSAD_USER_MAP_NAMES")
                                    ? config_lookup(source->config, "NEGOTIATOR_CLASSAD_USER_MAP_NAMES")
                                    : NULL;
    return as_negotiator ?: config_lookup(source->config, own) ?: config_lookup(source->config, knob);
}

/* The master answers for its daemons' lists too, so that a bad one fails the command that brought it in. */
static bool check_rules(const struct config *config, enum role role, struct error *err)
{
    for (enum role each = 0; each < ROLE_COUNT; each++) {
        if (each != role && (role != ROLE_MASTER || !role_is_listed(config, each)))
            continue;
        CLEANUP(config_free)
        struct config *theirs = each == role ? NULL : config_load(role_names(each)->subsystem, err);
        CLEANUP(rules_free) struct rules *rules = rules_new(theirs ?: config, each, err);
        if (!rules)
            return false;
    }
    return true;
}

static bool adopt_config(const struct config *config, enum role role, struct error *err)
{
    AUTO_FINDINGS struct findings findings = {0};
    config_check(config, &findings);
    bool verbose = asks_for_details(config_string(config, knobs[role].debug)) ||
                   asks_for_details(config_string(config, KNOB_ALL_DEBUG));
    if (!findings_allow_start(&findings, err) || !check_rules(config, role, err) ||
        !log_open(service_log_path(config, role), config_int(config, knobs[role].max_log), verbose, err))
        return false;
    VEC_FOREACH (finding, &findings) {
        if (finding->severity == SEVERITY_NOTE)
            log_info("%s", finding->text);
        else
            log_warning("%s", finding->text);
    }
    struct classad_site *site =
        classad_site_load(look_up_site_knob, &(struct site_source){config, role}, err);
    if (site)
        classad_site_install(site);
    return site;
}

/* HTCondor's clients reject a name that has neither an '@' nor a domain, unless they can look the domain up.
 */
static bool goes_by_its_user(const struct config *config, enum role role)
{
    return role == ROLE_ACCESS && !account_can_switch() && !*config_string(config, KNOB_NETWORK_HOSTNAME) &&
           !strchr(config_string(config, KNOB_FULL_HOSTNAME), '.');
}

/* As in HTCondor, a name without a host gets this one's. */
char *service_name_in_pool(const struct config *config, enum role role)
{
    if (role == ROLE_LOCAL)
        return xstrdup(LOCAL_MACHINE_NAME);
    const char *host = config_string(config, KNOB_FULL_HOSTNAME);
    const char *name = config_string(config, knobs[role].name);
    if (!*name && goes_by_its_user(config, role)) {
        struct account account = account_of_uid(geteuid());
        return xasprintf("%s@%s", account.name, host);
    }
    if (!*name || text_equal_nocase(name, host))
        return xstrdup(host);
    return strchr(name, '@') ? xstrdup(name) : xasprintf("%s@%s", name, host);
}

bool service_begin(struct service *service, enum role role, struct config *config, struct error *err)
{
    *service = (struct service){
        .config = config,

        .started_at = clock_wall_seconds(),
        .role = role,
        .exit_status = -1,
    };
    (void)signal(SIGPIPE, SIG_IGN);
    if (!config || !adopt_config(config, role, err))
        return false;
    service->name = service_name_in_pool(config, role);
    log_info("Kuntur " KUNTUR_VERSION ": the %s '%s' is starting as process %d", role_names(role)->title,
             service->name, getpid());
    service->loop = event_base_new();
    return service->loop || error_from_errno(err, "cannot make an event loop");
}

bool service_answer(struct conn *conn, const struct message *message, void *context)
{
    const struct service *service = context;
    if (message->type != MSG_ASK_SETTINGS || *message->ask_settings.target)
        return false;
    AUTO_BUFFER struct buffer snapshot = {0};
    config_snapshot(service->config, &snapshot);
    conn_send(conn, MSG(settings, message->ask_settings.ticket, service->name, net_address(service->net),
                        buffer_bytes(&snapshot)));
    return true;
}

bool service_connect(struct service *service, struct error *err)
{
    service->net = net_new(service->loop, &service->config, service->role, err);
    if (service->net)
        net_set_first_look(service->net, (struct conn_first_look){service_answer, service});
    return service->net;
}

bool service_reload(struct service *service, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_load(role_names(service->role)->subsystem, err);
    if (config && !text_equal(config_string(config, KNOB_RUN), config_string(service->config, KNOB_RUN))) {
        error_set(err, ERROR_INVALID,
                  "RUN cannot change while the pool runs: put it back, and stop the pool first");
    } else if (config && adopt_config(config, service->role, err)) {
        config_free((struct config *)service->config);
        service->config = TAKE(config);
        net_reconfigure(service->net);
        log_info("the configuration has been read again");
        return true;
    }
    error_prefix(err, "keeping the old configuration");
    log_error("%s", err->text);
    return false;
}

void service_exit(struct service *service, int status)
{
    if (service->exit_status < 0) {
        service->exit_status = status;
        (void)event_base_loopexit(service->loop, NULL);
    }
}

int service_run(struct service *service)
{
    (void)event_base_loop(service->loop, EVLOOP_NO_EXIT_ON_EMPTY);
    struct timeval step = timeval_of_ms(EXIT_POLL_MS);
    for (int64_t deadline = clock_steady_ms() + EXIT_PATIENCE_MS; !event_base_got_break(service->loop) &&
                                                                  conn_any_sending(service->loop) &&
                                                                  clock_steady_ms() < deadline;) {
        (void)event_base_loopexit(service->loop, &step);
        (void)event_base_dispatch(service->loop);
    }
    int status = service->exit_status < 0 ? EXIT_FAILURE : service->exit_status;
    log_info("exiting with status %d", status);
    return status;
}

void service_end(struct service *service)
{
    net_free(service->net);
    if (service->loop)
        event_base_free(service->loop);
    config_free((struct config *)service->config);
    free((char *)service->name);
}

/* The execute daemon's differ from slot to slot, so it adds them itself. */
static void add_site_attributes(const struct service *service, struct classad *ad)
{
    AUTO_FREE char *knob = xasprintf("%s_ATTRS", role_names(service->role)->subsystem);
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_lookup(service->config, knob) ?: "", LIST_SEPARATORS);
    VEC_FOREACH (name, &names) {
        const char *text = config_lookup(service->config, *name);
        if (text && attr_of(*name) && !classad_set_parsed(ad, attr_of(*name), text, &(struct error){0}))
            (void)classad_set_parsed(ad, attr_of(*name), "error", &(struct error){0});
    }
}

void service_describe(const struct service *service, const char *ad_type, struct classad *ad)
{
    if (service->role != ROLE_EXECUTE)
        add_site_attributes(service, ad);
    classad_set_string(ad, ATTR("Name"), service->name);
    classad_set_string(ad, ATTR("Machine"), config_string(service->config, KNOB_FULL_HOSTNAME));
    classad_set_string(ad, ATTR("MyType"), ad_type);
    classad_set_string(ad, ATTR("MyAddress"), net_address(service->net));
    classad_set_string(ad, ATTR("CondorVersion"), CONDOR_VERSION_STRING);
    classad_set_string(ad, ATTR("CondorPlatform"), CONDOR_PLATFORM_STRING);
    classad_set_int(ad, ATTR("DaemonStartTime"), service->started_at);
}

static void on_signal(int number, short what, void *context)
{
    (void)what;
    const struct signal_orders *orders = context;
    log_info("got SIG%s", signal_name(number));
    if (number == SIGHUP)
        orders->reconfigure(orders->context);
    else
        orders->stop(orders->context, number == SIGQUIT ? STOP_FAST : STOP_GRACEFUL);
}

void signal_orders_watch(struct signal_orders *orders, struct event_base *loop)
{
    static const int numbers[COUNT_OF(orders->events)] = {SIGTERM, SIGINT, SIGQUIT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        orders->events[i] = evsignal_new(loop, numbers[i], on_signal, orders);
        event_add(orders->events[i], NULL);
    }
}

void signal_orders_release(struct signal_orders *orders)
{
    for (size_t i = 0; i < COUNT_OF(orders->events); i++)
        if (orders->events[i])
            event_free(TAKE(orders->events[i]));
}
