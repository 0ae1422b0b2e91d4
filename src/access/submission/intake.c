#include "access/submission/intake.h"

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/lifecycle.h"
#include "access/submission/admission.h"
#include "access/submission/materializer.h"
#include "access/submission/nonces.h"
#include "access/sweep.h"
#include "access/users/agents.h"
#include "access/users/outbox.h"
#include "access/users/spool.h"
#include "access/workflows.h"
#include "base/clock.h"
#include "classad/codec.h"
#include "net/account.h"
#include "service/alarm.h"

enum {
    RUN_BYTES = 256 * 1024,
    LOG_WAIT_MS = 10 * 1000,
    MOST_WARNINGS = 3
};

#define SUBMISSION_MAX_BYTES ((size_t)2 << 30)

/* The submit events of consecutive jobs that share a log. */
struct event_run {
    struct owner *writer;
    char *path;
    struct buffer text;
};

struct event_runs {
    struct event_run *items;
    size_t count, capacity;
};

struct intake {
    struct client *client;
    struct owner *owner;
    int64_t now;
    uint64_t jobs_left;
    bool refused;

    int32_t reserved; /* the id of a cluster whose ad is yet to come */
    VEC(struct cluster *) clusters;
    struct buffer rows, scratch;
    struct event_runs runs[LOG_KIND_COUNT];
    struct workflow_notes notes;
    struct admission *admission;
    size_t bytes;

    uint64_t nonce;
    struct sweep *joining;
    size_t awaited; /* the logs, and the sweep */
    struct alarm *patience;
};

static void runs_release(struct event_runs *runs)
{
    VEC_FOREACH (run, runs) {
        free(run->path);
        buffer_release(&run->text);
    }
    VEC_RELEASE(runs);
}

static void intake_free(void *request)
{
    struct intake *intake = request;
    VEC_FOREACH (cluster, &intake->clusters)
        cluster_free(*cluster);
    VEC_RELEASE(&intake->clusters);
    for (size_t kind = 0; kind < LOG_KIND_COUNT; kind++)
        runs_release(&intake->runs[kind]);
    workflow_notes_release(&intake->notes);
    admission_free(intake->admission);
    buffer_release(&intake->rows);
    buffer_release(&intake->scratch);
    sweep_free(intake->joining);
    alarm_free(intake->patience);
    free(intake);
}

static const struct request_kind receiving = {.release = intake_free};
static const struct request_kind committing = {.release = intake_free, .outlives_client = true};

static bool reserve_cluster(struct intake *intake, struct error *err)
{
    struct access *access = intake->client->access;
    if (!journal_check_space(access->journal, err))
        return false;
    intake->reserved = queue_next_cluster_id(access->queue);
    if (!intake->reserved)
        return error_set(err, ERROR_LIMIT, "this access point has used up its cluster ids");
    conn_send(intake->client->conn,
              MSG(cluster_reserved, .cluster = intake->reserved, .owner = intake->owner->name,
                  .max_jobs = intake->jobs_left, .wants_count = admission_wants_count(intake->admission)));
    return true;
}

bool intake_start(struct client *client, const struct message *message, struct error *err)
{
    struct access *access = client->access;
    if (!account_can_switch() && !text_equal(client->user, access->account))
        return error_set(
            err, ERROR_DENIED,
            "this pool runs as %s, and so cannot run jobs as %s; start your own with 'kuntur up'",
            access->account, client->user);
    const struct peer *peer = conn_peer(client->conn);
    if (account_can_switch() && peer->is_local && text_equal(peer->user, client->user) &&
        peer->uid < config_int(access->service->config, KNOB_LOWEST_JOB_UID))
        return error_set(err, ERROR_DENIED, "nothing is run as '%s', whose number %u is below LOWEST_JOB_UID",
                         peer->user, peer->uid);
    struct intake *intake = NEW(struct intake);
    intake->client = client;
    intake->owner = queue_owner(access->queue, client->user);
    intake->admission = admission_new(access, intake->owner);
    intake->now = clock_wall_seconds();
    intake->jobs_left =
        (uint64_t)MIN(config_int(access->service->config, KNOB_MAX_JOBS_PER_SUBMISSION), INT32_MAX);
    client_begin(client, &receiving, intake);
    intake_receive(client, message);
    return true;
}

bool intake_is_receiving(const struct client *client)
{
    return client->kind == &receiving;
}

static bool count_bytes(struct intake *intake, size_t more, struct error *err)
{
    intake->bytes += more;
    return intake->bytes <= SUBMISSION_MAX_BYTES ||
           error_set(err, ERROR_LIMIT,
                     "the submission is too large: the limit is %zu bytes; submit it in parts",
                     SUBMISSION_MAX_BYTES);
}

/* Leaves the ad's own attributes in "scratch". */
static bool encode(struct intake *intake, const struct classad *ad, struct error *err)
{
    buffer_truncate(&intake->scratch, 0);
    classad_encode(ad, &intake->scratch);
    if (intake->scratch.size > JOB_AD_MAX_BYTES)
        return error_set(err, ERROR_LIMIT,
                         "a job's attributes are too large: the limit is %d bytes; pass big data in a file",
                         JOB_AD_MAX_BYTES);
    return count_bytes(intake, intake->scratch.size, err);
}

static bool add_cluster(struct intake *intake, struct classad *ad, struct error *err)
{
    if (!intake->reserved)
        return error_set(err, ERROR_INVALID, "a cluster came without an id");
    const struct service *service = intake->client->access->service;
    AUTO_FREE char *user =
        xasprintf("%s@%s", intake->owner->name, config_string(service->config, KNOB_UID_DOMAIN));
    classad_set_string(ad, ATTR("MyType"), "Job");
    classad_set_int(ad, ATTR("ClusterId"), intake->reserved);
    classad_delete(ad, ATTR("ProcId"));
    classad_delete(ad, ATTR("NumShadowStarts"));
    classad_set_string(ad, ATTR("Owner"), intake->owner->name);
    classad_set_string(ad, ATTR("User"), user);
    const struct peer *peer = conn_peer(intake->client->conn);
    classad_delete(ad, ATTR("OwnerUid"));
    if (account_can_switch() && peer->is_local && text_equal(peer->user, intake->owner->name))
        classad_set_int(ad, ATTR("OwnerUid"), peer->uid);
    classad_set_int(ad, ATTR("QDate"), intake->now);
    classad_set_int(ad, ATTR("EnteredCurrentStatus"), intake->now);
    job_ad_set_global_id_rule(ad, service->name);
    job_ad_round_sizes(ad);
    admission_take_cluster(intake->admission, ad);
    VEC_PUSH(&intake->clusters, cluster_new(intake->reserved, intake->owner, classad_ref(ad)));
    intake->reserved = 0;
    struct cluster *cluster = intake->clusters.items[intake->clusters.count - 1];
    materializer_attach(intake->client->access->materializers, cluster);
    return encode(intake, ad, err);
}

static bool check_attributes(const struct classad *ad, struct error *err)
{
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(ad, &at));)
        if (job_ad_is_ours(attr))
            return error_set(err, ERROR_DENIED, "%s is set by the access point; leave it out",
                             attr_name(attr));
    return true;
}

static bool check_job(const struct classad *ad, struct error *err)
{
    int64_t status =
        classad_is_literal(ad, ATTR("JobStatus")) ? classad_get_int(ad, ATTR("JobStatus"), 0) : 0;
    if (status != JOB_IDLE && status != JOB_HELD)
        return error_set(err, ERROR_INVALID, "a new job's JobStatus must be 1 (idle) or 5 (held)");
    int64_t universe =
        classad_is_literal(ad, ATTR("JobUniverse")) ? classad_get_int(ad, ATTR("JobUniverse"), 0) : 0;
    if (universe != UNIVERSE_VANILLA && !universe_is_local(universe))
        return error_set(err, ERROR_UNSUPPORTED,
                         "only the vanilla, local and scheduler universes are supported");
    return true;
}

static struct buffer *open_run(struct event_runs *runs, struct owner *writer, const char *path)
{
    if (!runs->count || runs->items[runs->count - 1].text.size >= RUN_BYTES ||
        !text_equal(runs->items[runs->count - 1].path, path))
        VEC_PUSH(runs, (struct event_run){.writer = writer, .path = xstrdup(path)});
    return &runs->items[runs->count - 1].text;
}

static void add_submit_event(struct intake *intake, const struct job *job, enum log_kind kind)
{
    const struct access *access = intake->client->access;
    struct log_target target = outbox_target(access->outbox, job, kind);
    if (!target.path)
        return;
    struct buffer *text = open_run(&intake->runs[kind], target.writer, target.path);
    size_t before = text->size;
    outbox_print(access->outbox, &target, job,
                 (struct log_event){.type = job->proc < 0 ? EVENT_CLUSTER_SUBMIT : EVENT_SUBMIT,
                                    .time = intake->now,
                                    .host = net_address(access->service->net)},
                 text);
    intake->bytes += text->size - before;
}

static void add_submit_events(struct intake *intake, const struct job *job)
{
    for (enum log_kind kind = 0; kind < LOG_KIND_COUNT; kind++)
        add_submit_event(intake, job, kind);
}

static bool add_job(struct intake *intake, struct cluster *cluster, struct unpacker *in, struct error *err)
{
    if (!intake->jobs_left)
        return error_set(
            err, ERROR_LIMIT,
            "the submission has more jobs than MAX_JOBS_PER_SUBMISSION allows; submit it in parts");
    intake->jobs_left--;
    struct classad *ad = classad_decode(in, admission_cluster_as_sent(intake->admission), err);
    if (!ad)
        return false;
    struct job *job = cluster_add_job(cluster, (int32_t)cluster->count, ad);
    bool is_allowed = check_attributes(ad, err);
    classad_set_int(ad, ATTR("ProcId"), job->proc);
    spool_adopt(intake->client, job);
    job_ad_round_sizes(ad);
    if (!is_allowed || !admission_take_job(intake->admission, &job->ad, err) || !check_job(job->ad, err))
        return error_prefix(err, "job " JOB_ID_FORMAT, JOB_ID_ARGS(job_id_of(job)));
    materializer_take_new(job, intake->now);
    if ((!job->latent && !admission_count_job(intake->admission, err)) || !encode(intake, job->ad, err))
        return false;
    batch_put_job(&intake->rows, job_id_of(job), (struct bytes){0}, buffer_bytes(&intake->scratch));
    const struct job whole = job_for_cluster(cluster);
    if (cluster->materializer && !job->proc)
        add_submit_events(intake, &whole);
    if (!job->latent)
        add_submit_events(intake, job);
    return true;
}

static bool add_jobs(struct intake *intake, struct bytes ads, struct error *err)
{
    if (!intake->clusters.count || intake->reserved)
        return error_set(err, ERROR_INVALID, "jobs came before their cluster");
    for (struct unpacker in = unpacker_of(ads); unpacker_has_more(&in);)
        if (!add_job(intake, intake->clusters.items[intake->clusters.count - 1], &in, err))
            return false;
    return true;
}

static bool add_note(struct intake *intake, const struct msg_dag_note *note, struct error *err)
{
    if (note->events.size && *note->log != '/')
        return error_set(err, ERROR_INVALID, "a DAG's log needs an absolute path");
    if (note->events.size)
        buffer_add(open_run(&intake->runs[LOG_OF_DAG], intake->owner, note->log), note->events.data,
                   note->events.size);
    return count_bytes(intake, note->records.size + note->events.size, err) &&
           workflow_notes_add(&intake->notes, note, err);
}

static void answer(struct intake *intake)
{
    AUTO_BUFFER struct buffer warnings = {0};
    buffer_add_text(&warnings, admission_warnings(intake->admission));
    size_t count = 0;
    const char *previous = "";
    VEC_FOREACH (run, &intake->runs[LOG_OF_JOB]) {
        const char *failure = outbox_failure(intake->owner, run->path);
        if (failure && !text_equal(run->path, previous) && count++ < MOST_WARNINGS)
            buffer_printf(&warnings,
                          "%s; the jobs are queued, and their events are kept until it can be written\n",
                          failure);
        previous = run->path;
    }
    if (intake->awaited && !count)
        buffer_printf(
            &warnings,
            "the event log '%s' is slow to take writes; the jobs are queued, and their events will follow\n",
            intake->runs[LOG_OF_JOB].items[0].path);
    client_finish(intake->client, MSG(submitted, .warnings = buffer_text(&warnings)));
}

static void stop_waiting(void *context)
{
    answer(context);
}

/* A log that answers too late must not count for the client's next submission. */
static void on_log_written(struct access *access, uint64_t client_id, uint64_t nonce)
{
    struct intake *intake = clients_find_request(access, client_id, &committing);
    if (intake && intake->nonce == nonce && !--intake->awaited)
        answer(intake);
}

static enum sweep_step join_job(struct job *job, void *context)
{
    const struct intake *intake = context;
    struct access *access = intake->client->access;
    admission_note_joined(intake->admission);
    job_account(access, job);
    job_settle(access, job);
    return SWEEP_GO_ON;
}

static bool after_joining(bool finished, void *context)
{
    struct intake *intake = context;
    if (!finished)
        return true;
    if (--intake->awaited) {
        intake->patience = alarm_new(intake->client->access->service->loop, stop_waiting, intake);
        alarm_within(intake->patience, LOG_WAIT_MS);
    } else {
        answer(intake);
    }
    return false;
}

static void on_committed(struct access *access, uint64_t client_id, uint64_t unused)
{
    (void)unused;
    static const struct sweep_visitor visitor = {join_job, after_joining, .includes_new = true};
    struct intake *intake = clients_find_request(access, client_id, &committing);
    struct selection selection = {0};
    VEC_FOREACH (item, &intake->clusters) {
        struct cluster *cluster = TAKE(*item);
        if (!cluster->count) {
            cluster_free(cluster);
            continue;
        }
        selection_add_cluster(&selection, cluster->id);
        queue_add_cluster(access->queue, cluster);
    }
    if (selection.ranges.count)
        intake->joining = sweep_start(access, selection, &visitor, intake);
    else
        (void)after_joining(true, intake);
}

/* The site's rules have judged each cluster by the size that it claimed. */
static bool check_counts(const struct intake *intake, struct error *err)
{
    VEC_FOREACH (item, &intake->clusters) {
        const struct classad *ad = (*item)->ad;
        if (!classad_is_literal(ad, ATTR("TotalSubmitProcs")) ||
            classad_get_int(ad, ATTR("TotalSubmitProcs"), -1) != (int64_t)(*item)->count)
            return error_set(err, ERROR_INVALID,
                             "a cluster's TotalSubmitProcs must be the number of its jobs");
    }
    return true;
}

static bool check_whole(const struct intake *intake, uint64_t nonce, struct error *err)
{
    struct access *access = intake->client->access;
    if (!intake->rows.size && !intake->notes.attachment)
        return error_set(err, ERROR_INVALID, "the submission has no jobs");
    if (nonce && nonces_get(access->nonces, nonce) != NONCE_UNKNOWN)
        return error_set(err, ERROR_INVALID, "this submission has been answered already");
    return (!admission_wants_count(intake->admission) || check_counts(intake, err)) &&
           (!intake->notes.attachment ||
            workflow_notes_check(&intake->notes, intake->client, intake->rows.size, err)) &&
           journal_check_room(access->journal, intake->bytes, err) &&
           (!intake->rows.size ||
            materializer_check_limit(access, intake->clusters.items, intake->clusters.count, err));
}

/* The answer waits only for the jobs' own logs, and not at all for an engine. */
static void commit_events(struct intake *intake)
{
    struct access *access = intake->client->access;
    for (enum log_kind kind = 0; kind < LOG_KIND_COUNT; kind++) {
        VEC_FOREACH (run, &intake->runs[kind]) {
            outbox_add_text(access->outbox, run->writer, run->path, &run->text);
            if (kind == LOG_OF_JOB && !intake->notes.attachment)
                intake->awaited += outbox_await(run->writer, run->path, PATIENCE_ONE_TRY, on_log_written,
                                                intake->client->id, intake->nonce);
        }
    }
    if (intake->runs[LOG_OF_JOB].count)
        (void)agents_connection(access, intake->owner); /* so that it starts while we commit */
}

static bool commit(struct intake *intake, uint64_t nonce, struct error *err)
{
    struct access *access = intake->client->access;
    if (!check_whole(intake, nonce, err) || (intake->rows.size && !admission_commit(intake->admission, err)))
        return false;
    if (nonce)
        nonces_add(access->nonces, nonce, NONCE_QUEUED);
    client_begin(intake->client, &committing, intake);
    intake->nonce = nonce;

    struct buffer *batch = journal_batch(access->journal);
    VEC_FOREACH (item, &intake->clusters) {
        struct cluster *cluster = *item;
        classad_set_int(cluster->ad, ATTR("TotalSubmitProcs"), (int64_t)cluster->count);
        materializer_finish_submission(cluster);
        buffer_truncate(&intake->scratch, 0);
        classad_encode(cluster->ad, &intake->scratch);
        batch_put_cluster(batch, cluster->id, nonce, buffer_bytes(&intake->scratch));
    }
    journal_take_batch(access->journal, &intake->rows);
    intake->awaited = 1;
    commit_events(intake);
    if (intake->notes.attachment)
        workflow_notes_commit(&intake->notes, access);
    journal_after_commit(access->journal, on_committed, intake->client->id, 0);
    return true;
}

static bool receive(struct intake *intake, const struct message *message, struct error *err)
{
    switch (message->type) {
    case MSG_NEW_CLUSTER:
        return reserve_cluster(intake, err);
    case MSG_SUBMIT_CLUSTER:
        return add_cluster(intake, message->submit_cluster.ad, err);
    case MSG_SUBMIT_JOBS:
        return add_jobs(intake, message->submit_jobs.ads, err);
    case MSG_DAG_NOTE:
        return add_note(intake, &message->dag_note, err);
    case MSG_SUBMIT_COMMIT:
        return commit(intake, message->submit_commit.nonce, err);
    default:
        return message_unexpected(message, err);
    }
}

void intake_receive(struct client *client, const struct message *message)
{
    struct intake *intake = client->request;
    struct error err;
    if (intake->refused || receive(intake, message, &err))
        return;
    intake->refused = true;
    conn_send(client->conn, MSG_FAILURE_OF(&err));
}

void intake_check(struct client *client, uint64_t nonce)
{
    struct access *access = client->access;
    enum nonce_state state = nonces_get(access->nonces, nonce);
    if (state == NONCE_QUEUED) {
        client_finish_when_durable(client, MSG(submitted));
        return;
    }
    if (state == NONCE_UNKNOWN)
        nonces_add(access->nonces, nonce, NONCE_DISOWNED);
    client_finish(client, MSG(failure, .kind = ERROR_NOT_FOUND, .text = "the submission was not queued"));
}
