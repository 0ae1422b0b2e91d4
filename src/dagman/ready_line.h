/* ready_line.h: the nodes that wait to be submitted, by priority and within their categories' limits. */
#pragma once

#include "dag/dag.h"

struct ready_line;

struct ready_line *ready_line_new(const struct dag *dag);
void ready_line_free(struct ready_line *line);

/* Among those of its priority, it goes first or last. */
void ready_line_add(struct ready_line *line, uint32_t node, bool goes_first);
/* For one that has been taken: it has its old place again from this time on. */
void ready_line_put_back(struct ready_line *line, uint32_t node, int64_t due);
/* Counts a failure to submit it, and returns how many there have been since it was added. */
int64_t ready_line_count_failure(struct ready_line *line, uint32_t node);
/* Returns false if none may go now. */
bool ready_line_take(struct ready_line *line, int64_t now, uint32_t *node);
void ready_line_clear(struct ready_line *line);

/* A node has entered the queue, or left it: "change" is 1 or -1. */
void ready_line_count_queued(struct ready_line *line, uint32_t node, int change);

/* When ready_line_take may next succeed, if no node leaves the queue: INT64_MAX is never. */
int64_t ready_line_due(const struct ready_line *line);
