/* queue.c: the ads of job_queue.log, cluster by cluster, and then the history.
 *
 * Job 12.3 has the key "12.3", and its cluster "012.-1". Cluster 0 holds counters and users.
 */
#include <pwd.h>

#include "classad/eval.h"
#include "import/history.h"
#include "import/jobs.h"
#include "net/account.h"

enum {
    PROC_OF_CLUSTER = -1,
    PROC_OF_JOB_SET = -100
};

struct entry {
    struct job_id id;
    struct classad *ad;
};

struct entries {
    struct entry *items;
    size_t count, capacity;
};

struct old_queue {
    struct import *import;
    struct writer *writer;
    struct strmap owners;
    struct strmap guests; /* by User: owners whose jobs HTCondor ran under another name */
};

static char *obstacle_for(const struct import *import, const char *name, const struct passwd *account)
{
    if (!account)
        return xasprintf("the owner '%s' has no account on this host", name);
    if (!import->pool_switches_users)
        return account->pw_uid == import->pool_uid
                   ? NULL
                   : xasprintf("this pool is not root's, and so cannot run jobs as '%s'", name);
    bool is_pools = account->pw_uid == import->pool_uid && !text_equal(name, NOBODY);
    return is_pools || !account->pw_uid || !account->pw_gid ||
                   account->pw_uid < config_int(import->config, KNOB_LOWEST_JOB_UID)
               ? xasprintf("nothing is run as '%s', which is a system account", name)
               : NULL;
}

/* Takes the obstacle. */
static const struct job_owner *add_owner(struct strmap *owners, const char *name,
                                         const struct passwd *account, char *obstacle)
{
    struct job_owner *owner = xcalloc(1, sizeof *owner + strlen(name) + 1);
    owner->uid = account ? account->pw_uid : 0;
    owner->gid = account ? account->pw_gid : 0;
    owner->obstacle = obstacle;
    memcpy(owner->name, name, strlen(name) + 1);
    strmap_put(owners, name, owner);
    return owner;
}

static void release_owners(struct strmap *owners)
{
    struct job_owner *owner = NULL;
    for (size_t at = 0; (owner = strmap_next(owners, &at, NULL));)
        free(owner->obstacle);
    strmap_release_with_values(owners);
}

static const struct job_owner *owner_of(struct old_queue *queue, const char *user, const char *name)
{
    const struct job_owner *owner = strmap_get(&queue->guests, user) ?: strmap_get(&queue->owners, name);
    if (owner)
        return owner;
    const struct passwd *account = getpwnam(name);
    return add_owner(&queue->owners, name, account, obstacle_for(queue->import, name, account));
}

/* Here a job runs under its owner's name, and that account may be somebody else's. */
static void read_user(struct old_queue *queue, const struct classad *ad)
{
    const char *user = classad_get_string(ad, ATTR("User"), classad_get_string(ad, ATTR("Name"), ""));
    if (!classad_get_bool(ad, ATTR("Enabled"), true))
        findings_add(&queue->import->losses, "that '%s' is disabled: use DENY_WRITE or a SUBMIT_REQUIREMENT",
                     user);
    const char *domain = strrchr(user, '@'), *account = classad_get_string(ad, ATTR("OsUser"), NULL);
    if (domain && account && text_after(user, account) != domain && !strmap_get(&queue->guests, user))
        (void)add_owner(&queue->guests, user, NULL,
                        xasprintf("HTCondor ran the jobs of '%s' as '%s'", user, account));
}

static void read_header(const struct old_queue *queue, const struct classad *ad)
{
    writer_skip_cluster(queue->writer, MAX(classad_get_int(ad, ATTR("NextClusterNum"), 1), 1) - 1);
    const char *ours = config_string(queue->import->config, KNOB_UID_DOMAIN);
    const char *theirs = classad_get_string(ad, ATTR("UidDomain"), ours);
    if (!text_equal_nocase(theirs, ours))
        findings_add(&queue->import->notes,
                     "UID_DOMAIN was '%s' and is '%s': new jobs will not share their owners' priorities",
                     theirs, ours);
}

static void read_other(struct old_queue *queue, struct entry entry)
{
    if (!entry.id.cluster && !entry.id.proc)
        read_header(queue, entry.ad);
    else if (entry.id.proc == PROC_OF_JOB_SET)
        findings_add(&queue->import->losses, "the job set '%s': its jobs keep JobSetName",
                     classad_get_string(entry.ad, ATTR("JobSetName"), ""));
    else if (!entry.id.cluster)
        read_user(queue, entry.ad);
}

static bool parse_key(const char *key, struct job_id *id)
{
    AUTO_FREE char *copy = xstrdup(key);
    char *rest = copy;
    int64_t cluster = 0, proc = 0;
    if (!text_to_int(strsep(&rest, "."), &cluster) || !rest || !text_to_int(rest, &proc) || cluster < 0 ||
        cluster > INT32_MAX || proc < INT32_MIN || proc > INT32_MAX)
        return false;
    *id = (struct job_id){(int32_t)cluster, (int32_t)proc};
    return true;
}

static int compare_entries(const void *a, const void *b)
{
    struct job_id x = ((const struct entry *)a)->id, y = ((const struct entry *)b)->id;
    return x.cluster != y.cluster ? x.cluster - y.cluster : (x.proc > y.proc) - (x.proc < y.proc);
}

/* The entries are the cluster's, if it has one, and then its jobs. */
static bool add_cluster(struct old_queue *queue, const struct entry *entry, const struct entry *end,
                        struct error *err)
{
    AUTO_AD struct classad *ad = classad_flat_copy(entry->ad);
    struct old_cluster cluster = {
        .import = queue->import, .writer = queue->writer, .id = entry->id.cluster, .ad = ad};
    entry += entry->id.proc == PROC_OF_CLUSTER;
    const char *of_job = entry < end ? classad_get_string(entry->ad, ATTR("Owner"), "") : "";
    cluster.owner = owner_of(queue, classad_get_string(ad, ATTR("User"), ""),
                             classad_get_string(ad, ATTR("Owner"), of_job));
    writer_skip_cluster(queue->writer, cluster.id);
    struct old_factory factory = import_take_factory(&cluster);
    import_begin_cluster(&cluster);
    bool is_done = true;
    for (; is_done && entry < end; entry++) {
        if (classad_has(ad, ATTR("JobMaterializeLimit")) &&
            !classad_has(entry->ad, ATTR("JobMaterializeDate")))
            classad_set_int(entry->ad, ATTR("JobMaterializeDate"), classad_get_int(ad, ATTR("QDate"), 0));
        factory.next = MAX(factory.next, MIN(entry->id.proc, INT32_MAX - 1) + 1);
        AUTO_AD struct classad *job = classad_flat_copy(entry->ad);
        is_done = import_job(&cluster, entry->id.proc, job, err);
    }
    is_done = is_done && (!factory.is_open || import_jobs_to_come(&cluster, factory, err));
    import_end_cluster(&cluster);
    return is_done;
}

static void list_entries(const struct ad_log *log, struct entries *entries)
{
    const char *key = NULL;
    struct entry entry = {0};
    for (size_t at = 0; (entry.ad = strmap_next(&log->ads, &at, &key));)
        if (parse_key(key, &entry.id))
            VEC_PUSH(entries, entry);
    if (entries->count)
        qsort(entries->items, entries->count, sizeof entry, compare_entries);
}

static bool add_entries(struct old_queue *queue, const struct entries *entries, struct error *err)
{
    for (size_t first = 0, end = 0; first < entries->count; first = end) {
        const struct entry *items = entries->items;
        end = first + 1;
        if (!items[first].id.cluster || items[first].id.proc < PROC_OF_CLUSTER) {
            read_other(queue, items[first]);
            continue;
        }
        for (; end < entries->count && items[end].id.cluster == items[first].id.cluster; end++)
            if (items[end].id.proc == items[end - 1].id.proc)
                return error_set(err, ERROR_INVALID,
                                 "the queue's log is damaged: it has " JOB_ID_FORMAT " twice",
                                 JOB_ID_ARGS(items[end].id));
        if (!add_cluster(queue, items + first, items + end, err))
            return false;
    }
    return true;
}

bool import_queue(struct import *import, struct ad_log *log, const char *database, struct error *err)
{
    CLEANUP(writer_free) struct writer *writer = writer_open(database, err);
    if (!writer)
        return false;
    struct old_queue queue = {.import = import, .writer = writer};
    struct entries entries = {0};
    list_entries(log, &entries);
    bool is_done = add_entries(&queue, &entries, err);
    VEC_RELEASE(&entries);
    release_owners(&queue.owners);
    release_owners(&queue.guests);
    return is_done && import_history(import, writer, err) && writer_finish(writer, err);
}
