/* submit.h: the submit language. It turns descriptions of jobs into one cluster's ads, and hands them to a
 * sink. It reads files and runs the commands that a description names, so every call may block. */
#pragma once

#include "classad/classad.h"
#include "config/config.h"
#include "config/source.h"

struct submit_reservation {
    int32_t cluster;
    const char *owner; /* copied */
    uint64_t max_jobs;
    /* For root alone: files are checked with this account's rights rather than the caller's. */
    bool checks_as_owner;
    uid_t uid;
    gid_t gid;
};

/* Nothing is called unless there is a job. The ads are lent for the call; take a reference to keep one. */
struct submit_sink {
    bool (*reserve)(void *context, struct submit_reservation *reservation, struct error *err);
    /* All that the first job has, but for what an access point sets. It must not be changed. */
    bool (*cluster)(void *context, struct classad *ad, struct error *err);
    /* Each job, from number 0. The ad's parent is the cluster, and it holds only what differs. */
    bool (*job)(void *context, struct classad *ad, struct error *err);
    void *context;
};

/* A macro that is set before the description is read or, if it is late, before each queue statement. */
struct submit_setting {
    const char *name, *value;
    bool is_late;
};

struct submit_settings {
    struct submit_setting *items;
    size_t count, capacity;
};

/* What these point to is borrowed until the submit is freed. */
struct submit_options {
    const struct config *config;
    const char *directory;    /* absolute: where relative paths in commands start */
    const char *file_name;    /* for $(SUBMIT_FILE); may be NULL */
    char *const *environment; /* for getenv; may be NULL */
    int64_t now;
    uint64_t max_jobs; /* 0 leaves the limit to the sink */

    const struct submit_settings *settings; /* a DAG's, for a node; may be NULL */
    const struct strings *appended;         /* statements read before each queue statement; may be NULL */
    const char *batch_name;                 /* these two override the description; may be NULL */
    const char *batch_id;

    bool allow_missing_features; /* warn of what would be refused, as for a dry run */
    bool spools;                 /* the jobs are held until their input has been sent to the access point */
    bool allow_crlf_script;
    bool skip_file_checks; /* of inputs and outputs; the executable and initialdir must still exist */
    bool warn_of_unused;
    bool is_interactive; /* the job needs no executable */

    /* For text that is not our own user's: no file is looked at, no command is run, and neither the process's
     * environment nor the configuration's macros can be read. A queue statement's file holds these items. */
    const struct bytes *sealed_items;
};

struct submit;

struct submit *submit_new(const struct submit_options *options, const struct submit_sink *sink);
void submit_free(struct submit *submit);
DEFINE_CLEANUP(struct submit *, submit_free)

/* Reads statements to the end of the source. An error starts with the place at fault; after one, the jobs
 * given to the sink must be dropped, and only submit_warnings and submit_free may be called. */
bool submit_read(struct submit *submit, struct source *source, struct error *err);

/* Call it after the last source. It refuses a description with no queue statement. */
bool submit_finish(struct submit *submit, struct error *err);

size_t submit_queue_statements(const struct submit *submit);
const struct strings *submit_warnings(const struct submit *submit);
