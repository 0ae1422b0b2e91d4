/* runtime.h: the command lines of Apptainer, Podman and Docker.
 *
 * Of a user's text only the image, the paths to mount and a network's name are on them, each in a form that
 * cannot be taken for an option. The runtime gets none of the job's environment but what the plan names.
 */
#pragma once

#include <sys/types.h>

#include "keeper_protocol/inside.h"

#define CONTAINER_LABEL "kuntur-job"

struct runtime {
    const struct container_plan *plan;
    const char *sandbox;
    bool is_podman;
    struct strings environment; /* ends with NULL */
    struct strings mounts;      /* as options */
    int output;                 /* a file that holds what its last command printed */
    char *version;              /* of Docker or Podman, or after runtime_ask_version */
};

/* Borrows both. It is to be released even if this fails. */
bool runtime_open(struct runtime *runtime, const struct container_plan *plan, const char *sandbox,
                  struct error *err);
void runtime_release(struct runtime *runtime);
#define AUTO_RUNTIME __attribute__((cleanup(runtime_release)))

bool runtime_ask_version(struct runtime *runtime, struct error *err);
/* Runs it to its end with these arguments, which end with NULL. */
bool runtime_run(struct runtime *runtime, const char *const *arguments, struct error *err);
/* Whether a command succeeds. "pid" is 0 if it could not be started. */
bool runtime_await(const struct runtime *runtime, pid_t pid, struct error *err);
/* Says how a command failed, with the last that it printed. */
void runtime_explain(const struct runtime *runtime, int wait_status, struct error *err);

void runtime_mount(struct runtime *runtime, const char *source, const char *destination, bool is_writable);

/* Fetches the plan's image if need be, and appends the words that it puts before the job's: its entry point,
 * and its default command if the job has neither program nor arguments. */
bool runtime_prepare_image(struct runtime *runtime, bool has_program, bool has_arguments,
                           struct strings *command, struct error *err);

/* Starts a container of the launcher, with these two arguments. The second may be NULL. */
pid_t runtime_start(struct runtime *runtime, const char *image, const char *mode, const char *argument,
                    struct error *err);
