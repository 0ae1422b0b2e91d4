#include "access/workflows.h"

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/lifecycle.h"
#include "base/random.h"
#include "protocol/workflow.h"

enum {
    ROW_BYTES = 1 << 20,
    NEWS_BYTES = 1 << 20,
    TOLD_PROVISIONED = 0x80, /* in a job's "told" */
    /* An engine that is so far behind is dropped. It catches up from the records. */
    BACKLOG_BYTES = 64 << 20
};

/* In parts that each fit a message. */
struct news_part {
    struct buffer changes, records;
};

struct news {
    VEC(struct news_part) parts;
    bool has_job;
    int64_t end;
};

struct workflow {
    int32_t id;
    const struct owner *owner;
    int64_t end;           /* of its records, with those that are not durable yet */
    struct buffer unsaved; /* the last of them */
    bool is_listed;        /* among the changed */

    uint64_t attachment, client_id; /* 0 without an engine */
    bool is_greeted;
    struct news open, sealed;
};

struct workflows {
    struct access *access;
    struct intmap by_id;
    VEC(int32_t) changed;
    const struct job *edited_by_engine;
};

struct workflows *workflows_new(struct access *access)
{
    struct workflows *all = NEW(struct workflows);
    all->access = access;
    return all;
}

static void news_release(struct news *news)
{
    VEC_FOREACH (part, &news->parts) {
        buffer_release(&part->changes);
        buffer_release(&part->records);
    }
    VEC_RELEASE(&news->parts);
    *news = (struct news){0};
}

static void workflow_free(struct workflow *workflow)
{
    buffer_release(&workflow->unsaved);
    news_release(&workflow->open);
    news_release(&workflow->sealed);
    free(workflow);
}

void workflows_free(struct workflows *all)
{
    struct workflow *workflow = NULL;
    for (size_t at = 0; (workflow = intmap_next(&all->by_id, &at));)
        workflow_free(workflow);
    intmap_release(&all->by_id);
    VEC_RELEASE(&all->changed);
    free(all);
}

static struct workflow *find(const struct workflows *all, int64_t id, const struct owner *owner)
{
    struct workflow *workflow = intmap_get(&all->by_id, (uint64_t)id);
    return workflow && (!owner || workflow->owner == owner) ? workflow : NULL;
}

static struct job *own_job(const struct access *access, int64_t id)
{
    return id > 0 && id <= INT32_MAX ? queue_find(access->queue, job_id_key((struct job_id){(int32_t)id, 0}))
                                     : NULL;
}

void workflows_restore(struct workflows *all, const struct cluster *dag, int64_t end)
{
    struct workflow *workflow = NEW(struct workflow);
    *workflow = (struct workflow){.id = dag->id, .owner = dag->owner, .end = end};
    intmap_put(&all->by_id, (uint64_t)dag->id, workflow);
}

static void touch(struct workflows *all, struct workflow *workflow)
{
    if (!workflow->is_listed)
        VEC_PUSH(&all->changed, workflow->id);
    workflow->is_listed = true;
    journal_want_commit(all->access->journal);
}

static void append(struct workflows *all, struct workflow *workflow, struct bytes records)
{
    buffer_add(&workflow->unsaved, records.data, records.size);
    workflow->end += (int64_t)records.size;
    touch(all, workflow);
}

static bool is_full(const struct news_part *part)
{
    return part->changes.size + part->records.size >= NEWS_BYTES;
}

static struct news_part *open_part(struct workflow *workflow)
{
    __auto_type parts = &workflow->open.parts;
    if (!parts->count || is_full(&parts->items[parts->count - 1]))
        VEC_PUSH(parts, (struct news_part){0});
    return &parts->items[parts->count - 1];
}

static const struct request_kind attached = {.release = free};

static struct client *engine_of(const struct access *access, const struct workflow *workflow)
{
    const uint64_t *attachment = clients_find_request(access, workflow->client_id, &attached);
    return attachment && *attachment == workflow->attachment ? clients_find(access, workflow->client_id)
                                                             : NULL;
}

static void detach(struct access *access, struct workflow *workflow, const char *why)
{
    struct client *engine = engine_of(access, workflow);
    if (engine)
        client_finish(engine, MSG(failure, .kind = ERROR_UNAVAILABLE, .text = why));
    workflow->client_id = workflow->attachment = 0;
    workflow->is_greeted = false;
    news_release(&workflow->open);
    news_release(&workflow->sealed);
}

static void send_news(struct access *access, uint64_t id, uint64_t unused)
{
    (void)unused;
    struct workflow *workflow = find(access->workflows, (int64_t)id, NULL);
    struct client *engine = workflow ? engine_of(access, workflow) : NULL;
    const struct job *job = own_job(access, (int64_t)id);
    if (!engine || !job || conn_backlog(engine->conn) > BACKLOG_BYTES) {
        if (workflow)
            detach(access, workflow, "the engine has fallen too far behind");
        return;
    }
    struct news *news = &workflow->sealed;
    AUTO_AD struct classad *ad = news->has_job ? classad_flat_copy(job->ad) : NULL;
    if (!workflow->is_greeted && ad) {
        conn_send(engine->conn, MSG(dag_attached, workflow->attachment, news->end, ad));
        workflow->is_greeted = true;
    } else if (ad) {
        conn_send(engine->conn, MSG(dag_news, .job = ad));
    }
    VEC_FOREACH (part, &news->parts)
        conn_send(engine->conn, MSG(dag_news, buffer_bytes(&part->changes), buffer_bytes(&part->records),
                                    part == &news->parts.items[news->parts.count - 1] ? news->end : 0, NULL));
    news_release(news);
}

static void save(struct access *access, struct workflow *workflow)
{
    struct bytes rest = buffer_bytes(&workflow->unsaved);
    while (rest.size) {
        struct bytes row = {rest.data, MIN(rest.size, (size_t)ROW_BYTES)};
        rest = (struct bytes){rest.data + row.size, rest.size - row.size};
        batch_put_dag_records(journal_batch(access->journal), workflow->id,
                              workflow->end - (int64_t)rest.size, row);
    }
    buffer_release(&workflow->unsaved);
}

void workflows_seal(struct workflows *all)
{
    VEC_FOREACH (id, &all->changed) {
        struct workflow *workflow = find(all, *id, NULL);
        if (!workflow)
            continue;
        workflow->is_listed = false;
        save(all->access, workflow);
        if (!workflow->open.parts.count && !workflow->open.has_job)
            continue;
        workflow->sealed = workflow->open;
        workflow->sealed.end = workflow->end;
        workflow->open = (struct news){0};
        journal_after_commit(all->access->journal, send_news, (uint64_t)*id, 0);
    }
    all->changed.count = 0;
}

static struct workflow *workflow_of_node(const struct workflows *all, const struct job *job)
{
    return job->cluster->dag ? find(all, job->cluster->dag, job->cluster->owner) : NULL;
}

void workflows_note_change(struct workflows *all, struct job *job)
{
    struct workflow *own =
        job->proc || job == all->edited_by_engine ? NULL : find(all, job->cluster->id, NULL);
    if (own && own->client_id) {
        own->open.has_job = true;
        touch(all, own);
    }
    struct workflow *workflow = workflow_of_node(all, job);
    if (!workflow || job_is_finished(job))
        return;
    struct job_change change = {job_id_of(job), job->status,
                                classad_get_int(job->ad, ATTR("ProvisionerState"), 0) >=
                                    PROVISIONING_COMPLETE};
    uint8_t told = (uint8_t)(job->status | (change.has_provisioned ? TOLD_PROVISIONED : 0));
    if (told != job->told && workflow->client_id) {
        job_change_pack(&open_part(workflow)->changes, change);
        touch(all, workflow);
    }
    job->told = told;
}

void workflows_note_end(struct workflows *all, struct job *job)
{
    struct workflow *workflow = workflow_of_node(all, job);
    if (!workflow || job->end_is_told)
        return;
    job->end_is_told = true;
    AUTO_BUFFER struct buffer record = {0};
    job_end_pack_record(&record, job_end_of(job_id_of(job), job->ad));
    /* Beyond the limit for notes, there is room for the ends of as many jobs as a queue can hold. */
    if (workflow->end + (int64_t)record.size > UINT32_MAX)
        return;
    append(all, workflow, buffer_bytes(&record));
    if (workflow->client_id)
        buffer_add(&open_part(workflow)->records, record.data, record.size);
}

void workflows_forget(struct workflows *all, const struct job *job)
{
    struct workflow *workflow = job->proc ? NULL : intmap_remove(&all->by_id, (uint64_t)job->cluster->id);
    if (!workflow)
        return;
    save(all->access, workflow);
    detach(all->access, workflow, "the DAG's job has left the queue");
    workflow_free(workflow);
}

static struct job *running_job(const struct client *client, int64_t dag, struct error *err)
{
    struct job *job = own_job(client->access, dag);
    if (job && job->attempt && text_equal(job->cluster->owner->name, client->user) &&
        classad_get_int(job->ad, ATTR("JobUniverse"), 0) == UNIVERSE_SCHEDULER)
        return job;
    error_set(err, ERROR_NOT_FOUND, "%s has no job %lld.0 running in the scheduler universe", client->user,
              (long long)dag);
    return NULL;
}

bool workflows_attach(struct client *client, int64_t dag, struct error *err)
{
    struct workflows *all = client->access->workflows;
    const struct job *job = running_job(client, dag, err);
    if (!job)
        return false;
    if (!find(all, dag, NULL))
        workflows_restore(all, job->cluster, 0);
    struct workflow *workflow = find(all, dag, NULL);
    detach(client->access, workflow, "another engine has taken the DAG over");
    workflow->attachment = random_u64() | 1;
    workflow->client_id = client->id;
    workflow->open.has_job = true;
    touch(all, workflow);
    client_begin(client, &attached, xmemdup(&workflow->attachment, sizeof workflow->attachment));
    return true;
}

void workflow_notes_release(struct workflow_notes *notes)
{
    buffer_release(&notes->records);
    classad_unref(notes->changes);
}

bool workflow_notes_add(struct workflow_notes *notes, const struct msg_dag_note *note, struct error *err)
{
    if (!note->attachment || (notes->attachment && notes->attachment != note->attachment))
        return error_set(err, ERROR_INVALID, "a submission's notes must be of one attachment to a DAG");
    if (!job_ad_check_edit(note->changes, err))
        return false;
    notes->dag = note->dag;
    notes->attachment = note->attachment;
    buffer_add(&notes->records, note->records.data, note->records.size);
    classad_unref(notes->changes);
    notes->changes = classad_ref(note->changes);
    return true;
}

bool workflow_notes_check(const struct workflow_notes *notes, const struct client *client, bool has_jobs,
                          struct error *err)
{
    const struct job *job = running_job(client, notes->dag, err);
    if (!job)
        return false;
    const struct workflow *workflow = find(client->access->workflows, notes->dag, NULL);
    if (!workflow || workflow->attachment != notes->attachment)
        return error_set(err, ERROR_UNAVAILABLE, "this engine is no longer attached to its DAG");
    if (has_jobs && job->status == JOB_HELD)
        return error_set(err, ERROR_UNAVAILABLE, "the DAG is held");
    if (workflow->end + (int64_t)notes->records.size > WORKFLOW_MAX_RECORD_BYTES)
        return error_set(err, ERROR_LIMIT,
                         "the DAG's records are too large: the limit is %d bytes; split it up",
                         WORKFLOW_MAX_RECORD_BYTES);
    return (job_ad_has_room(job->ad, notes->changes) &&
            !job_ad_locks_any(client->access->service->config, job->ad, notes->changes, false)) ||
           error_set(err, ERROR_DENIED, "the DAG's job may not be changed in that way");
}

void workflow_notes_commit(const struct workflow_notes *notes, struct access *access)
{
    struct workflows *all = access->workflows;
    append(all, find(all, notes->dag, NULL), buffer_bytes(&notes->records));
    if (!classad_own_count(notes->changes))
        return;
    struct job *job = own_job(access, notes->dag);
    classad_update(job->ad, notes->changes);
    all->edited_by_engine = job;
    job_account(access, job);
    journal_save_job(access->journal, job);
    job_settle(access, job);
    all->edited_by_engine = NULL;
}
