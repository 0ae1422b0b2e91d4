#include "client/submission.h"

#include "base/clock.h"
#include "base/random.h"
#include "classad/codec.h"

enum {
    BATCH_BYTES = 64 * 1024,
    RECOVERY_PATIENCE_MS = 60 * 1000,
    RECOVERY_PAUSE_NS = 100 * 1000 * 1000,
};

#define MOST_KEPT_BYTES ((size_t)2 << 30) /* no access point takes more */

struct submission {
    const struct config *config;
    const char *pool, *name;
    struct channel *channel;
    struct msg_cluster_reserved reserved;
    char *owner; /* what reserved.owner points to */
    struct buffer batch;
    /* A cluster that must state its size is kept back until it is whole. */
    struct classad *kept_cluster;
    VEC(struct buffer) kept_batches;
    size_t kept_bytes;
    int64_t job_count;
};

struct submission *submission_open(const struct config *config, const char *pool, const char *name,
                                   struct error *err)
{
    struct channel *channel = client_open_access(config, pool, name, err);
    if (!channel)
        return NULL;
    struct submission *submission = NEW(struct submission);
    *submission = (struct submission){.config = config, .pool = pool, .name = name, .channel = channel};
    return submission;
}

struct submission *submission_over(struct channel *channel)
{
    struct submission *submission = NEW(struct submission);
    submission->channel = channel;
    return submission;
}

static void drop_kept(struct submission *submission)
{
    classad_unref(TAKE(submission->kept_cluster));
    VEC_FOREACH (batch, &submission->kept_batches)
        buffer_release(batch);
    submission->kept_batches.count = 0;
    submission->kept_bytes = 0;
}

void submission_free(struct submission *submission)
{
    if (!submission)
        return;
    channel_close(submission->channel);
    drop_kept(submission);
    VEC_RELEASE(&submission->kept_batches);
    buffer_release(&submission->batch);
    free(submission->owner);
    free(submission);
}

struct channel *submission_channel(const struct submission *submission)
{
    return submission->channel;
}

/* These messages have no answer, so any input is a refusal, and says more than the broken pipe after it. */
static bool send_unless_refused(struct submission *submission, const struct message *message,
                                struct error *err)
{
    bool sent = channel_send(submission->channel, message, err);
    if (!channel_has_input(submission->channel))
        return sent;
    const struct message *refusal = channel_receive(submission->channel, err);
    return refusal && message_unexpected(refusal, err);
}

static bool send_batch(struct submission *submission, struct error *err)
{
    if (!submission->batch.size)
        return true;
    if (submission->kept_cluster) {
        submission->kept_bytes += submission->batch.size;
        if (submission->kept_bytes > MOST_KEPT_BYTES)
            return error_set(err, ERROR_LIMIT, "the cluster is too large; submit it in parts");
        VEC_PUSH(&submission->kept_batches, submission->batch);
        submission->batch = (struct buffer){0};
        return true;
    }
    bool sent = send_unless_refused(submission, MSG(submit_jobs, buffer_bytes(&submission->batch)), err);
    buffer_truncate(&submission->batch, 0);
    return sent;
}

static bool finish_cluster(struct submission *submission, struct error *err)
{
    bool sent = send_batch(submission, err);
    if (submission->kept_cluster) {
        classad_set_int(submission->kept_cluster, ATTR("TotalSubmitProcs"), submission->job_count);
        sent = send_unless_refused(submission, MSG(submit_cluster, submission->kept_cluster), err);
    }
    VEC_FOREACH (batch, &submission->kept_batches)
        sent = sent && send_unless_refused(submission, MSG(submit_jobs, buffer_bytes(batch)), err);
    drop_kept(submission);
    submission->job_count = 0;
    return sent;
}

const struct msg_cluster_reserved *submission_new_cluster(struct submission *submission, struct error *err)
{
    if (!finish_cluster(submission, err))
        return NULL;
    const struct message *answer = client_call(
        submission->channel, &(struct message){.type = MSG_NEW_CLUSTER}, MSG_CLUSTER_RESERVED, err);
    if (!answer)
        return NULL;
    free(submission->owner);
    submission->reserved = answer->cluster_reserved;
    submission->reserved.owner = submission->owner = xstrdup(answer->cluster_reserved.owner);
    return &submission->reserved;
}

bool submission_set_cluster(struct submission *submission, struct classad *ad, struct error *err)
{
    if (!submission->reserved.wants_count)
        return send_unless_refused(submission, MSG(submit_cluster, ad), err);
    submission->kept_cluster = classad_flat_copy(ad);
    return true;
}

bool submission_add_job(struct submission *submission, const struct classad *ad, struct error *err)
{
    classad_encode(ad, &submission->batch);
    submission->job_count++;
    return submission->batch.size < BATCH_BYTES || send_batch(submission, err);
}

/* NULL means that the access point never answered. */
static const struct message *ask(struct submission *submission, const struct message *request,
                                 struct error *err)
{
    struct error unsent;
    if (channel_send(submission->channel, request, &unsent) || channel_has_input(submission->channel))
        return channel_receive(submission->channel, err);
    *err = unsent;
    return NULL;
}

static const struct message *ask_after_restart(struct submission *submission, uint64_t nonce,
                                               struct error *err)
{
    for (int64_t deadline = clock_steady_ms() + RECOVERY_PATIENCE_MS; clock_steady_ms() < deadline;) {
        channel_close(submission->channel);
        submission->channel = client_open_access(submission->config, submission->pool, submission->name, err);
        const struct message *answer =
            submission->channel ? ask(submission, MSG(submit_check, nonce), err) : NULL;
        if (answer)
            return answer;
        (void)nanosleep(&(struct timespec){.tv_nsec = RECOVERY_PAUSE_NS}, NULL);
    }
    error_prefix(err,
                 "the access point went away before it answered, so cluster %lld may or may not be queued; "
                 "check with condor_q before submitting again",
                 (long long)submission->reserved.cluster);
    return NULL;
}

static bool take_answer(const struct message *answer, struct strings *warnings, struct error *err)
{
    if (answer->type != MSG_SUBMITTED)
        return message_unexpected(answer, err);
    strings_split(warnings, answer->submitted.warnings, "\n");
    return true;
}

bool submission_commit(struct submission *submission, struct strings *warnings, struct error *err)
{
    uint64_t nonce = random_u64();
    if (!finish_cluster(submission, err))
        return false;

    const struct message *answer = ask(submission, MSG(submit_commit, nonce), err);
    if (!answer) {
        if (!(answer = ask_after_restart(submission, nonce, err)))
            return false;
        if (answer->type == MSG_FAILURE && answer->failure.kind == ERROR_NOT_FOUND)
            return error_set(err, ERROR_UNAVAILABLE,
                             "the access point restarted before it stored the jobs, so none was queued; "
                             "submit them again");
    }
    return take_answer(answer, warnings, err);
}

bool submission_add_note(struct submission *submission, const struct msg_dag_note *note, struct error *err)
{
    return send_unless_refused(submission, MSG_FROM(dag_note, *note), err);
}

bool submission_commit_unchecked(struct submission *submission, struct strings *warnings, struct error *err)
{
    const struct message *answer =
        finish_cluster(submission, err) ? ask(submission, MSG(submit_commit), err) : NULL;
    return answer && take_answer(answer, warnings, err);
}
