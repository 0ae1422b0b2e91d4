/* options.h: the command lines of condor_submit_dag and condor_dagman, and what they and the configuration
 * come to. cli/options/dag_options.h reads them. */
#pragma once

#include "config/config.h"
#include "dag/parse.h"

enum dag_throttle {
    THROTTLE_NODES,
    THROTTLE_IDLE_JOBS,
    THROTTLE_PRE_SCRIPTS, /* these three are in the order of enum script_kind */
    THROTTLE_POST_SCRIPTS,
    THROTTLE_HOLD_SCRIPTS,
    THROTTLE_COUNT
};

enum dag_choice {
    CHOICE_AS_CONFIGURED,
    CHOICE_NO,
    CHOICE_YES
};

struct dag_number {
    bool is_given;
    int64_t value;
};

/* All that is given on a command line. A zeroed one is empty. It owns its lists, and borrows the rest. */
struct dag_options {
    struct strings files, appended;
    const char *config_file, *lock_file, *inserted_file, *batch_name, *batch_id, *access_point;
    const char *rescue_file, *save_file;
    int64_t rescue_number, priority;
    struct dag_number throttles[THROTTLE_COUNT], verbosity;
    enum dag_choice always_runs_post;
    bool is_manager, only_writes, updates_submit, recovers;

    /* These reach down to sub-DAGs. */
    struct dag_inheritance {
        struct strings imported_names, environment;
        const char *program, *notification, *log_directory;
        enum dag_choice auto_rescues, suppresses_notification;
        bool forces, uses_dag_dir, imports_environment, recurses;
    } deep;
};

void dag_options_free(struct dag_options *options);
DEFINE_CLEANUP(struct dag_options *, dag_options_free)

/* What an option can override. The engine reads other knobs from "config". */
struct dag_settings {
    struct config *config; /* the host's, with the DAG's own file on top */
    struct dag_files files;
    struct dag_preamble preamble;
    char *config_file;       /* the DAG's own, absolute; NULL if none */
    struct strings warnings; /* about that file, and of throttles that were lowered */

    /* Absolute paths. Rescue files are named by "rescue_stem" and ".rescueNNN". */
    char *primary, *rescue_stem, *nodes_log, *debug_log, *lock_file, *halt_file, *metrics_file;

    int64_t throttles[THROTTLE_COUNT]; /* 0 is no limit */
    int64_t ceilings[THROTTLE_COUNT];  /* the administrator's, which no later edit may pass; 0 is none */
    int64_t priority;
    int64_t verbosity;
    bool always_runs_post, suppresses_notification;

    bool forces, auto_rescues, recovers;
    int64_t rescue_number; /* 0 unless one was asked for */
    char *rescue_file;     /* or a save file; NULL unless one was asked for */
};

/* Reads the configuration and the DAG's preamble. Borrows the options. */
struct dag_settings *dag_settings_load(const struct dag_options *options, struct error *err);
void dag_settings_free(struct dag_settings *settings);
DEFINE_CLEANUP(struct dag_settings *, dag_settings_free)

/* What is wanted, within the administrator's ceiling. */
int64_t dag_throttle_allowed(const struct dag_settings *settings, enum dag_throttle throttle, int64_t wanted);

/* As the user named it, for showing. The caller owns the result. */
char *dag_debug_log_name(const struct dag_options *options);

/* The caller owns the result. */
char *dag_rescue_path(const struct dag_settings *settings, int64_t number);
/* 0 unless the file is one of this DAG's numbered ones. */
int64_t dag_rescue_number(const struct dag_settings *settings, const char *file);
/* DAGMAN_MAX_RESCUE_NUM, within its bounds. */
int64_t dag_rescue_limit(const struct dag_settings *settings);
/* The highest number in use up to that limit, or 0. */
int64_t dag_last_rescue(const struct dag_settings *settings);
/* Adds ".old" to the name of a file, if there is one. */
bool dag_set_aside(const char *path, struct error *err);
/* The same for the rescue files with higher numbers. */
bool dag_retire_rescues(const struct dag_settings *settings, int64_t after, struct error *err);

/* Checks the files of earlier runs, clears them if forced, and writes FILE.condor.sub. */
bool dag_prepare(const struct dag_options *options, const struct dag_settings *settings, struct error *err);

/* Writes FILE.condor.sub for a sub-DAG, which inherits the options that reach downward. The file is named
 * from the current directory, and "priority" is the node's effective one. */
bool dag_prepare_subdag(const struct dag_options *outer, const char *file, int64_t priority, bool is_retry,
                        struct error *err);
/* The options with which it does so. They borrow all that they hold, so they are not to be freed. */
struct dag_options dag_options_of_subdag(const struct dag_options *outer, char **file, int64_t priority);
