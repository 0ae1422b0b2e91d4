/* The host's addresses and the name of its operating system. */
#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>

#include "config/detect.h"

/* Public above private above loopback above link-local, and IPv4 first among equals. */
static int rank_address(int family, const unsigned char *bytes, bool loopback)
{
    bool v4 = family == AF_INET;
    bool link_local = v4 ? bytes[0] == 169 && bytes[1] == 254 : bytes[0] == 0xfe;
    bool private =
        v4 ? bytes[0] == 10 || (bytes[0] == 172 && bytes[1] >> 4 == 1) || (bytes[0] == 192 && bytes[1] == 168)
           : bytes[0] >> 1 == 0x7e;
    return 2 * (link_local ? 1 : loopback ? 2 : private ? 3 : 4) + v4;
}

static bool is_wanted(const struct strings *patterns, const char *interface, const char *address)
{
    VEC_FOREACH (pattern, patterns)
        if (fnmatch(*pattern, interface, FNM_CASEFOLD) == 0 || fnmatch(*pattern, address, FNM_CASEFOLD) == 0)
            return true;
    return !patterns->count;
}

void detect_address(int family, const char *patterns, struct buffer *out)
{
    struct in6_addr parsed;
    if ((family != AF_INET6 && inet_pton(AF_INET, patterns, &parsed) == 1) ||
        (family != AF_INET && inet_pton(AF_INET6, patterns, &parsed) == 1)) {
        buffer_add_text(out, patterns);
        return;
    }
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return;
    AUTO_STRINGS struct strings wanted = {0};
    strings_split(&wanted, patterns, LIST_SEPARATORS);
    char best[INET6_ADDRSTRLEN] = "", text[INET6_ADDRSTRLEN];
    int best_rank = 0;
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next) {
        int found = at->ifa_addr && at->ifa_flags & IFF_UP ? at->ifa_addr->sa_family : AF_UNSPEC;
        if ((found != AF_INET && found != AF_INET6) || (family != AF_UNSPEC && found != family))
            continue;
        const void *bytes = found == AF_INET ? (void *)&((struct sockaddr_in *)at->ifa_addr)->sin_addr
                                             : (void *)&((struct sockaddr_in6 *)at->ifa_addr)->sin6_addr;
        int rank = rank_address(found, bytes, at->ifa_flags & IFF_LOOPBACK);
        if (rank > best_rank && inet_ntop(found, bytes, text, sizeof text) &&
            is_wanted(&wanted, at->ifa_name, text)) {
            best_rank = rank;
            memcpy(best, text, strlen(text) + 1);
        }
    }
    freeifaddrs(interfaces);
    buffer_add_text(out, best);
}

/* The caller owns the result, which is "" if the field is absent. */
static char *release_field(const char *os_release, const char *key_and_sign)
{
    for (const char *line = os_release; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *value = text_after(line, key_and_sign);
        if (value) {
            value += strspn(value, "\"'");
            return xstrndup(value, strcspn(value, "\"'\n"));
        }
    }
    return xstrdup("");
}

static void add_system_name(const char *id, struct buffer *out)
{
    /* Where HTCondor's name is not the id with a capital. */
    static const struct {
        const char *id, *name;
    } names[] = {{"rhel", "RedHat"},      {"centos", "CentOS"}, {"almalinux", "AlmaLinux"},
                 {"amzn", "AmazonLinux"}, {"scientific", "SL"}, {"opensuse-leap", "openSUSE"},
                 {"sles", "SLES"},        {"", "LINUX"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(id, names[i].id)) {
            buffer_add_text(out, names[i].name);
            return;
        }
    buffer_printf(out, "%c%s", toupper((unsigned char)*id), id + 1);
}

void detect_system(const char *os_release, enum system_fact fact, struct buffer *out)
{
    const char *key = fact == SYSTEM_LONG_NAME ? "PRETTY_NAME=" : fact == SYSTEM_NAME ? "ID=" : "VERSION_ID=";
    AUTO_FREE char *field = release_field(os_release, key);
    if (fact == SYSTEM_LONG_NAME) {
        buffer_add_text(out, field);
    } else if (fact == SYSTEM_NAME) {
        add_system_name(field, out);
    } else {
        char *dot = NULL;
        unsigned long major = strtoul(field, &dot, 10), minor = *dot == '.' ? strtoul(dot + 1, NULL, 10) : 0;
        buffer_printf(out, "%lu", fact == SYSTEM_VERSION ? 100 * major + minor : major);
    }
}
