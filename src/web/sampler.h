/* sampler.h: watches the pool, as the account that the server runs as, and remembers what no daemon does. One
 * thread at a time samples; any may read. */
#pragma once

#include "classad/classad.h"
#include "config/config.h"
#include "web/json.h"

struct sampler;

/* Begins with what history and the queue tell of the past. Blocks. */
struct sampler *sampler_new(const struct config *config, struct error *err);
void sampler_free(struct sampler *sampler);

/* Appends an event for what has changed. Blocks. */
bool sampler_look(struct sampler *sampler, struct buffer *events, struct error *err);

/* Of the jobs that have left the queue since the sampler began. */
struct endings {
    double completed, failed, removed;
    double started, wait_seconds;
};

struct endings sampler_endings(struct sampler *sampler);
void sampler_describe_series(struct sampler *sampler, size_t range, json_t *object);
void sampler_describe_usage(struct sampler *sampler, const struct classad *job, json_t *object);

/* A server-sent event. The subject, which may be NULL, is the member that is named as the type. */
void event_print(const char *type, json_t *subject, struct buffer *out);
