#include "cli/submit/delivery.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "classad/print.h"
#include "client/submission.h"
#include "net/account.h"

enum {
    PROGRESS_EVERY_JOBS = 32,
    PROGRESS_EVERY_MS = 250,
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
    struct buffer text;           /* of the ad being written */
    VEC(struct classad *) listed; /* for -verbose, which prints only what was queued */
    int64_t progress_due_ms;
    bool shows_progress;
};

struct delivery *delivery_new(const struct submit_request *request, const struct config *config)
{
    struct delivery *delivery = NEW(struct delivery);
    delivery->request = request;
    delivery->config = config;
    delivery->progress_due_ms = isatty(STDERR_FILENO) ? clock_steady_ms() + PROGRESS_EVERY_MS : INT64_MAX;
    return delivery;
}

void delivery_clear_progress(struct delivery *delivery)
{
    if (delivery->shows_progress)
        (void)fputs("\r\033[K", stderr);
    delivery->shows_progress = false;
}

static void show_progress(struct delivery *delivery)
{
    if (clock_steady_ms() < delivery->progress_due_ms || delivery->ads == stdout)
        return;
    (void)fprintf(stderr, "\rSubmitting job(s): %llu", (unsigned long long)delivery->jobs);
    delivery->shows_progress = true;
    delivery->progress_due_ms = clock_steady_ms() + PROGRESS_EVERY_MS;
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
    VEC_FOREACH (ad, &delivery->listed)
        classad_unref(*ad);
    VEC_RELEASE(&delivery->listed);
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
    if (delivery->ads)
        write_ad(delivery, ad);
    else if (!submission_add_job(delivery->submission, ad, err))
        return false;
    if (delivery->fit)
        fit_add_job(delivery->fit, ad);
    if (delivery->request->style == STYLE_VERBOSE)
        VEC_PUSH(&delivery->listed, classad_ref(ad));
    if (++delivery->jobs % PROGRESS_EVERY_JOBS == 0)
        show_progress(delivery);
    return true;
}

struct submit_sink delivery_sink(struct delivery *delivery)
{
    return (struct submit_sink){reserve, take_cluster, take_job, delivery};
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

bool delivery_commit(struct delivery *delivery, struct strings *warnings, struct error *err)
{
    if (delivery->ads && (fflush(delivery->ads) != 0 || ferror(delivery->ads)))
        return error_from_errno(err, "cannot write the ads to '%s'", delivery->request->ads_file);
    if (delivery->submission && !submission_commit(delivery->submission, warnings, err))
        return false;
    delivery_clear_progress(delivery);
    report(delivery);
    (void)fflush(stdout);
    return true;
}
