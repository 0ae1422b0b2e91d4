#include "web/census.h"

#include <math.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "client/pool_ads.h"

static const struct resource {
    const char *member, *left, *whole;
    double per_unit;
} resources[] = {
    {"cpus", "Cpus", "TotalSlotCpus", 1},
    {"memory_mb", "Memory", "TotalSlotMemory", 1},
    {"gpus", "GPUs", "TotalSlotGPUs", 1},
    {"disk_mb", "Disk", "TotalSlotDisk", 1024},
};

double census_number(const json_t *object, const char *group, const char *name)
{
    return json_number_value(json_object_get(group ? json_object_get(object, group) : object, name));
}

static void increase(json_t *object, const char *group, const char *name, double more)
{
    json_t *holder = group ? json_object_get(object, group) ?: put_object(object, group) : object;
    put_number(holder, name, census_number(holder, NULL, name) + more);
}

/* Each of these outranks those before it. */
static const char *const states[] = {"idle", "busy", "drained", "draining", "unhealthy"};

static size_t rank_of(const char *state)
{
    size_t rank = COUNT_OF(states) - 1;
    while (rank && !text_equal(states[rank], state ?: ""))
        rank--;
    return rank;
}

static void note_state(json_t *machine, const struct classad *slot, bool is_busy)
{
    const char *state = is_busy ? "busy" : "idle", *reason = NULL;
    if (!classad_get_bool(slot, ATTR("Healthy"), true)) {
        state = "unhealthy";
        reason = classad_get_string(slot, ATTR("HealthReason"), NULL);
    } else if (classad_get_bool(slot, ATTR("Draining"), false)) {
        state = is_busy ? "draining" : "drained";
        reason = classad_get_string(slot, ATTR("DrainReason"), NULL);
    }
    if (rank_of(state) >= rank_of(json_string_value(json_object_get(machine, "state")))) {
        put_text(machine, "state", state);
        put_text(machine, "reason", reason);
    }
}

static json_t *machine_of(struct classad *slot, struct strmap *machines)
{
    (void)slot_stands_for_machine(slot);
    const char *name = classad_get_string(slot, ATTR("Name"), "");
    json_t *machine = strmap_get(machines, name);
    if (machine)
        return machine;
    strmap_put(machines, name, machine = json_object());
    put_text(machine, "name", name);
    AUTO_FREE char *platform = xasprintf("%s %s", classad_get_string(slot, ATTR("OpSysAndVer"), ""),
                                         classad_get_string(slot, ATTR("Arch"), ""));
    put_text(machine, "platform", text_trim(platform));
    put_number(machine, "load", classad_get_real(slot, ATTR("TotalLoadAvg"), NAN));
    put_number(machine, "started_at", classad_get_real(slot, ATTR("DaemonStartTime"), NAN));
    return machine;
}

/* A partitionable slot tells of its dynamic ones, so those are not fetched. */
static bool count_slot(struct classad *slot, void *machines)
{
    json_t *machine = machine_of(slot, machines);
    const char *state = classad_get_string(slot, ATTR("State"), "");
    bool is_divided = classad_get_bool(slot, ATTR("PartitionableSlot"), false);
    bool is_claimed = text_equal(state, "Claimed") || text_equal(state, "Preempting");
    int64_t jobs = is_divided ? classad_get_int(slot, ATTR("NumDynamicSlots"), 0) : is_claimed;
    for (const struct resource *it = resources; it < resources + COUNT_OF(resources); it++) {
        double left = classad_get_real(slot, attr_of(it->left), 0);
        double whole = is_divided ? classad_get_real(slot, attr_of(it->whole), left) : left;
        double used = !jobs ? 0 : is_divided ? fmax(whole - left, 0) : whole;
        increase(machine, it->member, "total", whole / it->per_unit);
        increase(machine, it->member, "used", used / it->per_unit);
    }
    increase(machine, NULL, "jobs", (double)jobs);
    note_state(machine, slot, jobs > 0);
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

bool census_of_machines(struct channel *manager, json_t *machines, struct error *err)
{
    const struct msg_query query = {
        .source = QUERY_POOL,
        .ad_type = "Machine",
        .constraint = "DynamicSlot =!= true",
        .projection = "Name Machine State PartitionableSlot NumDynamicSlots Healthy HealthReason Draining "
                      "DrainReason OpSysAndVer Arch TotalLoadAvg DaemonStartTime Cpus Memory GPUs Disk "
                      "TotalSlotCpus TotalSlotMemory TotalSlotGPUs TotalSlotDisk"};
    struct strmap by_name = {0};
    bool is_read = client_query(manager, &query, count_slot, &by_name, NULL, err);
    move_in_order(&by_name, machines);
    return is_read;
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
    json_object_set_new(user, "name", json_of_bytes(bytes_of_text(name)));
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
