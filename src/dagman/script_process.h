/* script_process.h: one run of a script, and what it writes. Paths are from the current directory. */
#pragma once

#include <sys/types.h>

#include "dag/dag.h"

struct script_process;

struct script_process *script_process_start(const struct dag_script *script, const struct strings *words,
                                            struct error *err);
void script_process_free(struct script_process *process);

pid_t script_process_id(const struct script_process *process);
/* With all that it has started. Somebody else reaps it. */
void script_process_kill(const struct script_process *process);

/* These two are for after its end. The first appends to its DEBUG file. */
bool script_process_keep_output(const struct script_process *process, const char *node, enum script_kind kind,
                                int32_t value, struct error *err);
/* The end of its standard error. The caller owns the result. */
char *script_process_last_words(const struct script_process *process) NEVER_NULL;
