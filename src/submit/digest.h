/* digest.h: the jobs of a cluster that HTCondor's clients leave to the access point to make.
 *
 * Such a client sends the first job's ad, and a digest: the description, less most commands that are the same
 * for every job. The digest is a stranger's text, so it is read sealed; see submit_options.
 */
#pragma once

#include "submit/submit.h"

struct digest {
    struct bytes text, items;
    struct classad *cluster; /* as the client built it; it gains what the client leaves to each job */
};

/* The sink gets "cluster", and then how each job differs from it, in an ad that has no parent. */
bool digest_expand(const struct config *config, const struct digest *digest, const struct submit_sink *sink,
                   struct error *err);
