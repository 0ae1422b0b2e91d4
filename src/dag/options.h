/* options.h: the command lines of condor_submit_dag and condor_dagman, and what they and the configuration
 * come to. */
#pragma once

#include "config/config.h"
#include "dag/parse.h"

/* All that is given on a command line. */
struct dag_options;

/* Of condor_dagman, as condor_submit_dag or any version of HTCondor writes it. Borrows argv. */
struct dag_options *dag_options_of_manager(int argc, char **argv, struct error *err);
void dag_options_free(struct dag_options *options);
DEFINE_CLEANUP(struct dag_options *, dag_options_free)

enum dag_throttle {
    THROTTLE_NODES,
    THROTTLE_IDLE_JOBS,
    THROTTLE_PRE_SCRIPTS, /* these three are in the order of enum script_kind */
    THROTTLE_POST_SCRIPTS,
    THROTTLE_HOLD_SCRIPTS,
    THROTTLE_COUNT
};

/* What an option can override. The engine reads other knobs from "config". */
struct dag_settings {
    struct config *config; /* the host's, with the DAG's own file on top */
    struct dag_files files;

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

/* Writes FILE.condor.sub for a sub-DAG, which inherits the options that reach downward. The file is named
 * from the current directory, and "priority" is the node's effective one. */
bool dag_prepare_subdag(const struct dag_options *outer, const char *file, int64_t priority, bool is_retry,
                        struct error *err);
