#include "master/report.h"

#include <unistd.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "net/role.h"

struct standing {
    const char *state;
    const char *total; /* the attribute that counts it */
};

static const struct standing alive = {"Alive", "NumAlive"};

static struct standing standing_of(const struct daemon *daemon, bool is_wanted)
{
    static const char *const endings[] = {
        [ENDING_PEACEFUL] = "Shutdown,Peaceful", [ENDING_GRACEFUL] = "Shutdown,Graceful",
        [ENDING_LEAVE] = "Shutdown,Fast",        [ENDING_FAST] = "Shutdown,Fast",
        [ENDING_KILL] = "Shutdown,Kill",
    };
    if (!daemon_is_running(daemon))
        return is_wanted ? (struct standing){"Dead", "NumDead"} : (struct standing){"Hold", "NumHold"};
    if (daemon->ending)
        return (struct standing){endings[daemon->ending], alive.total};
    return daemon->is_ready ? alive : (struct standing){"Startup", "NumStartup"};
}

static void count(struct classad *ad, const char *total)
{
    classad_set_int(ad, attr_of(total), classad_get_int(ad, attr_of(total), 0) + 1);
}

static void add_daemon(struct classad *ad, const char *name, struct standing standing, pid_t pid,
                       const char *address)
{
    classad_set_string(ad, attr_of(name), standing.state);
    classad_set_int(ad, attr_printf("%s_PID", name), pid);
    if (pid)
        classad_set_string(ad, attr_printf("%s_Addr", name), address);
    count(ad, standing.total);
    count(ad, "NumDaemons");
}

struct classad *report_daemons(const struct daemons *daemons, bool master_restarts)
{
    static const char *const totals[] = {"NumAlive", "NumDead", "NumHold", "NumHung", "NumStartup"};
    const char *address = net_address(daemons->service->net);
    struct classad *ad = classad_new(NULL);
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        classad_set_int(ad, attr_of(totals[i]), 0);
    add_daemon(ad, role_names(ROLE_MASTER)->subsystem, alive, getpid(), address);
    bool is_ready = !master_restarts;
    DAEMONS_FOREACH (daemon, daemons) {
        const struct role_names *names = role_names(daemon->role);
        if (!daemon->is_listed && !daemon_is_running(daemon))
            continue;
        struct standing standing = standing_of(daemon, daemon->is_wanted || master_restarts);
        add_daemon(ad, names->subsystem, standing, daemon->pid, address);
        if (names->alias)
            add_daemon(ad, names->alias, standing, daemon->pid, address);
        bool serves = daemon->is_ready && !daemon->ending;
        if (daemon->role == ROLE_EXECUTE && serves)
            classad_set_string(ad, ATTR("STARTD_State"), "Ready");
        is_ready = is_ready && (serves || !daemon->is_wanted);
    }
    classad_set_bool(ad, ATTR("IsReady"), is_ready);
    return ad;
}

static void set_number(struct classad *ad, attr_id attr, const char *text)
{
    int64_t number = 0;
    if (text && text_to_int(text, &number))
        classad_set_int(ad, attr, number);
}

struct classad *report_master(const struct daemons *daemons)
{
    const struct service *service = daemons->service;
    struct classad *ad = classad_new(NULL);
    service_describe(service, "DaemonMaster", ad);
    classad_set_string(ad, ATTR("MasterIpAddr"), net_address(service->net));
    set_number(ad, ATTR("DetectedCpus"), config_lookup(service->config, "DETECTED_CPUS"));
    set_number(ad, ATTR("DetectedMemory"), config_lookup(service->config, "DETECTED_MEMORY"));
    classad_set_int(ad, ATTR("RealUid"), getuid());
    classad_set_int(ad, ATTR("MASTER_StartTime"), service->started_at);
    DAEMONS_FOREACH (daemon, daemons) {
        int64_t started_at = clock_wall_seconds() - (clock_steady_ms() - daemon->started_at) / 1000;
        if (daemon->is_listed)
            classad_set_int(ad, attr_printf("%s_StartTime", role_names(daemon->role)->subsystem),
                            daemon->pid ? started_at : 0);
    }
    return ad;
}
