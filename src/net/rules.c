#include "net/rules.h"

#include <arpa/inet.h>
#include <fnmatch.h>

#include "net/address.h"
#include "net/trust.h"

#define USE_TOKENS                                                                                        \
    "Between hosts, tokens say who is calling: add machines with 'kuntur invite', and give users theirs " \
    "with condor_token_create"

enum {
    ADDRESS_BITS = 128,
    V4_BITS = 32
};

enum host_kind {
    HOST_ANY,
    HOST_NETWORK,
    HOST_ADDRESS_PATTERN,
    HOST_NAME_PATTERN,
};

struct entry {
    char *user, *domain, *host;
    enum host_kind kind;
    struct in6_addr network, mask;
};

struct list {
    struct entry *items;
    size_t count, capacity;
};

struct rules {
    struct list allow[LEVEL_COUNT], deny[LEVEL_COUNT];
    struct strings host_names;
};

void rules_free(struct rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < 2 * (size_t)LEVEL_COUNT; i++) {
        struct list *list = i % 2 ? &rules->allow[i / 2] : &rules->deny[i / 2];
        VEC_FOREACH (entry, list) {
            free(entry->user);
            free(entry->domain);
            free(entry->host);
        }
        VEC_RELEASE(list);
    }
    strings_release(&rules->host_names);
    free(rules);
}

/* Returns the width of the address as written, or 0. IPv4 is mapped into IPv6. */
static int parse_number(const char *text, struct in6_addr *number)
{
    *number = (struct in6_addr){.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
    if (inet_pton(AF_INET, text, &number->s6_addr[12]) == 1)
        return V4_BITS;
    return inet_pton(AF_INET6, text, number) == 1 ? ADDRESS_BITS : 0;
}

static bool parse_mask(const char *text, int width, struct in6_addr *mask)
{
    int64_t bits = width;
    if (text && width == V4_BITS && parse_number(text, mask) == V4_BITS) {
        memset(mask, 0xFF, (ADDRESS_BITS - V4_BITS) / CHAR_BIT);
        return true;
    }
    if (text && (!text_to_int(text, &bits) || bits < 0 || bits > width))
        return false;
    *mask = (struct in6_addr){0};
    for (int bit = 0; bit < bits + ADDRESS_BITS - width; bit++)
        mask->s6_addr[bit / CHAR_BIT] |= (unsigned char)(0x80 >> bit % CHAR_BIT);
    return true;
}

/* A port, as $(COLLECTOR_HOST) may bring along, is dropped. */
static bool parse_host(const char *text, struct entry *entry)
{
    const char *slash = strchr(text, '/');
    AUTO_FREE char *first = xstrndup(text, strcspn(text, "/"));
    struct address address;
    if (!address_parse(first, &address, &(struct error){0}))
        return false;
    const char *host = entry->host = xstrdup(address.host);
    int width = parse_number(host, &entry->network);
    bool is_numeric = strchr(host, ':') || !host[strspn(host, "0123456789.*")];
    entry->kind = text_equal(host, "*") ? HOST_ANY
                  : width               ? HOST_NETWORK
                  : is_numeric          ? HOST_ADDRESS_PATTERN
                                        : HOST_NAME_PATTERN;
    if (width)
        return parse_mask(slash ? slash + 1 : NULL, width, &entry->mask);
    return !slash && (!is_numeric || strchr(host, '*'));
}

static bool starts_with_address(const char *text)
{
    AUTO_FREE char *first = xstrndup(text, strcspn(text, "/"));
    return *text == '[' || parse_number(first, &(struct in6_addr){0});
}

/* "USER@DOMAIN/HOST" or either half. An entry that names only a host applies to the identity "usual". */
static bool parse_entry(const char *text, const char *usual, struct entry *entry, bool *is_only_host)
{
    const char *slash = starts_with_address(text) ? NULL : strchr(text, '/');
    bool has_identity = slash || strchr(text, '@') || text_equal(text, "*");
    AUTO_FREE char *written = has_identity ? xstrndup(text, strcspn(text, "/")) : xstrdup("*");
    if (*text == '+' || !parse_host(slash ? slash + 1 : has_identity ? "*" : text, entry))
        return false;
    *is_only_host = entry->kind != HOST_ANY && text_equal(written, "*");
    const char *identity = *is_only_host ? usual : written, *at = strrchr(identity, '@');
    entry->user = at ? xstrndup(identity, (size_t)(at - identity)) : xstrdup(identity);
    entry->domain = xstrdup(at ? at + 1 : "*");
    return true;
}

static bool blame(const struct config *config, const char *name, struct error *err)
{
    AUTO_FREE char *origin = config_origin(config, name);
    return error_prefix(err, "%s", origin);
}

/* The most particular knob that is set, or NULL. The caller owns the result. */
static char *choose_knob(const struct config *config, enum role role, const char *verb, enum permission level)
{
    const char *subsystems[] = {role_names(role)->subsystem, role_names(role)->alias, ""};
    for (size_t i = 0; i < COUNT_OF(subsystems); i++) {
        if (!subsystems[i])
            continue;
        AUTO_FREE char *name =
            xasprintf("%s_%s%s%s", verb, permission_name(level), *subsystems[i] ? "_" : "", subsystems[i]);
        if (config_lookup(config, name))
            return TAKE(name);
    }
    return 1U << level & PERMISSIONS_TO_ADVERTISE ? choose_knob(config, role, verb, PERMISSION_DAEMON) : NULL;
}

static char *usual_identity(const struct config *config, enum permission level)
{
    if (level == PERMISSION_WRITE)
        return xasprintf("*@%s", config_string(config, KNOB_UID_DOMAIN));
    return xstrdup(level == PERMISSION_READ ? "*@*" : POOL_USER "@*");
}

static bool read_list(struct rules *rules, const struct config *config, enum role role, enum permission level,
                      bool allows, struct error *err)
{
    AUTO_FREE char *name = choose_knob(config, role, allows ? "ALLOW" : "DENY", level);
    AUTO_FREE char *usual = usual_identity(config, allows ? level : PERMISSION_READ);
    AUTO_STRINGS struct strings items = {0};
    strings_split(&items, name ? config_lookup(config, name) : "", LIST_SEPARATORS);
    struct list *list = allows ? &rules->allow[level] : &rules->deny[level];
    bool has_only_hosts = items.count;
    VEC_FOREACH (item, &items) {
        VEC_PUSH(list, (struct entry){0});
        struct entry *entry = &list->items[list->count - 1];
        bool is_only_host = false;
        if (!parse_entry(*item, usual, entry, &is_only_host)) {
            error_set(err, ERROR_INVALID,
                      "%s has '%.300s': write USER@DOMAIN or USER@DOMAIN/HOST, where HOST is a name, an "
                      "address or ADDRESS/BITS",
                      name, *item);
            return blame(config, name, err);
        }
        has_only_hosts = has_only_hosts && is_only_host;
        if (entry->kind == HOST_NAME_PATTERN && !strings_contain(&rules->host_names, entry->host))
            strings_add(&rules->host_names, entry->host);
    }
    if (!has_only_hosts || !allows || level == PERMISSION_READ)
        return true;
    error_set(err, ERROR_INVALID,
              "%s lists only hosts, and a host's name or address proves nothing. Name identities, as in "
              "'%s/%s', or remove the setting. " USE_TOKENS,
              name, usual, list->items[0].host);
    return blame(config, name, err);
}

static bool refuse_unproved_names(const struct config *config, struct error *err)
{
    static const struct {
        const char *names, *value, *fault;
    } forbidden[] = {
        {"HOSTALLOW*", "*",
         "relies on hosts' names, which prove nothing: list identities in ALLOW_* instead"},
        {"HOSTDENY*", "*", "is obsolete: move its hosts to DENY_*"},
        {"SEC_*_AUTHENTICATION_METHODS", "*CLAIMTOBE*",
         "has CLAIMTOBE, and a claimed name proves nothing: write 'FS, IDTOKENS', or remove the setting"},
    };
    AUTO_STRINGS struct strings names = {0};
    config_names(config, "", &names);
    VEC_FOREACH (name, &names) {
        const char *dot = strrchr(*name, '.');
        for (size_t i = 0; i < COUNT_OF(forbidden); i++) {
            if (fnmatch(forbidden[i].names, dot ? dot + 1 : *name, FNM_CASEFOLD) != 0)
                continue;
            const char *value = config_lookup(config, *name);
            if (value && fnmatch(forbidden[i].value, value, FNM_CASEFOLD) == 0) {
                error_set(err, ERROR_INVALID, "%s %s. " USE_TOKENS, *name, forbidden[i].fault);
                return blame(config, *name, err);
            }
        }
    }
    return true;
}

struct rules *rules_new(const struct config *config, enum role role, struct error *err)
{
    CLEANUP(rules_free) struct rules *rules = NEW(struct rules);
    for (enum permission level = PERMISSION_READ; level < LEVEL_COUNT; level++)
        if (!read_list(rules, config, role, level, true, err) ||
            !read_list(rules, config, role, level, false, err))
            return NULL;
    return refuse_unproved_names(config, err) ? TAKE(rules) : NULL;
}

const struct strings *rules_host_names(const struct rules *rules)
{
    return &rules->host_names;
}

/* A name never matches a pattern for addresses: anyone can have one that starts with "10.0.". */
static bool host_matches(const struct entry *entry, const char *host)
{
    struct in6_addr number;
    if ((entry->kind == HOST_NAME_PATTERN) == (parse_number(host, &number) != 0))
        return false;
    if (entry->kind != HOST_NETWORK)
        return fnmatch(entry->host, host, FNM_CASEFOLD) == 0;
    for (size_t i = 0; i < sizeof number.s6_addr; i++)
        if ((number.s6_addr[i] ^ entry->network.s6_addr[i]) & entry->mask.s6_addr[i])
            return false;
    return true;
}

static bool identity_matches(const struct entry *entry, const char *user, const char *domain)
{
    return fnmatch(entry->user, user, FNM_NOESCAPE) == 0 && fnmatch(entry->domain, domain, FNM_CASEFOLD) == 0;
}

static bool is_listed(const struct list *list, const struct applicant *who)
{
    VEC_FOREACH (entry, list) {
        /* HTCondor's lists know a holder of the key as condor@password. */
        if (!identity_matches(entry, who->user, who->domain) &&
            !(who->holds_key && (identity_matches(entry, POOL_USER, who->domain) ||
                                 identity_matches(entry, POOL_USER, "password"))))
            continue;
        if (entry->kind == HOST_ANY)
            return true;
        VEC_FOREACH (host, who->hosts)
            if (host_matches(entry, *host))
                return true;
    }
    return false;
}

/* A level that is allowed brings those below it, and one that is denied takes those above it. */
unsigned rules_grant(const struct rules *rules, const struct applicant *applicant)
{
    unsigned denied = 0, granted = PERMISSION_BIT(NONE);
    for (enum permission level = PERMISSION_READ; level < LEVEL_COUNT; level++)
        if (is_listed(&rules->deny[level], applicant))
            denied |= 1U << level;
    for (enum permission level = PERMISSION_READ; level < LEVEL_COUNT; level++)
        if (!(permission_with_implied(level) & denied) && is_listed(&rules->allow[level], applicant))
            granted |= permission_with_implied(level);
    return granted;
}
