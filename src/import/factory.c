/* factory.c: the jobs that HTCondor had yet to make from a cluster's digest. Here they are all made at once,
 * and wait to join the queue. */
#include "base/file.h"
#include "classad/eval.h"
#include "import/jobs.h"
#include "submit/digest.h"

/* Of JobMaterializePaused. Other values are of a factory that is held, or has failed. */
enum {
    FACTORY_RUNS = 0,
    FACTORY_IS_DONE = 2,
    FACTORY_IS_REMOVED = 3
};

enum {
    MOST_BYTES = 1 << 30
};

struct expansion {
    struct old_cluster *cluster;
    struct old_factory factory;
    struct attr_set edited; /* by condor_qedit, which overrides the digest */
    int32_t proc;
    bool cannot_write;
};

static char *path_of(const struct old_cluster *cluster, const char *kind)
{
    AUTO_FREE char *folder = import_cluster_folder(cluster);
    return xasprintf("%s/condor_submit.%d.%s", folder, cluster->id, kind);
}

struct old_factory import_take_factory(const struct old_cluster *cluster)
{
    struct classad *ad = cluster->ad;
    const char *digest = classad_get_string(ad, ATTR("JobMaterializeDigestFile"), NULL);
    AUTO_FREE char *usual = path_of(cluster, "digest");
    int64_t mode = classad_get_int(ad, ATTR("JobMaterializePaused"), FACTORY_RUNS);
    int64_t next = classad_get_int(ad, ATTR("JobMaterializeNextProcId"), 0);
    const struct old_factory factory = {
        .is_open = digest && mode != FACTORY_IS_DONE && mode != FACTORY_IS_REMOVED,
        .is_paused = mode != FACTORY_RUNS,
        .is_in_spool = digest && text_equal(basename(digest), basename(usual)),
        .next = (int32_t)MAX(MIN(next, INT32_MAX), 0)};
    if (!digest) {
        classad_inherit(ad, ATTR("JobMaterializeLimit"));
        classad_inherit(ad, ATTR("JobMaterializeMaxIdle"));
        return factory;
    }
    if (!classad_has(ad, ATTR("JobMaterializeLimit")))
        classad_set_int(ad, ATTR("JobMaterializeLimit"), 0);
    if (!classad_has(ad, ATTR("JobStatus")))
        classad_set_int(ad, ATTR("JobStatus"), JOB_IDLE);
    classad_copy_attr(ad, ATTR("JobFactoryTotalProcs"), ad, ATTR("TotalSubmitProcs"));
    const attr_id theirs[] = {ATTR("JobMaterializeDigestFile"), ATTR("JobMaterializeItemsFile"),
                              ATTR("JobMaterializeNextRow"), ATTR("JobMaterializePaused")};
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        classad_inherit(ad, theirs[i]);
    return factory;
}

static bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    (void)err;
    const struct expansion *expansion = context;
    const struct old_cluster *cluster = expansion->cluster;
    int64_t room = config_int(cluster->import->config, KNOB_MAX_JOBS_TO_MATERIALIZE_PER_OWNER);
    *reservation = (struct submit_reservation){
        .cluster = cluster->id,
        .owner = cluster->owner->name,
        .max_jobs = (uint64_t)MIN(expansion->factory.next + MIN(room, INT32_MAX), INT32_MAX)};
    return true;
}

static bool pass_cluster(void *context, struct classad *ad, struct error *err)
{
    (void)context, (void)ad, (void)err;
    return true;
}

static bool take_job(void *context, struct classad *job, struct error *err)
{
    struct expansion *expansion = context;
    struct old_cluster *cluster = expansion->cluster;
    int32_t proc = expansion->proc++;
    if (proc < expansion->factory.next)
        return true;
    VEC_FOREACH (attr, &expansion->edited)
        classad_inherit(job, *attr);
    classad_inherit(job, ATTR("JobMaterializeDate"));
    if (expansion->factory.is_paused)
        classad_set_int(job, ATTR("JobMaterializePaused"), 1);
    AUTO_FREE char *name =
        xasprintf("%s#" JOB_ID_FORMAT "#%lld", config_lookup(cluster->import->config, "FULL_HOSTNAME") ?: "",
                  cluster->id, proc, (long long)classad_get_int(cluster->ad, ATTR("QDate"), 0));
    classad_set_string(job, ATTR("GlobalJobId"), name);
    expansion->cannot_write = !import_job(cluster, proc, job, err);
    return !expansion->cannot_write;
}

/* A path that the ad names is its owner's choice, and so is never opened. */
static bool expand(struct expansion *expansion, struct error *err)
{
    const struct old_cluster *cluster = expansion->cluster;
    if (cluster->owner->obstacle || !expansion->factory.is_in_spool)
        return error_set(err, ERROR_INVALID, "%s",
                         cluster->owner->obstacle ?: "the digest is not in the spool");
    AUTO_FREE char *text_path = path_of(cluster, "digest"), *items_path = path_of(cluster, "items");
    AUTO_BUFFER struct buffer text = {0}, items = {0};
    if (!file_read(text_path, MOST_BYTES, &text, err) ||
        (access(items_path, F_OK) == 0 && !file_read(items_path, MOST_BYTES, &items, err)))
        return false;
    AUTO_AD struct classad *ad = classad_flat_copy(cluster->ad);
    return digest_expand(cluster->import->config,
                         &(struct digest){buffer_bytes(&text), buffer_bytes(&items), ad},
                         &(struct submit_sink){reserve, pass_cluster, take_job, expansion}, err);
}

bool import_jobs_to_come(struct old_cluster *cluster, struct old_factory factory, struct error *err)
{
    int64_t total = classad_get_int(cluster->ad, ATTR("TotalSubmitProcs"), 0);
    if (total && factory.next >= total)
        return true;
    struct expansion expansion = {.cluster = cluster, .factory = factory};
    attr_set_add_list(&expansion.edited, classad_get_string(cluster->ad, ATTR("EditedClusterAttrs"), ""));
    bool is_whole = expand(&expansion, err);
    attr_set_release(&expansion.edited);
    if (!expansion.cannot_write && (!is_whole || expansion.proc < total))
        findings_add_job(&cluster->import->losses, (struct job_id){cluster->id, -1},
                         "the jobs from number %d on, which had yet to join the queue: %s",
                         MAX(expansion.proc, factory.next), is_whole ? "the digest lacks them" : err->text);
    return !expansion.cannot_write;
}
