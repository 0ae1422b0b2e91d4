/* engine.h: what pilots need of another batch system. Each engine is one file. */
#pragma once

#include "base/text.h"

struct allocation {
    int64_t cpus, memory_mb, seconds;
};

struct engine_job {
    const char *id, *name;
    bool is_waiting;
};

typedef void engine_job_visitor(const struct engine_job *job, void *context);

struct engine {
    const char *name;
    /* The script holds a secret. What it prints goes to NAME.out. "options" are the user's own. */
    bool (*submit)(const char *name, const struct allocation *size, const struct strings *options,
                   const char *script, struct error *err);
    /* Visits this user's jobs that have not ended. */
    bool (*list)(engine_job_visitor *visit, void *context, struct error *err);
    /* Spares a job that has started meanwhile. */
    bool (*withdraw)(const char *id, struct error *err);
    /* Inside a job: replaces what was asked for with what was given, as far as the engine tells. */
    void (*measure)(struct allocation *size);
};

extern const struct engine engine_slurm;

/* Runs one of an engine's commands to its end, and appends what it prints. It shares our standard error. */
bool engine_call(const struct strings *words, const char *input, struct buffer *output, struct error *err);
