#include "manager/match/shares.h"

static bool is_more_deserving(const void *left, const void *right)
{
    const struct submitter *a = left, *b = right;
    return a->cores != b->cores ? a->cores < b->cores : a->served_at < b->served_at;
}

static bool is_more_urgent(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->priority != b->priority ? a->priority > b->priority
                                      : job_id_key(a->first) < job_id_key(b->first);
}

static bool is_less_urgent(const void *left, const void *right)
{
    return is_more_urgent(right, left);
}

struct shares shares_empty(void)
{
    return (struct shares){.line = HEAP_OF(struct submitter, heap_place, is_more_deserving)};
}

void shares_release(struct shares *shares)
{
    strmap_release(&shares->submitters);
    heap_release(&shares->line);
}

struct submitter *shares_hold(struct shares *shares, const char *name)
{
    struct submitter *submitter = strmap_get(&shares->submitters, name);
    if (!submitter) {
        submitter = NEW(struct submitter);
        submitter->name = xstrdup(name);
        submitter->queued = HEAP_OF(struct place, queued_place, is_more_urgent);
        submitter->wanting = HEAP_OF(struct place, wanting_place, is_less_urgent);
        strmap_put(&shares->submitters, name, submitter);
    }
    submitter->references++;
    return submitter;
}

void shares_let_go(struct shares *shares, struct submitter *submitter)
{
    if (--submitter->references)
        return;
    strmap_remove(&shares->submitters, submitter->name);
    heap_release(&submitter->queued);
    heap_release(&submitter->wanting);
    free(submitter->name);
    free(submitter);
}

static void keep_in(struct heap *heap, void *item, bool belongs)
{
    if (belongs)
        heap_update(heap, item);
    else
        heap_remove(heap, item);
}

void shares_charge(struct shares *shares, struct submitter *submitter, int64_t cores)
{
    submitter->cores += cores;
    keep_in(&shares->line, submitter, heap_first(&submitter->queued));
}

void shares_serve(struct shares *shares, struct submitter *submitter, int64_t cores)
{
    submitter->served_at = ++shares->turns;
    shares_charge(shares, submitter, cores);
}

void shares_update(struct shares *shares, struct place *place, bool has_idle_jobs, bool is_queued)
{
    struct submitter *submitter = place->submitter;
    keep_in(&submitter->wanting, place, has_idle_jobs);
    keep_in(&submitter->queued, place, is_queued);
    keep_in(&shares->line, submitter, heap_first(&submitter->queued));
}

struct place *shares_next(const struct shares *shares)
{
    const struct submitter *submitter = heap_first(&shares->line);
    return submitter ? heap_first(&submitter->queued) : NULL;
}

bool shares_should_yield(const struct submitter *holder, const struct submitter *waiter, int64_t cores,
                         bool expecting)
{
    int64_t held = holder->cores + (expecting ? holder->incoming : 0);
    int64_t had = waiter->cores + (expecting ? waiter->incoming : 0);
    /* The holder must not be next in line for its own slot. A lead of one core would only change hands, which
     * is still better than leaving the waiter with nothing. */
    return held - cores >= had && (held - had >= 2 || had <= 0);
}

bool shares_anyone_should_yield(const struct shares *shares, const struct submitter *waiter, bool expecting)
{
    const struct submitter *holder;
    for (size_t at = 0; (holder = strmap_next(&shares->submitters, &at, NULL));)
        if (shares_should_yield(holder, waiter, 1, expecting))
            return true;
    return false;
}

bool shares_should_make_room(const struct submitter *holder, const struct submitter *waiter, int64_t cores,
                             int64_t wanted)
{
    int64_t had = waiter->cores + waiter->reserved;
    return had <= 0 || (holder->cores - cores >= had && holder->cores - had > wanted);
}

bool shares_are_level_or_behind(const struct submitter *waiter, const struct submitter *holder)
{
    return waiter->cores <= holder->cores + 1;
}

bool shares_is_more_urgent(const struct place *a, const struct place *b)
{
    return is_more_urgent(a, b);
}

bool shares_outranks_own_jobs(const struct place *place)
{
    const struct place *least = heap_first(&place->submitter->wanting);
    return least && least->priority < place->priority;
}
