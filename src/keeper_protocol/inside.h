/* inside.h: kuntur-inside, which a keeper runs as part of a job: how it is called, and what it leaves behind.
 */
#pragma once

#include "base/text.h"

#define INSIDE_PROGRAM "kuntur-inside"

/* Its first argument. */
#define INSIDE_SHELL "shell"     /* STREAM PID: serves condor_ssh_to_job */
#define INSIDE_ENTER "enter"     /* the same, within the job's container */
#define INSIDE_WAIT "wait"       /* is an interactive job */
#define INSIDE_CONTAIN "contain" /* PLAN... PROGRAM ARGUMENT...: runs the job in a container */
#define INSIDE_PROBE "probe"     /* PLAN... DIRECTORY: prints the runtime's version, and then what works */

/* The keeper's HOME, which is the runtime's and not the contained job's. */
#define ACCOUNT_HOME_VARIABLE "_KUNTUR_ACCOUNT_HOME"
/* What a probe prints, a line each, of the ways in which the runtime works. */
#define WORKS_WITH_OWN_PIDS "own-pids"
#define WORKS_WITH_NO_CGROUP "no-cgroup"
#define WORKS_WITH_SIF "sif"
#define WORKS_WITH_UNPACKED_SIF "unpacked-sif"
/* Has the job in a container killed, and leaves its runtime to clear up. */
#define CONTAINER_KILL_SIGNAL SIGRTMAX

/* An item that is a flag is set by any value. */
enum plan_item {
    PLAN_RUNTIME,   /* its path */
    PLAN_IS_DOCKER, /* or Podman, rather than Apptainer */
    PLAN_OPTION,    /* the site's, for the runtime; repeated */
    PLAN_VARIABLE,  /* the site's, for the runtime; repeated */
    PLAN_PASSED,    /* the name of one of the job's variables that the runtime gets too; repeated */
    PLAN_GPUS,
    PLAN_OWN_PIDS,
    PLAN_NO_CGROUP, /* Podman is told to make none, which not all its runtimes allow */
    PLAN_UNPACKS,   /* a SIF file, since it cannot be mounted here */
    PLAN_MEMORY_KB,
    PLAN_CORES,
    PLAN_NETWORK,
    PLAN_FIRST_OF_JOB, /* if a container runs without the rest, the machine is not at fault */
    PLAN_IMAGE = PLAN_FIRST_OF_JOB,
    PLAN_TARGET, /* where the sandbox appears */
    PLAN_BIND,   /* repeated */
    PLAN_PULL,
    PLAN_SKIPS_ENTRYPOINT,
    PLAN_BRINGS_PROGRAM, /* it is a file of the host's */
    PLAN_IS_INTERACTIVE,
    PLAN_ITEM_COUNT
};

/* Zeroed is empty. */
struct container_plan {
    struct strings items[PLAN_ITEM_COUNT];
};

void plan_release(struct container_plan *plan);
#define AUTO_PLAN __attribute__((cleanup(plan_release)))

/* An empty value is left out. */
void plan_add(struct container_plan *plan, enum plan_item item, const char *value);
void plan_flag(struct container_plan *plan, enum plan_item item, bool is_set);
/* The last value, or NULL. */
const char *plan_get(const struct container_plan *plan, enum plan_item item);
/* Appends it as arguments. */
void plan_print(const struct container_plan *plan, struct strings *arguments);
/* Returns the arguments that follow it, or NULL if there is no plan. They end with NULL. */
char **plan_parse(char **arguments, struct container_plan *plan);

/* How a job in a container ended, which no runtime's exit status tells. */
struct verdict {
    int64_t outcome; /* enum attempt_outcome */
    int64_t wait_status;
    int64_t hold_code;
    int64_t user_cpu_us, system_cpu_us, resident_kb;
    struct error why;
};

void verdict_write(const char *sandbox, const struct verdict *verdict);
/* Also removes it. */
bool verdict_take(const char *sandbox, struct verdict *verdict);
