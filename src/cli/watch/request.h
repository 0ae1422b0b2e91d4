/* request.h: the command line of condor_watch_q. */
#pragma once

#include "cli/watch/screen.h"

enum quantifier {
    QUANTIFIER_ALL,
    QUANTIFIER_ANY,
    QUANTIFIER_NONE,
};

struct exit_condition {
    enum quantifier quantifier;
    unsigned states; /* 1 << enum watched_state */
    int status;
    const char *words[2];
};

struct watch_request {
    struct tracker tracker; /* its filters are set */
    struct screen_style style;
    struct buffer constraint; /* of the jobs whose logs are wanted */
    struct strings files;
    const char *pool, *name;
    VEC(struct exit_condition) exits;
    int interval_ms;
    bool shows_time, redraws, reads_keys;
};

/* Fills a zeroed request. */
bool watch_request_parse(struct watch_request *request, int argc, char **argv, struct error *err);
void watch_request_release(struct watch_request *request);
