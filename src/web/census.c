#include "web/census.h"

#include <math.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "client/machine_use.h"

double census_number(const json_t *object, const char *group, const char *name)
{
    return json_number_value(json_object_get(group ? json_object_get(object, group) : object, name));
}

static void increase(json_t *object, const char *group, const char *name, double more)
{
    json_t *holder = group ? json_object_get(object, group) ?: put_object(object, group) : object;
    put_number(holder, name, census_number(holder, NULL, name) + more);
}

static void describe_machine(const struct machine_use *use, json_t *machine)
{
    static const char *const states[MACHINE_STATE_COUNT] = {
        [MACHINE_IDLE] = "idle",       [MACHINE_OWNER] = "idle",        [MACHINE_BUSY] = "busy",
        [MACHINE_DRAINED] = "drained", [MACHINE_DRAINING] = "draining", [MACHINE_UNHEALTHY] = "unhealthy"};
    AUTO_FREE char *platform = xasprintf("%s %s", classad_get_string(use->slot, ATTR("OpSysAndVer"), ""),
                                         classad_get_string(use->slot, ATTR("Arch"), ""));
    put_text(machine, "name", use->name);
    put_text(machine, "platform", text_trim(platform));
    put_number(machine, "load", classad_get_real(use->slot, ATTR("TotalLoadAvg"), NAN));
    put_number(machine, "started_at", classad_get_real(use->slot, ATTR("DaemonStartTime"), NAN));
    for (enum machine_resource resource = 0; resource < MACHINE_RESOURCE_COUNT; resource++) {
        json_t *amounts = put_object(machine, machine_resource_name(resource));
        put_number(amounts, "total", use->total[resource]);
        put_number(amounts, "used", use->used[resource]);
    }
    put_int(machine, "jobs", use->jobs);
    put_text(machine, "state", states[use->state]);
    put_text(machine, "reason", use->reason);
}

bool census_of_machines(struct channel *manager, json_t *machines, struct error *err)
{
    AUTO_MACHINE_USES struct machine_uses uses = {0};
    if (!machine_uses_fetch(manager, &uses, err))
        return false;
    VEC_FOREACH (use, &uses.list)
        describe_machine(*use, append_object(machines));
    return true;
}

static void add_up_machines(const json_t *machines, json_t *pool)
{
    static const char *const amounts[] = {"cpus", "memory_mb", "gpus"};
    json_object_set_new(
        pool, "machines",
        json_pack("{si si si si si}", "total", 0, "busy", 0, "idle", 0, "draining", 0, "unhealthy", 0));
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        json_object_set_new(pool, amounts[i], json_pack("{si si}", "total", 0, "used", 0));
    for (size_t at = 0; at < json_array_size(machines); at++) {
        const json_t *machine = json_array_get(machines, at);
        const char *state = json_string_value(json_object_get(machine, "state"));
        increase(pool, "machines", "total", 1);
        increase(pool, "machines", text_equal(state, "drained") ? "draining" : state, 1);
        for (size_t i = 0; i < COUNT_OF(amounts); i++) {
            increase(pool, amounts[i], "total", census_number(machine, amounts[i], "total"));
            increase(pool, amounts[i], "used", census_number(machine, amounts[i], "used"));
        }
    }
}

struct users {
    const char *access_point;
    struct strmap by_name;
};

static char *user_name(const struct classad *ad)
{
    const char *name = classad_get_string(ad, ATTR("Name"), "");
    return xstrndup(name, strcspn(name, "@"));
}

static bool count_submitter(struct classad *ad, void *context)
{
    struct users *users = context;
    if (!text_equal(classad_get_string(ad, ATTR("ScheddName"), ""), users->access_point))
        return true;
    AUTO_FREE char *name = user_name(ad);
    json_t *user = strmap_get(&users->by_name, name) ?: json_object();
    strmap_put(&users->by_name, name, user);
    json_object_set_new(user, "name", json_of_text(name));
    increase(user, NULL, "running", classad_get_real(ad, ATTR("RunningJobs"), 0));
    increase(user, NULL, "idle", classad_get_real(ad, ATTR("IdleJobs"), 0));
    increase(user, NULL, "held", classad_get_real(ad, ATTR("HeldJobs"), 0));
    return true;
}

static bool note_account(struct classad *ad, void *context)
{
    const struct users *users = context;
    AUTO_FREE char *name = user_name(ad);
    json_t *user = strmap_get(&users->by_name, name);
    if (user) {
        put_number(user, "cpus", classad_get_real(ad, ATTR("WeightedResourcesUsed"), NAN));
        put_number(user, "priority", classad_get_real(ad, ATTR("Priority"), NAN));
    }
    return true;
}

static void move_in_order(struct strmap *by_name, json_t *array)
{
    AUTO_STRINGS struct strings names = {0};
    const char *name = NULL;
    for (size_t at = 0; strmap_next(by_name, &at, &name);)
        strings_add(&names, name);
    strings_sort(&names);
    VEC_FOREACH (next, &names)
        json_array_append_new(array, strmap_get(by_name, *next));
    strmap_release(by_name);
}

static bool count_users(struct channel *manager, const char *access_point, json_t *array, struct error *err)
{
    const struct msg_query submitters = {.source = QUERY_POOL,
                                         .ad_type = "Submitter",
                                         .projection = "Name ScheddName RunningJobs IdleJobs HeldJobs"};
    const struct msg_query accounts = {.source = QUERY_POOL,
                                       .ad_type = "Accounting",
                                       .constraint = "!IsAccountingGroup",
                                       .projection = "Name WeightedResourcesUsed Priority"};
    struct users users = {.access_point = access_point};
    bool is_read =
        client_query(manager, &submitters, count_submitter, &users, NULL, err) &&
        (!MAP_COUNT(&users.by_name) || client_query(manager, &accounts, note_account, &users, NULL, err));
    move_in_order(&users.by_name, array);
    return is_read;
}

bool census_of_pool(struct channel *access, struct channel *manager, json_t *pool, struct error *err)
{
    static const char *const counts[][2] = {
        {"total", "Jobs"},          {"idle", "Idle"},           {"running", "Running"}, {"held", "Held"},
        {"suspended", "Suspended"}, {"completed", "Completed"}, {"removed", "Removed"}};
    AUTO_AD struct classad *totals = NULL;
    json_auto_t *machines = json_array();
    if (!client_query(access, &(struct msg_query){.only_totals = true}, NULL, NULL, &totals, err) ||
        !census_of_machines(manager, machines, err))
        return false;
    put_int(pool, "time", clock_wall_seconds());
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        increase(pool, "jobs", counts[i][0], classad_get_real(totals, attr_of(counts[i][1]), 0));
    add_up_machines(machines, pool);
    return count_users(manager, classad_get_string(totals, ATTR("Name"), ""), put_array(pool, "users"), err);
}
