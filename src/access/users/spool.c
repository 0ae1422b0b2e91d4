#include "access/users/spool.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/lifecycle.h"
#include "access/users/agents.h"
#include "access/users/outbox.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/pack.h"
#include "base/random.h"
#include "net/account.h"
#include "transfer/layout.h"
#include "transfer/shelf.h"

struct spool {
    struct access *access;
    char *root;
    struct intmap leaving; /* owners, by job, until the job's leaving is durable */
};

struct spool *spool_new(struct access *access)
{
    struct spool *spool = NEW(struct spool);
    spool->access = access;
    spool->root = path_join(config_string(access->service->config, KNOB_SPOOL), USERS_SPOOL);
    return spool;
}

void spool_free(struct spool *spool)
{
    intmap_release(&spool->leaving);
    free(spool->root);
    free(spool);
}

char *spool_directory(const struct spool *spool, const struct owner *owner)
{
    return path_join(spool->root, owner->name);
}

bool spool_recover(struct spool *spool, struct error *err)
{
    if (!directory_make(spool->root, 0711, err))
        return false;
    AUTO_STRINGS struct strings users = {0};
    if (!directory_list(spool->root, &users))
        return error_from_errno(err, "cannot use '%s'", spool->root);
    VEC_FOREACH (user, &users) {
        AUTO_FREE char *path = path_join(spool->root, *user);
        struct stat st;
        if (**user != '.' && rmdir(path) < 0 && lstat(path, &st) == 0 &&
            text_equal(account_of_uid(st.st_uid).name, *user))
            (void)agents_connection(spool->access, queue_owner(spool->access->queue, *user));
    }
    return true;
}

static struct job *find_own(const struct access *access, uint64_t key, const char *user)
{
    struct job *job = queue_find(access->queue, key);
    return job && text_equal(job->cluster->owner->name, user) ? job : NULL;
}

void spool_review(struct spool *spool, struct conn *agent, const struct owner *owner, struct bytes jobs)
{
    AUTO_BUFFER struct buffer gone = {0};
    for (struct unpacker in = unpacker_of(jobs); unpacker_has_more(&in);) {
        uint64_t key = unpack_uint(&in);
        if (!in.failed && !find_own(spool->access, key, owner->name))
            pack_uint(&gone, key);
    }
    if (gone.size)
        conn_send(agent, MSG(spool_drop, buffer_bytes(&gone)));
}

/* A log on another host is out of reach, so its events gather in the spool and are fetched with the results.
 */
void spool_adopt(const struct client *client, const struct job *job)
{
    if (!job_ad_awaits_input(job->ad))
        return;
    classad_set_int(job->ad, ATTR("StageInStart"), clock_wall_seconds());
    if (conn_peer(client->conn)->is_local || !job_log_path(job))
        return;
    AUTO_FREE char *directory = spool_directory(client->access->spool, job->cluster->owner);
    AUTO_FREE char *log = shelf_log_path(directory, job_id_of(job));
    classad_copy_attr(job->ad, ATTR("SUBMIT_UserLog"), job->ad, ATTR("UserLog"));
    classad_set_string(job->ad, ATTR("UserLog"), log);
}

static void drop_files(struct access *access, uint64_t key, uint64_t unused)
{
    (void)unused;
    struct owner *owner = intmap_remove(&access->spool->leaving, key);
    struct conn *agent = owner ? agents_connection(access, owner) : NULL;
    AUTO_BUFFER struct buffer keys = {0};
    pack_uint(&keys, key);
    if (agent)
        conn_send(agent, MSG(spool_drop, buffer_bytes(&keys)));
}

void spool_forget(struct spool *spool, const struct job *job)
{
    if (!classad_has(job->ad, ATTR("StageInStart")) && !layout_takes_checkpoints(job->ad) &&
        !layout_saves_on_eviction(job->ad))
        return;
    intmap_put(&spool->leaving, job_key(job), job->cluster->owner);
    journal_after_commit(spool->access->journal, drop_files, job_key(job), 0);
}

static char *name_of_client(const struct client *client)
{
    return xasprintf("%c%" PRIu64 "-%" PRIx64, SPOOL_CLIENT_MARK, client->id, client->spool_pass);
}

bool spool_allows(const struct access *access, const char *machine, const struct job *job, bool sends)
{
    const struct client *client =
        *machine == SPOOL_CLIENT_MARK ? clients_find(access, strtoull(machine + 1, NULL, 10)) : NULL;
    AUTO_FREE char *name = client && client->spool_pass ? name_of_client(client) : NULL;
    return name && text_equal(name, machine) && job->departure == DEPARTURE_NONE &&
           (sends ? job_ad_awaits_input(job->ad) : layout_is_spooled(job->ad));
}

bool spool_open(struct client *client, struct error *err)
{
    if (!strmap_get(queue_owners(client->access->queue), client->user))
        return error_set(err, ERROR_NOT_FOUND, "%s has no jobs here", client->user);
    /* Ids start again with each daemon, and an old ticket must not fit a new client. */
    client->spool_pass = client->spool_pass ?: random_u64();
    AUTO_FREE char *name = name_of_client(client);
    AUTO_BUFFER struct buffer ticket = {0};
    agents_make_ticket(client->access, client->user, name, &ticket);
    client_finish(client,
                  MSG(spool_opened, net_address(client->access->service->net), buffer_bytes(&ticket)));
    return true;
}

void spool_await_log(struct client *client, struct job_id id)
{
    const struct job *job = find_own(client->access, job_id_key(id), client->user);
    const char *log = job ? job_log_path(job) : NULL;
    client_await(client, MSG(ok));
    if (!log || !outbox_await(job->cluster->owner, log, PATIENCE_ONE_TRY, client_answer, client->id, 0))
        client_finish(client, MSG(ok));
}

static void note_done(struct access *access, struct job *job, bool fetched)
{
    if (job->departure != DEPARTURE_NONE || (!fetched && !job_ad_awaits_input(job->ad)))
        return;
    if (fetched) {
        int64_t since = classad_get_int(job->ad, ATTR("EnteredCurrentStatus"), 0);
        classad_set_int(job->ad, ATTR("StageOutFinish"), MAX(clock_wall_seconds(), since));
        journal_save_job(access->journal, job);
    } else {
        classad_set_int(job->ad, ATTR("StageInFinish"), clock_wall_seconds());
        classad_set_string(job->ad, ATTR("ShouldTransferFiles"), "YES");
        job_release_silently(access, job, "Data files spooled");
    }
    job_settle(access, job);
}

bool spool_done(struct client *client, const struct msg_spool_done *done, struct error *err)
{
    struct access *access = client->access;
    if (done->jobs.size > SPOOL_DONE_MAX_BYTES)
        return error_set(err, ERROR_LIMIT, "too many jobs are named at once");
    if (!journal_check_space(access->journal, err))
        return false;
    for (struct unpacker in = unpacker_of(done->jobs); unpacker_has_more(&in);) {
        struct job *job = find_own(access, unpack_uint(&in), client->user);
        if (job)
            note_done(access, job, done->fetched);
    }
    client_finish_when_durable(client, MSG(ok));
    return true;
}
