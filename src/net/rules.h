/* rules.h: the ALLOW_* and DENY_* lists of one daemon. Nothing here looks a name up. */
#pragma once

#include "net/role.h"

struct rules;

/* Refuses a configuration that takes a host's name, or a claimed one, for proof. */
struct rules *rules_new(const struct config *config, enum role role, struct error *err);
void rules_free(struct rules *rules);
DEFINE_CLEANUP(struct rules *, rules_free)

/* The patterns that only a host's name can match, as opposed to its address. */
const struct strings *rules_host_names(const struct rules *rules);

struct applicant {
    const char *user, *domain;
    bool holds_key;              /* and so also answers to "condor" */
    const struct strings *hosts; /* its addresses and names */
};

/* The permissions that the lists give it. */
unsigned rules_grant(const struct rules *rules, const struct applicant *applicant);
