#include "cli/submit/delivery.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "classad/print.h"
#include "cli/progress.h"
#include "client/ad_list.h"
#include "client/spool.h"
#include "client/submission.h"
#include "net/account.h"

enum {
    PROGRESS_EVERY_JOBS = 32,
    MOST_DOTS_ON_TERMINAL = 1000,
};

struct delivery {
    const struct submit_request *request;
    const struct config *config;
    struct submission *submission; /* one of these two */
    FILE *ads;
    struct fit *fit;

    struct account owner;
    int32_t cluster;
    uint64_t jobs;
    struct buffer text;    /* of the ad being written */
    struct ad_list listed; /* for -spool, and for -verbose, which prints only what was queued */
    struct progress progress;
};

struct delivery *delivery_new(const struct submit_request *request, const struct config *config)
{
    struct delivery *delivery = NEW(struct delivery);
    delivery->request = request;
    delivery->config = config;
    delivery->progress = progress_begin();
    return delivery;
}

void delivery_clear_progress(struct delivery *delivery)
{
    progress_clear(&delivery->progress);
}

void delivery_free(struct delivery *delivery)
{
    if (!delivery)
        return;
    delivery_clear_progress(delivery);
    submission_free(delivery->submission);
    fit_free(delivery->fit);
    if (delivery->ads && delivery->ads != stdout)
        (void)fclose(delivery->ads);
    ad_list_release(&delivery->listed);
    buffer_release(&delivery->text);
    free(delivery);
}

static bool reserve_on_paper(struct delivery *delivery, struct submit_reservation *reservation,
                             struct error *err)
{
    const char *path = delivery->request->ads_file;
    if (!(delivery->ads = text_equal(path, "-") ? stdout : fopen(path, "we")))
        return error_from_errno(err, "cannot write the ads to '%s'", path);
    delivery->owner = account_of_uid(geteuid());
    *reservation = (struct submit_reservation){
        .cluster = delivery->cluster = 1,
        .owner = delivery->owner.name,
        .max_jobs = (uint64_t)config_int(delivery->config, KNOB_MAX_JOBS_PER_SUBMISSION)};
    return true;
}

static bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    struct delivery *delivery = context;
    const struct submit_request *request = delivery->request;
    if (request->ads_file)
        return reserve_on_paper(delivery, reservation, err);
    delivery->submission = submission_open(delivery->config, request->pool, request->name, err);
    const struct msg_cluster_reserved *reserved =
        delivery->submission ? submission_new_cluster(delivery->submission, err) : NULL;
    if (!reserved)
        return false;
    delivery->fit = fit_new((int32_t)reserved->cluster);
    const struct passwd *other = geteuid() == 0 ? getpwnam(reserved->owner) : NULL;
    *reservation = (struct submit_reservation){.cluster = delivery->cluster = (int32_t)reserved->cluster,
                                               .owner = reserved->owner,
                                               .max_jobs = reserved->max_jobs,
                                               .checks_as_owner = other && other->pw_uid,
                                               .uid = other ? other->pw_uid : 0,
                                               .gid = other ? other->pw_gid : 0};
    if (reservation->checks_as_owner && request->maker.take_owner)
        request->maker.take_owner(reservation->uid, reservation->gid, request->maker.context);
    return true;
}

static bool take_cluster(void *context, struct classad *ad, struct error *err)
{
    const struct delivery *delivery = context;
    return !delivery->submission || submission_set_cluster(delivery->submission, ad, err);
}

/* As HTCondor does: the first job whole, and of the others what differs from it. */
static void write_ad(struct delivery *delivery, const struct classad *job)
{
    struct buffer *text = &delivery->text;
    bool whole = !delivery->jobs || delivery->request->whole_ads;
    buffer_truncate(text, 0);
    if (whole)
        buffer_printf(text, "ClusterId=%d\n", delivery->cluster);
    buffer_printf(text, "ProcId=%llu\n", (unsigned long long)delivery->jobs);
    attr_id attr;
    for (size_t at = 0; (attr = whole ? classad_next(job, &at) : classad_next_own(job, &at));) {
        buffer_add_text(text, attr_name(attr));
        buffer_add_char(text, '=');
        if (!classad_print_attr(job, attr, CLASSAD_OLD, text))
            buffer_add_text(text, "undefined");
        buffer_add_char(text, '\n');
    }
    buffer_add_char(text, '\n');
    (void)fwrite(text->data, 1, text->size, delivery->ads);
}

static bool take_job(void *context, struct classad *ad, struct error *err)
{
    struct delivery *delivery = context;
    const struct job_maker *maker = &delivery->request->maker;
    AUTO_AD struct classad *amended = maker->amend ? classad_new(classad_parent(ad)) : NULL;
    if (amended) {
        classad_update(amended, ad);
        maker->amend(amended, delivery->jobs, maker->context);
        ad = amended;
    }
    if (delivery->ads)
        write_ad(delivery, ad);
    else if (!submission_add_job(delivery->submission, ad, err))
        return false;
    if (delivery->fit)
        fit_add_job(delivery->fit, ad);
    if (delivery->request->style == STYLE_VERBOSE || delivery->request->spools)
        (void)ad_list_add(ad, &delivery->listed);
    if (++delivery->jobs % PROGRESS_EVERY_JOBS == 0 && delivery->ads != stdout)
        progress_show(&delivery->progress, "Submitting job(s): %llu", (unsigned long long)delivery->jobs);
    return true;
}

struct submit_sink delivery_sink(struct delivery *delivery)
{
    return (struct submit_sink){reserve, take_cluster, take_job, delivery};
}

int32_t delivery_cluster(const struct delivery *delivery)
{
    return delivery->submission ? delivery->cluster : 0;
}

struct fit *delivery_fit(const struct delivery *delivery)
{
    return delivery->fit;
}

static void print_ads(struct delivery *delivery)
{
    for (size_t proc = 0; proc < delivery->listed.count; proc++) {
        AUTO_AD struct classad *ad = classad_new(delivery->listed.items[proc]);
        classad_set_int(ad, ATTR("ClusterId"), delivery->cluster);
        classad_set_int(ad, ATTR("ProcId"), (int64_t)proc);
        buffer_truncate(&delivery->text, 0);
        classad_print_long(ad, NULL, &delivery->text);
        (void)printf("\n** Proc %d.%zu:\n%s", delivery->cluster, proc, buffer_text(&delivery->text));
    }
    (void)putchar('\n');
}

static void report(struct delivery *delivery)
{
    const struct submit_request *request = delivery->request;
    unsigned long long jobs = delivery->jobs;
    if (request->style == STYLE_JSON && !(request->waits && jobs))
        (void)printf("{\"cluster\": %d, \"jobs\": %llu}\n", delivery->cluster, jobs);
    if (request->style == STYLE_JSON || request->style == STYLE_SILENT)
        return;
    if (request->style == STYLE_TERSE) {
        if (jobs)
            (void)printf("%d.0 - %d.%llu\n", delivery->cluster, delivery->cluster, jobs - 1);
        return;
    }
    if (request->style != STYLE_VERBOSE || !request->file || !text_equal(request->file, "-"))
        (void)fputs(request->ads_file ? "Dry-Run job(s)" : "Submitting job(s)", stdout);
    if (request->style == STYLE_VERBOSE) {
        print_ads(delivery);
        return;
    }
    for (uint64_t dots = isatty(STDOUT_FILENO) ? MIN(jobs, MOST_DOTS_ON_TERMINAL) : jobs; dots; dots--)
        (void)putchar_unlocked('.');
    (void)putchar('\n');
    if (jobs)
        (void)printf("%llu job(s) %s to cluster %d.\n", jobs, request->ads_file ? "dry-run" : "submitted",
                     delivery->cluster);
}

static bool send_input(struct delivery *delivery, struct job_progress *progress, struct error *err)
{
    CLEANUP(spool_link_close)
    struct spool_link *link = spool_link_open(delivery->config, submission_channel(delivery->submission),
                                              (struct spool_progress){job_progress_report, progress}, err);
    for (; link && progress->done < progress->total; progress->done++)
        if (!spool_link_send(link, (struct job_id){delivery->cluster, (int32_t)progress->done},
                             delivery->listed.items[progress->done], err))
            return false;
    return link && spool_link_release_jobs(link, err);
}

/* Jobs whose input could not be sent are taken back, so that a failed submission leaves nothing. */
static bool spool(struct delivery *delivery, struct error *err)
{
    struct job_progress progress = {delivery->progress, "Spooling", .total = delivery->listed.count};
    bool is_sent = send_input(delivery, &progress, err);
    delivery->progress = progress.line;
    if (is_sent)
        return true;
    AUTO_FREE char *cluster = xasprintf("%d", delivery->cluster);
    const struct msg_act removal = {
        .action = ACTION_REMOVE, .targets = cluster, .reason = "its input could not be spooled"};
    if (client_act(submission_channel(delivery->submission), &removal, &(struct msg_acted){0},
                   &(struct error){0}))
        return error_prefix(err, "the input could not be spooled, so no job will run");
    return error_prefix(
        err, "the input could not be spooled; remove the held jobs with 'condor_rm %s', and submit again",
        cluster);
}

bool delivery_commit(struct delivery *delivery, struct strings *warnings, struct error *err)
{
    if (delivery->ads && (fflush(delivery->ads) != 0 || ferror(delivery->ads)))
        return error_from_errno(err, "cannot write the ads to '%s'", delivery->request->ads_file);
    if (delivery->submission && !submission_commit(delivery->submission, warnings, err))
        return false;
    if (delivery->submission && delivery->request->spools && !spool(delivery, err))
        return false;
    delivery_clear_progress(delivery);
    report(delivery);
    (void)fflush(stdout);
    return true;
}
