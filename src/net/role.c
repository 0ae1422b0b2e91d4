#include "net/role.h"

#include "config/local_universe.h"

static const struct role_names names[ROLE_COUNT] = {
    [ROLE_MASTER] = {"master", "kuntur-master", "MASTER", NULL, "master"},
    [ROLE_MANAGER] = {"manager", "kuntur-manager", "COLLECTOR", "NEGOTIATOR", "manager"},
    [ROLE_ACCESS] = {"access", "kuntur-access", "SCHEDD", NULL, "access point"},
    [ROLE_EXECUTE] = {"execute", "kuntur-execute", "STARTD", NULL, "execute daemon"},
    [ROLE_PORT] = {"port", "kuntur-port", "SHARED_PORT", NULL, "port daemon"},
    [ROLE_LOCAL] = {"local", "kuntur-local", LOCAL_SUBSYSTEM, NULL, "daemon for local jobs"},
    [ROLE_GATEWAY] = {"gateway", "kuntur-gateway", "GATEWAY", NULL, "gateway"},
};

const struct role_names *role_names(enum role role)
{
    return &names[role];
}

enum role role_of_subsystem(const char *name)
{
    enum role role = 0;
    while (role < ROLE_COUNT && !text_equal_nocase(name, names[role].subsystem) &&
           !(names[role].alias && text_equal_nocase(name, names[role].alias)))
        role++;
    return role;
}

bool role_is_listed(const struct config *config, enum role role)
{
    AUTO_STRINGS struct strings listed = {0};
    strings_split(&listed, config_string(config, KNOB_DAEMON_LIST), LIST_SEPARATORS);
    return strings_contain_nocase(&listed, names[role].subsystem);
}
