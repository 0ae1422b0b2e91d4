/* retrieve.c: passes spooled jobs' results from their owner's agent on to a client. */
#include "classad/eval.h"
#include "client/ad_list.h"
#include "client/spool.h"
#include "gateway/commands.h"
#include "gateway/files/download.h"
#include "transfer/layout.h"
#include "transfer/plan.h"
#include "transfer/url.h"

/* A client replaces a log with what it is sent, so the events of all its jobs go with the last of them. */
struct log {
    const struct classad *last_job;
    struct buffer events;
};

struct retrieval {
    struct ad_list jobs;
    struct strmap logs; /* by the client's path */
    struct spool_link *link;
};

static void retrieval_release(struct retrieval *retrieval)
{
    spool_link_close(retrieval->link);
    ad_list_release(&retrieval->jobs);
    struct log *log = NULL;
    for (size_t at = 0; (log = strmap_next(&retrieval->logs, &at, NULL));) {
        buffer_release(&log->events);
        free(log);
    }
    strmap_release(&retrieval->logs);
}

/* NULL unless the log was out of the access point's reach. */
static const char *distant_log(const struct classad *job)
{
    return classad_get_string(job, ATTR("SUBMIT_UserLog"), NULL);
}

static bool keep_job(struct classad *job, void *context)
{
    struct retrieval *retrieval = context;
    const char *path = distant_log(job);
    if (path && !strmap_get(&retrieval->logs, path))
        strmap_put(&retrieval->logs, path, NEW(struct log));
    if (path)
        ((struct log *)strmap_get(&retrieval->logs, path))->last_job = job;
    return ad_list_add(job, &retrieval->jobs);
}

static void add_remap_side(struct buffer *remaps, const char *text, char end)
{
    for (; *text; text++) {
        if (strchr(";=\\", *text))
            buffer_add_char(remaps, '\\');
        buffer_add_char(remaps, *text);
    }
    buffer_add_char(remaps, end);
}

/* Files travel under their names in the sandbox, and remaps tell the client where each belongs. */
static struct classad *ad_for_client(struct classad *job)
{
    CLEANUP(plan_free) struct plan *plan = plan_output(job, false);
    if (distant_log(job))
        plan_add_output(plan, SPOOLED_EVENTS, distant_log(job));
    AUTO_BUFFER struct buffer remaps = {0};
    const char *name = NULL, *path = NULL;
    for (size_t at = 0; (path = strmap_next(&plan->destinations, &at, &name));) {
        add_remap_side(&remaps, name, '=');
        add_remap_side(&remaps, path, ';');
    }
    struct classad *ad = classad_new(job);
    classad_set_string(ad, ATTR("TransferOutputRemaps"), buffer_text(&remaps));
    if (!url_is(plan->home))
        classad_set_string(ad, ATTR("Iwd"), plan->home);
    return ad;
}

static bool send_job(struct retrieval *retrieval, struct cedar *stream, struct classad *job,
                     struct error *err)
{
    struct log *log = distant_log(job) ? strmap_get(&retrieval->logs, distant_log(job)) : NULL;
    AUTO_AD struct classad *ad = ad_for_client(job);
    struct download download = download_begin(stream, ad, log ? &log->events : NULL);
    struct error trouble;
    bool is_sent = spool_link_fetch_into(retrieval->link, job, &download.sink, &trouble);
    if (is_sent && log && log->last_job == job) {
        is_sent = !log->events.size ||
                  download_add_file(&download, SPOOLED_EVENTS, buffer_bytes(&log->events), &trouble);
        buffer_release(&log->events);
    }
    return download_end(&download, is_sent ? NULL : &trouble, err);
}

static bool find_jobs(struct call *call, struct retrieval *retrieval, struct error *err)
{
    AUTO_BUFFER struct buffer version = {0};
    AUTO_BUFFER struct buffer wanted = {0};
    (void)cedar_get_text(call->stream, &version);
    (void)cedar_get_text(call->stream, &wanted);
    struct channel *access = cedar_finish(call->stream, err) ? call_channel(call, ROLE_ACCESS, err) : NULL;
    AUTO_EXPR struct expr *whole = access ? expr_parse(buffer_text(&wanted), CLASSAD_OLD, err) : NULL;
    AUTO_FREE char *constraint = xasprintf("(%s) && StageInFinish > 0", buffer_text(&wanted));
    const struct msg_query query = {.source = QUERY_QUEUE, .constraint = constraint, .only_mine = true};
    if (!whole || !client_query(access, &query, keep_job, retrieval, NULL, err))
        return false;
    return !retrieval->jobs.count ||
           (retrieval->link = spool_link_open(call->config, access, (struct spool_progress){0}, err));
}

bool serve_retrieve(struct call *call, struct error *err)
{
    __attribute__((cleanup(retrieval_release))) struct retrieval retrieval = {0};
    if (!find_jobs(call, &retrieval, err))
        return false;
    cedar_put_int(call->stream, (int64_t)retrieval.jobs.count);
    if (!cedar_send(call->stream, err))
        return false;
    VEC_FOREACH (job, &retrieval.jobs)
        if (!send_job(&retrieval, call->stream, *job, err))
            return false;
    bool is_confirmed = cedar_get_int(call->stream) == 1;
    return cedar_finish(call->stream, err) &&
           (!is_confirmed || !retrieval.link || spool_link_acknowledge(retrieval.link, err));
}
