/* Queues the jobs of a submit file, and prints their cluster's number.
 *
 *     cc submit.c $(pkg-config --cflags --libs kuntur-client) -o submit
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <client/submission.h>
#include <submit/submit.h>

struct destination {
    struct submission *submission;
    int cluster;
};

static bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    struct destination *to = context;
    const struct msg_cluster_reserved *reserved = submission_new_cluster(to->submission, err);
    if (!reserved)
        return false;
    to->cluster = (int)reserved->cluster;
    *reservation = (struct submit_reservation){
        .cluster = to->cluster, .owner = reserved->owner, .max_jobs = reserved->max_jobs};
    return true;
}

static bool send_cluster(void *context, struct classad *ad, struct error *err)
{
    return submission_set_cluster(((struct destination *)context)->submission, ad, err);
}

static bool send_job(void *context, struct classad *ad, struct error *err)
{
    return submission_add_job(((struct destination *)context)->submission, ad, err);
}

static bool submit_file(const char *path, struct error *err)
{
    AUTO_FREE char *directory = getcwd(NULL, 0);
    if (!directory)
        return error_from_errno(err, "cannot find the working directory");
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_SOURCE struct source source = {0};
    if (!config || !source_from_file(&source, path, err))
        return false;
    CLEANUP(submission_free) struct submission *submission = submission_open(config, NULL, NULL, err);
    if (!submission)
        return false;

    struct destination to = {.submission = submission};
    struct submit_sink sink = {reserve, send_cluster, send_job, &to};
    struct submit_options options = {.config = config, .directory = directory, .now = time(NULL)};
    CLEANUP(submit_free) struct submit *submit = submit_new(&options, &sink);
    AUTO_STRINGS struct strings warnings = {0};
    if (!submit_read(submit, &source, err) || !submit_finish(submit, err) ||
        !submission_commit(submission, &warnings, err))
        return false;
    printf("%d\n", to.cluster);
    return true;
}

int main(int argc, char **argv)
{
    struct error err;
    if (argc == 2 && submit_file(argv[1], &err))
        return 0;
    fprintf(stderr, "%s\n", argc == 2 ? err.text : "Usage: submit FILE");
    return 1;
}
