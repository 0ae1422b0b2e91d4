/* sink.h: what the fuzzers of the submit language share. */
#pragma once

#include "submit/submit.h"

static inline bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    *reservation = (struct submit_reservation){.cluster = 1, .owner = "ana", .max_jobs = 20};
    return true;
}

static inline bool take_cluster(void *context, struct classad *ad, struct error *err)
{
    return true;
}

static inline const struct config *shared_config(void)
{
    static struct config *config;
    if (!config)
        config = config_parse("SUBMIT", "FILESYSTEM_DOMAIN = here", &(struct error){0});
    return config;
}
