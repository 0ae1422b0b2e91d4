/* The memory of an evaluation: an arena that is emptied, and mostly kept, when the next one starts. */
#include "classad/evaluator.h"

#include "base/clock.h"
#include "classad/regex.h"

enum {
    FIRST_BLOCK = 4096,
    LARGEST_KEPT = 256 << 10,
};

struct arena_block {
    struct arena_block *earlier;
    size_t used, size;
    _Alignas(int64_t) char bytes[];
};

struct evaluator *evaluator_new(void)
{
    return NEW(struct evaluator);
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *earlier = block->earlier;
        free(block);
        block = earlier;
    }
}

void evaluator_release_memory(struct evaluator *evaluator)
{
    VEC_FOREACH (expr, &evaluator->exprs)
        expr_unref(*expr);
    VEC_FOREACH (ad, &evaluator->ads)
        classad_unref(*ad);
    evaluator->exprs.count = evaluator->ads.count = 0;
    if (evaluator->scratch.capacity > LARGEST_KEPT)
        buffer_release(&evaluator->scratch);
    if (evaluator->arena && evaluator->arena->size > LARGEST_KEPT)
        free_blocks(TAKE(evaluator->arena));
    if (evaluator->arena) {
        free_blocks(TAKE(evaluator->arena->earlier));
        evaluator->arena->used = 0;
    }
    evaluator->holds_memory = false;
}

void evaluator_free(struct evaluator *evaluator)
{
    if (!evaluator)
        return;
    evaluator_release_memory(evaluator);
    free_blocks(evaluator->arena);
    VEC_RELEASE(&evaluator->exprs);
    VEC_RELEASE(&evaluator->ads);
    buffer_release(&evaluator->scratch);
    regex_cache_free(evaluator->regexes);
    free(evaluator);
}

void *evaluator_allocate(struct evaluator *evaluator, size_t size)
{
    size = roundup(size, sizeof(int64_t));
    (void)evaluator_spend(evaluator, 1 + size / BYTES_PER_STEP);
    evaluator->holds_memory = true;
    struct arena_block *block = evaluator->arena;
    if (!block || block->size - block->used < size) {
        size_t block_size = MAX(size, block ? 2 * block->size : FIRST_BLOCK);
        block = xmalloc(sizeof *block + block_size);
        *block = (struct arena_block){.earlier = evaluator->arena, .size = block_size};
        evaluator->arena = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

struct value evaluator_string(struct evaluator *evaluator, struct bytes text)
{
    if (text.size > MOST_STRING_BYTES)
        evaluator->budget = -1;
    if (evaluator->budget < 0)
        return ERROR_VALUE;
    char *copy = evaluator_allocate(evaluator, text.size + 1);
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return string_value(copy);
}

struct value evaluator_list(struct evaluator *evaluator, const struct node *items, size_t count,
                            const struct scope *scope)
{
    struct value_list *list = evaluator_allocate(evaluator, sizeof *list);
    *list = (struct value_list){items, count, scope};
    return (struct value){.type = VALUE_LIST, .list = list};
}

struct value evaluator_nest(struct evaluator *evaluator, const struct classad *ad, const struct scope *outer)
{
    struct scope *scope = evaluator_allocate(evaluator, sizeof *scope);
    *scope = (struct scope){.ad = ad, .outer = outer, .target = outer ? outer->target : NULL};
    return ad_value(scope);
}

void evaluator_take_expr(struct evaluator *evaluator, struct expr *expr)
{
    VEC_PUSH(&evaluator->exprs, expr);
    evaluator->holds_memory = true;
}

struct classad *evaluator_new_ad(struct evaluator *evaluator)
{
    enum {
        STEPS_PER_AD = 32
    };
    (void)evaluator_spend(evaluator, STEPS_PER_AD);
    struct classad *ad = classad_new(NULL);
    VEC_PUSH(&evaluator->ads, ad);
    evaluator->holds_memory = true;
    return ad;
}

struct buffer *evaluator_begin_string(struct evaluator *evaluator)
{
    buffer_truncate(&evaluator->scratch, 0);
    evaluator->holds_memory = true;
    return &evaluator->scratch;
}

struct value evaluator_end_string(struct evaluator *evaluator)
{
    return evaluator_string(evaluator, buffer_bytes(&evaluator->scratch));
}

int64_t evaluator_now(struct evaluator *evaluator)
{
    evaluator->was_volatile = true;
    return clock_wall_seconds();
}

bool evaluator_was_volatile(const struct evaluator *evaluator)
{
    return evaluator->was_volatile;
}
