#include "client/spool.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/pack.h"
#include "classad/eval.h"
#include "client/jobs.h"
#include "client/log_merge.h"
#include "transfer/layout.h"
#include "transfer/sender.h"
#include "transfer/staging.h"

struct spool_link {
    struct transfer transfer; /* first, so that its observer finds the link */
    struct channel *access, *agent;
    struct spool_progress progress;
    int64_t earlier_bytes;
    VEC(struct job_id) sent, fetched;
    struct strmap senders; /* the job that first sent each file, by name and path */
    struct log_merge logs;
};

static void observe(const struct transfer *transfer)
{
    const struct spool_link *link = (const struct spool_link *)transfer;
    if (link->progress.report)
        link->progress.report(link->earlier_bytes + transfer->moved_bytes, link->progress.context);
}

struct spool_link *spool_link_open(const struct config *config, struct channel *access,
                                   struct spool_progress progress, struct error *err)
{
    const struct message *answer =
        client_call(access, &(struct message){.type = MSG_SPOOL_OPEN}, MSG_SPOOL_OPENED, err);
    if (!answer)
        return NULL;
    const struct msg_spool_opened *opened = &answer->spool_opened;
    AUTO_FREE char *local_socket = channel_local_socket(config, opened->address, ROLE_ACCESS);
    struct channel *agent = channel_open_with_ticket(opened->address, local_socket, opened->ticket, err);
    if (!agent)
        return NULL;
    struct spool_link *link = NEW(struct spool_link);
    link->access = access;
    link->agent = agent;
    link->progress = progress;
    return link;
}

void spool_link_close(struct spool_link *link)
{
    if (!link)
        return;
    channel_close(link->agent);
    strmap_release_with_values(&link->senders);
    log_merge_release(&link->logs);
    VEC_RELEASE(&link->sent);
    VEC_RELEASE(&link->fetched);
    free(link);
}

static struct transfer *next_transfer(struct spool_link *link, bool is_output)
{
    link->earlier_bytes += link->transfer.moved_bytes;
    link->transfer = (struct transfer){.channel = link->agent, .is_output = is_output, .observe = observe};
    return &link->transfer;
}

static bool has_no_trouble(const struct transfer *transfer, struct error *err)
{
    if (transfer->has_trouble)
        *err = transfer->trouble;
    return !transfer->has_trouble;
}

static bool send_entry(struct spool_link *link, struct job_id id, const struct listing_entry *entry,
                       struct error *err)
{
    AUTO_FREE char *key =
        xasprintf("%o %zu %s%s", entry->mode, strlen(entry->name), entry->name, entry->path);
    const struct job_id *twin = strmap_get(&link->senders, key);
    if (twin)
        return channel_send(link->agent, MSG(transfer_twin, entry->name, *twin), err);
    if (S_ISREG(entry->mode))
        strmap_put(&link->senders, key, xmemdup(&id, sizeof id));
    return sender_send_entry(&(struct sender){.transfer = &link->transfer, .max_bytes = INT64_MAX}, entry, 0,
                             err);
}

bool spool_link_begin_input(struct spool_link *link, struct job_id id, int64_t bytes, struct error *err)
{
    return channel_send(
        link->agent, MSG(transfer_begin, .output = true, .job = id, .purpose = PURPOSE_SPOOL, .bytes = bytes),
        err);
}

bool spool_link_send_part(struct spool_link *link, const struct message *part, struct error *err)
{
    return channel_send(link->agent, part, err);
}

bool spool_link_end_input(struct spool_link *link, struct job_id id, struct error *err)
{
    if (!client_call(link->agent, MSG(ok), MSG_OK, err))
        return false;
    VEC_PUSH(&link->sent, id);
    return true;
}

bool spool_link_send(struct spool_link *link, struct job_id id, const struct classad *job, struct error *err)
{
    struct transfer *transfer = next_transfer(link, false);
    CLEANUP(plan_free) struct plan *plan = plan_input(job);
    AUTO_LISTING struct listing listing = listing_make(transfer, plan, "", (struct bytes){0});
    if (!has_no_trouble(transfer, err) || !spool_link_begin_input(link, id, listing_bytes(&listing), err))
        return false;
    VEC_FOREACH (entry, &listing.entries)
        if (!send_entry(link, id, entry, err) || !has_no_trouble(transfer, err))
            return false;
    return spool_link_end_input(link, id, err);
}

static bool report_done(struct spool_link *link, const struct job_id *jobs, size_t count, bool fetched,
                        struct error *err)
{
    AUTO_BUFFER struct buffer keys = {0};
    for (size_t i = 0; i < count; i++) {
        pack_uint(&keys, job_id_key(jobs[i]));
        if (i + 1 < count && keys.size < SPOOL_DONE_MAX_BYTES / 2)
            continue;
        if (!client_call(link->access, MSG(spool_done, fetched, buffer_bytes(&keys)), MSG_OK, err))
            return false;
        buffer_truncate(&keys, 0);
    }
    return true;
}

bool spool_link_release_jobs(struct spool_link *link, struct error *err)
{
    return report_done(link, link->sent.items, link->sent.count, false, err);
}

bool spool_link_acknowledge(struct spool_link *link, struct error *err)
{
    return report_done(link, link->fetched.items, link->fetched.count, true, err);
}

/* False if the conversation is lost. */
static bool receive(struct spool_link *link, const struct classad *job, struct sink *sink, struct error *err)
{
    struct receiver receiver = {.transfer = &link->transfer, .sink = sink, .max_bytes = INT64_MAX};
    if (classad_get_string(job, ATTR("SUBMIT_UserLog"), NULL) &&
        !client_call(link->access, MSG(spool_await_log, job_id_of(job)), MSG_OK, err))
        return false;
    if (channel_send(link->agent, MSG(transfer_begin, .job = job_id_of(job), .purpose = PURPOSE_SPOOL),
                     err) &&
        receiver_run(&receiver, err))
        return true;
    err->kind = ERROR_UNAVAILABLE;
    return false;
}

static bool receive_files(struct spool_link *link, const struct classad *job, const struct plan *plan,
                          struct error *err)
{
    struct transfer *transfer = next_transfer(link, true);
    CLEANUP(staging_free) struct staging *staging = staging_new(transfer, plan, job_id_key(job_id_of(job)));
    if (!receive(link, job, staging_sink(staging), err))
        return false;
    staging_sync(staging);
    staging_publish(staging);
    return has_no_trouble(transfer, err);
}

static bool note_fetched(struct spool_link *link, const struct classad *job)
{
    if (classad_get_int(job, ATTR("JobStatus"), 0) == JOB_COMPLETED)
        VEC_PUSH(&link->fetched, job_id_of(job));
    return true;
}

bool spool_link_fetch_into(struct spool_link *link, const struct classad *job, struct sink *sink,
                           struct error *err)
{
    const struct transfer *transfer = next_transfer(link, true);
    return receive(link, job, sink, err) && has_no_trouble(transfer, err) && note_fetched(link, job);
}

bool spool_link_fetch(struct spool_link *link, const struct classad *job, struct error *err)
{
    CLEANUP(plan_free) struct plan *plan = plan_output(job, false);
    const char *log = classad_get_string(job, ATTR("SUBMIT_UserLog"), NULL);
    AUTO_FREE char *events = log ? xasprintf("%s.fetched-%d", log, getpid()) : xstrdup(NULL_FILE);
    plan_add_output(plan, SPOOLED_EVENTS, events);
    if (log)
        strings_add(&plan->logs, log);
    bool is_fetched = receive_files(link, job, plan, err);
    if (log && access(events, F_OK) == 0) {
        is_fetched =
            log_merge_add(&link->logs, log, events, is_fetched ? err : &(struct error){0}) && is_fetched;
        (void)unlink(events);
    }
    return is_fetched && note_fetched(link, job);
}
