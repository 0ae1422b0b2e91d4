/* job_site.h: what the configuration says of every job, worked out once. */
#pragma once

#include "execute/jobs/limits.h"

struct job_site {
    struct strings environment;      /* STARTER_JOB_ENVIRONMENT */
    struct strings thread_variables; /* names */
    struct item_variables *item_variables;
    struct account_rules *accounts;
    struct attr_set published;       /* the attributes of a job that its slot's ad shows */
    struct buffer sandbox_variables; /* as a job_order has them; the last is only for a job that runs there */
    size_t size_without_last;
    char *socket_path, *inside_program;
    enum memory_policy memory_policy;
};

struct job_site *job_site_new(const struct execute *execute, struct error *err);
void job_site_free(struct job_site *site);
