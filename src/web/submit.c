/* submit.c: jobs from a description. It is read sealed, since this process's files, commands and environment
 * need not be the caller's. */
#include "submit/submit.h"

#include "base/clock.h"
#include "client/submission.h"
#include "web/routes.h"

struct consignment {
    struct submission *submission;
    struct msg_cluster_reserved reserved;
    int64_t jobs;
};

static bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    (void)err;
    const struct msg_cluster_reserved *reserved = &((struct consignment *)context)->reserved;
    *reservation = (struct submit_reservation){
        .cluster = (int32_t)reserved->cluster, .owner = reserved->owner, .max_jobs = reserved->max_jobs};
    return true;
}

static bool send_cluster(void *context, struct classad *ad, struct error *err)
{
    return submission_set_cluster(((struct consignment *)context)->submission, ad, err);
}

static bool send_job(void *context, struct classad *ad, struct error *err)
{
    struct consignment *consignment = context;
    consignment->jobs++;
    return submission_add_job(consignment->submission, ad, err);
}

static bool queue_jobs(struct call *call, struct consignment *consignment,
                       const struct submit_options *options, const char *description, struct error *err)
{
    CLEANUP(submit_free)
    struct submit *submit =
        submit_new(options, &(struct submit_sink){reserve, send_cluster, send_job, consignment});
    AUTO_SOURCE struct source source = {0};
    AUTO_STRINGS struct strings warnings = {0};
    if (!source_from_text(&source, "description", bytes_of_text(description), err) ||
        !submit_read(submit, &source, err) || !submit_finish(submit, err)) {
        call->status = err->kind == ERROR_UNAVAILABLE ? STATUS_UNAVAILABLE : STATUS_BAD_REQUEST;
        return false;
    }
    if (!consignment->jobs)
        return error_set(err, ERROR_INVALID, "the description queues no job");
    VEC_FOREACH (warning, submit_warnings(submit))
        strings_add(&warnings, *warning);
    if (!submission_commit_unchecked(consignment->submission, &warnings, err))
        return err->kind == ERROR_UNAVAILABLE &&
               error_prefix(err, "see whether cluster %lld was queued before you try again",
                            (long long)consignment->reserved.cluster);

    call->status = STATUS_CREATED;
    put_int(call->answer, "cluster", consignment->reserved.cluster);
    put_int(call->answer, "jobs", consignment->jobs);
    json_t *listed = put_array(call->answer, "warnings");
    VEC_FOREACH (warning, &warnings)
        json_array_append_new(listed, json_of_text(*warning));
    return true;
}

bool post_jobs(struct call *call, struct error *err)
{
    const char *description = "", *directory = "", *items = "";
    if (!call_unpack(call, err, "{ss ss s?s}", "description", &description, "directory", &directory, "items",
                     &items))
        return false;
    if (*directory != '/')
        return error_set(err, ERROR_INVALID, "directory must be an absolute path");
    if (!call_channel(call, ROLE_ACCESS, err))
        return false;
    CLEANUP(submission_free)
    struct submission *submission = submission_over(TAKE(call->standings[ROLE_ACCESS].channel));
    /* Asked first, so that nothing is read for a caller who may not submit. */
    const struct msg_cluster_reserved *reserved = submission_new_cluster(submission, err);
    if (!reserved)
        return false;
    const struct bytes sealed_items = bytes_of_text(items);
    const struct submit_options options = {.config = call->config,
                                           .directory = directory,
                                           .now = clock_wall_seconds(),
                                           .skip_file_checks = true,
                                           .warn_of_unused = true,
                                           .sealed_items = &sealed_items};
    return queue_jobs(call, &(struct consignment){submission, *reserved, 0}, &options, description, err);
}
