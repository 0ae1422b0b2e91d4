/* scripts.h: runs nodes' scripts within the throttles, and again later if they ask for it. */
#pragma once

#include "dag/dag.h"

struct engine;
struct scripts;

struct scripts *scripts_new(struct engine *engine);
void scripts_free(struct scripts *scripts);

void scripts_add(struct scripts *scripts, uint32_t node, enum script_kind kind);
/* Starts those that may start. */
void scripts_start(struct scripts *scripts, int64_t now);
/* After SIGCHLD. Both this and starting may call flow_script_ended. */
void scripts_reap(struct scripts *scripts);
/* Kills those that run, and forgets all. */
void scripts_drop_all(struct scripts *scripts);

int64_t scripts_running(const struct scripts *scripts, enum script_kind kind);
/* With those that wait. */
int64_t scripts_count(const struct scripts *scripts, enum script_kind kind);
/* When scripts_start will next have something to do, if no script ends: INT64_MAX is never. */
int64_t scripts_due(const struct scripts *scripts);
