/* evaluator.h: the state of an evaluation, and what functions need of it. Private to this folder.
 *
 * Every loop and allocation spends from one budget. Once that is gone everything unwinds at once, and the
 * result is an error whatever was computed, so callers need not tell a spent budget from any other error.
 */
#pragma once

#include "base/vec.h"
#include "classad/definition.h"

enum {
    WORK_BUDGET = 4 * 1000 * 1000,
    BYTES_PER_STEP = 16,
    DEEPEST_EVALUATION = 2000,
};

/* A definition that is being evaluated. One that needs itself gets undefined. */
struct activation {
    const struct definition *definition;
    const struct classad *ad;
    const struct activation *caller;
};

struct evaluator {
    int64_t budget;
    int depth;
    bool was_volatile;
    bool holds_memory; /* from the last evaluation */
    const struct activation *active;
    struct scope my, target;

    struct arena_block *arena;
    VEC(struct expr *) exprs;
    VEC(struct classad *) ads;
    /* For building one string. Nothing may be evaluated while it is in use. */
    struct buffer scratch;
    struct regex_cache *regexes;
};

static inline bool evaluator_spend(struct evaluator *evaluator, size_t steps)
{
    evaluator->budget -= (int64_t)steps;
    return evaluator->budget >= 0;
}

static inline bool evaluator_spend_on_text(struct evaluator *evaluator, const char *text)
{
    return evaluator_spend(evaluator, strlen(text) / BYTES_PER_STEP);
}

/* Pair a success with "evaluator->depth--". */
static inline bool evaluator_descend(struct evaluator *evaluator, size_t steps)
{
    if (evaluator->depth == DEEPEST_EVALUATION)
        evaluator->budget = -1;
    if (!evaluator_spend(evaluator, steps))
        return false;
    evaluator->depth++;
    return true;
}

/* All of these last until the next evaluation. */
void *evaluator_allocate(struct evaluator *evaluator, size_t size) NEVER_NULL;
struct value evaluator_string(struct evaluator *evaluator, struct bytes text);
struct value evaluator_list(struct evaluator *evaluator, const struct node *items, size_t count,
                            const struct scope *scope);
struct value evaluator_nest(struct evaluator *evaluator, const struct classad *ad, const struct scope *outer);
void evaluator_take_expr(struct evaluator *evaluator, struct expr *expr);
struct classad *evaluator_new_ad(struct evaluator *evaluator);
void evaluator_release_memory(struct evaluator *evaluator);

/* The scratch buffer, emptied, and then its contents as a value. */
struct buffer *evaluator_begin_string(struct evaluator *evaluator);
struct value evaluator_end_string(struct evaluator *evaluator);

int64_t evaluator_now(struct evaluator *evaluator);

struct value evaluate(struct evaluator *evaluator, const struct node *node, const struct scope *scope);
/* "parts" are pairs of a condition and a result, and a last result. */
struct value evaluate_choice(struct evaluator *evaluator, const struct node *parts, size_t count,
                             const struct scope *scope);

static inline struct value evaluate_item(struct evaluator *evaluator, const struct value_list *list,
                                         size_t index)
{
    return evaluator_spend(evaluator, 1) ? evaluate(evaluator, &list->items[index], list->scope)
                                         : ERROR_VALUE;
}

/* What a reference stands for, without evaluating it. */
struct binding {
    const struct definition *definition; /* or NULL */
    const struct scope *scope;
};

/* Seeks the name in the scope and those around it. */
struct binding scope_bind(const struct scope *scope, attr_id attr);
struct binding reference_bind(const struct node *reference, const struct scope *scope);
