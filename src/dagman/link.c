#include "dagman/link.h"

#include "base/text.h"

enum {
    NOTE_BYTES = 4 << 20,
    TARGETS_AT_ONCE = 10000
};

static bool attach(struct link *link, const struct config *config, struct error *err)
{
    struct channel *submitting = NULL;
    if (!(link->news = channel_open(config, NULL, ROLE_ACCESS, err)) ||
        !(link->requests = channel_open(config, NULL, ROLE_ACCESS, err)) ||
        !(submitting = channel_open(config, NULL, ROLE_ACCESS, err)))
        return false;
    link->submission = submission_over(submitting);
    const struct message *answer = client_call(link->news, MSG(dag_attach, link->dag), MSG_DAG_ATTACHED, err);
    if (!answer)
        return false;
    link->attachment = answer->dag_attached.attachment;
    link->end = answer->dag_attached.end;
    link->job = classad_ref(answer->dag_attached.job);
    return true;
}

struct link *link_open(const struct config *config, int32_t dag, struct error *err)
{
    struct link *link = NEW(struct link);
    link->dag = dag;
    if (attach(link, config, err))
        return link;
    link_close(link);
    return NULL;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    submission_free(link->submission);
    channel_close(link->requests);
    channel_close(link->news);
    classad_unref(link->job);
    free(link);
}

static struct bytes take_part(struct bytes *rest)
{
    struct bytes part = {rest->data, MIN(rest->size, (size_t)NOTE_BYTES)};
    *rest = (struct bytes){rest->data + part.size, rest->size - part.size};
    return part;
}

bool link_note(struct link *link, struct msg_dag_note note, struct error *err)
{
    struct bytes records = note.records;
    note.dag = link->dag;
    note.attachment = link->attachment;
    do {
        note.records = take_part(&records);
        if (!submission_add_note(link->submission, &note, err))
            return false;
        note.events = (struct bytes){0};
    } while (records.size);
    return true;
}

bool link_act(struct link *link, enum job_action action, const struct job_id *jobs, size_t count,
              const char *reason, struct error *err)
{
    for (size_t next = 0; next < count;) {
        AUTO_BUFFER struct buffer targets = {0};
        for (size_t end = MIN(count, next + TARGETS_AT_ONCE); next < end; next++)
            buffer_printf(&targets, jobs[next].proc < 0 ? "%d " : JOB_ID_FORMAT " ", JOB_ID_ARGS(jobs[next]));
        const struct msg_act order = {.action = action, .targets = buffer_text(&targets), .reason = reason};
        if (!client_act(link->requests, &order, &(struct msg_acted){0}, err))
            return false;
    }
    return true;
}

bool link_visit_jobs(struct link *link, classad_visitor *visit, void *context, struct error *err)
{
    AUTO_FREE char *constraint = xasprintf("DAGManJobId =?= %d", link->dag);
    const struct msg_query query = {
        .source = QUERY_QUEUE,
        .targets = classad_get_string(link->job, ATTR("Owner"), ""),
        .constraint = constraint,
        .projection = "ClusterId ProcId JobStatus ProvisionerState DAGNodeName "
                      "TotalSubmitProcs JobMaterializeLimit ExitBySignal ExitSignal ExitCode"};
    return client_query(link->requests, &query, visit, context, NULL, err);
}
