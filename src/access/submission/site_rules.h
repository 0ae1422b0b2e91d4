/* site_rules.h: a site's job transforms and submit requirements, as configured. */
#pragma once

#include "config/config.h"
#include "transform/transform.h"

struct submit_requirement {
    char *name;
    struct expr *condition, *reason; /* the reason may be NULL */
    bool only_warns;
};

/* Counted, so that a submission keeps the rules with which it began. */
struct site_rules {
    size_t references;
    VEC(struct transform *) transforms;
    VEC(struct submit_requirement) requirements;
    bool read_count; /* one of them names TotalSubmitProcs */
};

struct site_rules *site_rules_new(const struct config *config, struct error *err);
struct site_rules *site_rules_ref(struct site_rules *rules);
void site_rules_unref(struct site_rules *rules);
