/* queue.h: the queue statement, and the items that it names. */
#pragma once

#include "config/source.h"

enum {
    QUEUE_MAX_VARIABLES = 1000
};

/* A zeroed one is empty. */
struct queue_statement {
    const struct bytes *sealed_items; /* as in submit_options; set it before parsing */

    int64_t count;            /* of jobs for each item */
    struct strings variables; /* none for a plain count, which has one empty item */
    VEC(char *) items;        /* they point into the fields below, or into the statement's source */
    size_t first, end, step;  /* the slice of the items that is queued */

    char *arguments;
    struct source list;
    struct strings matches;
};

/* "arguments" is what follows the word "queue", expanded. A list in parentheses is read on from "source". */
bool queue_parse(struct queue_statement *queue, const char *arguments, struct source *source,
                 struct error *err);
void queue_release(struct queue_statement *queue);
#define AUTO_QUEUE __attribute__((cleanup(queue_release)))

static inline size_t queue_selected_items(const struct queue_statement *queue)
{
    return queue->first < queue->end ? (queue->end - queue->first - 1) / queue->step + 1 : 0;
}

/* Takes the next value off an item, in place. The last takes all that is left. */
const char *queue_take_value(char **item, bool is_last, bool unit_separated);
