/* outcome.h: runs a description through the submit language, and keeps all that comes of it. */
#pragma once

#include "unit/unit.h"

#include "classad/print.h"
#include "submit/submit.h"

struct outcome {
    bool queued;
    struct error error;
    VEC(struct classad *) jobs;
    struct buffer warnings;
};

static inline void outcome_release(struct outcome *outcome)
{
    VEC_FOREACH (job, &outcome->jobs)
        classad_unref(*job);
    VEC_RELEASE(&outcome->jobs);
    buffer_release(&outcome->warnings);
}
#define AUTO_OUTCOME __attribute__((cleanup(outcome_release)))

static inline bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    *reservation = (struct submit_reservation){.cluster = 7, .owner = "ana", .max_jobs = 1000};
    return true;
}

static inline bool skip_cluster(void *context, struct classad *ad, struct error *err)
{
    return true;
}

static inline bool keep_job(void *context, struct classad *ad, struct error *err)
{
    struct outcome *outcome = context;
    VEC_PUSH(&outcome->jobs, classad_ref(ad));
    return true;
}

/* The text is line 2 onwards of "job.sub", whose first line names an executable. */
static inline struct outcome outcome_of(const char *settings, const char *text)
{
    struct outcome outcome = {0};
    struct error *err = &outcome.error;
    AUTO_FREE char *platform = xasprintf("ARCH = X86_64\nFILESYSTEM_DOMAIN = here\n%s", settings);
    CLEANUP(config_free) struct config *config = config_parse("SUBMIT", platform, err);
    assert_non_null(config);
    char *environment[] = {"HOME=/home/ana", "LAB_A=1", "LAB_B=x y", "FUNCTION=a\nb", NULL};
    const struct submit_options options = {
        .config = config, .directory = "/tmp", .environment = environment, .warn_of_unused = true};
    CLEANUP(submit_free)
    struct submit *submit =
        submit_new(&options, &(struct submit_sink){reserve, skip_cluster, keep_job, &outcome});
    AUTO_FREE char *whole = xasprintf("executable = /bin/sh\n%s", text);
    AUTO_SOURCE struct source source = {0};
    outcome.queued = source_from_text(&source, "job.sub", bytes_of_text(whole), err) &&
                     submit_read(submit, &source, err) && submit_finish(submit, err);
    strings_join(submit_warnings(submit), "\n", &outcome.warnings);
    return outcome;
}
