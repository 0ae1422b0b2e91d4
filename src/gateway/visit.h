/* visit.h: one connection from its handshake to its end, on the calling thread. */
#pragma once

#include "config/config.h"

struct visit_terms {
    const struct config *config;
    const char *address; /* the caller's */
    /* Whether there is room for a call of this identity, which is allowed to make it. The call takes that
     * room only once it is proved to be the identity's. */
    bool (*admit)(const char *user, bool is_proved, void *context, struct error *err);
    void *context;
};

/* Takes the descriptor. */
void visit_serve(int fd, const struct visit_terms *terms);
