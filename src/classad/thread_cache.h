/* thread_cache.h: what the calls that take no evaluator keep between uses. Private to this folder. */
#pragma once

#include "classad/members.h"

enum {
    RECENT_EXPRS = 2048
};

/* A parser is kept for its buffers, so that a new expression costs one allocation. */
struct parser;
void parser_free(struct parser *parser);

struct thread_cache {
    struct parser *parser;
    struct ranking *rankings[ORDER_COUNT];
    struct evaluator *evaluator;
    struct expr *decoded[RECENT_EXPRS]; /* by the hash of their exact text */
};

/* Made at the first call on each thread, and freed when the thread ends. */
struct thread_cache *thread_cache(void) NEVER_NULL;
