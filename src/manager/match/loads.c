#include "manager/match/loads.h"

#include <math.h>
#include <string.h>

enum {
    STEPS_PER_CORE = 20,
    HIGHEST_LOAD = 2000,
    /* The kernel's average falls by 8% at a time, so two samples of one high load can differ by more than 1.
     */
    BAND_DIVISOR = 8,
};

/* The loads that round to one value. In a large pool steps seldom come or go, so the bands stay put. */
struct load_step {
    int64_t height, counted;
    LIST_HEAD(, load) members;
};

void loads_release(struct loads *loads)
{
    VEC_FOREACH (step, &loads->steps)
        free(*step);
    VEC_RELEASE(&loads->steps);
}

static struct load_step *step_at(struct loads *loads, int64_t height)
{
    size_t low = 0;
    for (size_t high = loads->steps.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (loads->steps.items[middle]->height < height)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < loads->steps.count && loads->steps.items[low]->height == height)
        return loads->steps.items[low];

    struct load_step *step = NEW(struct load_step);
    step->height = height;
    step->counted = -1; /* until the bands are drawn, which then reports its members */
    VEC_PUSH(&loads->steps, step);
    struct load_step **place = &loads->steps.items[low];
    memmove(place + 1, place, (loads->steps.count - 1 - low) * sizeof *place);
    loads->has_changed = true;
    return *place = step;
}

void loads_put(struct loads *loads, struct load *load, double cores)
{
    int64_t height = cores > 0 ? llround(MIN(cores, HIGHEST_LOAD) * STEPS_PER_CORE) : 0;
    if (load->step && load->step->height == height)
        return;
    loads_remove(loads, load);
    load->step = step_at(loads, height);
    LIST_INSERT_HEAD(&load->step->members, load, link);
}

void loads_remove(struct loads *loads, struct load *load)
{
    const struct load_step *step = TAKE(load->step);
    if (!step)
        return;
    LIST_REMOVE(load, link);
    loads->has_changed = loads->has_changed || LIST_EMPTY(&step->members);
}

static void drop_empty_steps(struct loads *loads)
{
    size_t kept = 0;
    VEC_FOREACH (step, &loads->steps) {
        if (LIST_EMPTY(&(*step)->members))
            free(*step);
        else
            loads->steps.items[kept++] = *step;
    }
    loads->steps.count = kept;
}

static bool is_in_band(const struct load_step *first, const struct load_step *step)
{
    return step->height - first->height < MAX(STEPS_PER_CORE, first->height / BAND_DIVISOR);
}

void loads_settle(struct loads *loads, void (*on_change)(struct load *load))
{
    if (!loads->has_changed)
        return;
    loads->has_changed = false;
    drop_empty_steps(loads);
    if (!loads->steps.count)
        return;
    const struct load_step *first = loads->steps.items[0];
    bool is_one_band = is_in_band(first, loads->steps.items[loads->steps.count - 1]);
    VEC_FOREACH (step, &loads->steps) {
        if (!is_in_band(first, *step))
            first = *step;
        int64_t counted = is_one_band ? 0 : first->height / STEPS_PER_CORE;
        if (counted == (*step)->counted)
            continue;
        (*step)->counted = counted;
        for (struct load *load = LIST_FIRST(&(*step)->members); load; load = LIST_NEXT(load, link))
            on_change(load);
    }
}

int64_t load_counted(const struct load *load)
{
    return load->step ? MAX(load->step->counted, 0) : 0;
}
