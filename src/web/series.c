#include "web/series.h"

#include <math.h>

#include "base/map.h"
#include "base/text.h"

enum {
    RANGE_COUNT = 5,
    MOST_STEPS = 180,
    MOST_USERS = 1000,
    USERS_SHOWN = 8,
};

const char *const series_ranges[] = {"15m", "1h", "6h", "24h", "7d", NULL};

static const struct scale {
    int64_t seconds, steps;
} scales[RANGE_COUNT] = {{5, 180}, {30, 120}, {120, 180}, {600, 144}, {3600, 168}};

/* A ring for each scale. Of a level, a step holds the seconds that all jobs together spent at it. */
struct track {
    double steps[RANGE_COUNT][MOST_STEPS];
};

struct series {
    double began, now;
    struct track measures[MEASURE_COUNT];
    struct strmap users;
    struct track crowd; /* the users for whom there is no room */
};

static int64_t step_at(double time, size_t range)
{
    return (int64_t)(time / (double)scales[range].seconds);
}

static int64_t first_step(const struct series *series, size_t range)
{
    return MAX(step_at(series->now, range) - scales[range].steps + 1, 0);
}

static double start_of(int64_t step, size_t range)
{
    return (double)(step * scales[range].seconds);
}

static size_t place_of(int64_t step, size_t range)
{
    return (size_t)(step % scales[range].steps);
}

static double sum_of(const struct track *track, size_t range)
{
    double sum = 0;
    for (size_t place = 0; place < MOST_STEPS; place++)
        sum += track->steps[range][place];
    return sum;
}

struct series *series_new(double now)
{
    struct series *series = NEW(struct series);
    series->began = series->now = now;
    return series;
}

void series_free(struct series *series)
{
    strmap_release_with_values(&series->users);
    free(series);
}

static void forget_absent_users(struct series *series)
{
    AUTO_STRINGS struct strings absent = {0};
    const char *name = NULL;
    const struct track *track = NULL;
    for (size_t at = 0; (track = strmap_next(&series->users, &at, &name));)
        if (sum_of(track, RANGE_COUNT - 1) <= 0)
            strings_add(&absent, name);
    VEC_FOREACH (user, &absent)
        free(strmap_remove(&series->users, *user));
}

static void clear_step(struct series *series, size_t range, size_t place)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        series->measures[i].steps[range][place] = 0;
    series->crowd.steps[range][place] = 0;
    struct track *track = NULL;
    for (size_t at = 0; (track = strmap_next(&series->users, &at, NULL));)
        track->steps[range][place] = 0;
}

void series_advance(struct series *series, double now)
{
    double before = series->now;
    series->now = fmax(now, before);
    for (size_t range = 0; range < RANGE_COUNT; range++)
        for (int64_t step = MAX(step_at(before, range) + 1, first_step(series, range));
             step <= step_at(series->now, range); step++)
            clear_step(series, range, place_of(step, range));
    if (step_at(before, RANGE_COUNT - 1) != step_at(series->now, RANGE_COUNT - 1))
        forget_absent_users(series);
}

void series_count(struct series *series, enum measure measure, double time, double amount)
{
    time = fmin(time, series->now);
    for (size_t range = 0; range < RANGE_COUNT; range++)
        if (time >= start_of(first_step(series, range), range))
            series->measures[measure].steps[range][place_of(step_at(time, range), range)] += amount;
}

static void spread(const struct series *series, struct track *track, struct stretch stretch)
{
    double to = fmin(stretch.to, series->now);
    for (size_t range = 0; range < RANGE_COUNT; range++) {
        for (double from = fmax(stretch.from, start_of(first_step(series, range), range)); from < to;) {
            int64_t step = step_at(from, range);
            double end = fmin(to, start_of(step + 1, range));
            track->steps[range][place_of(step, range)] += (end - from) * stretch.jobs;
            from = end;
        }
    }
}

void series_add(struct series *series, enum measure level, struct stretch stretch)
{
    spread(series, &series->measures[level], stretch);
}

void series_add_running_of(struct series *series, const char *user, struct stretch stretch)
{
    struct track *track = strmap_get(&series->users, user);
    if (!track && MAP_COUNT(&series->users) < MOST_USERS)
        strmap_put(&series->users, user, track = NEW(struct track));
    spread(series, track ?: &series->crowd, stretch);
}

/* The last step has only begun, so a level's mean is over as much of it as has passed. */
static void list_steps(const struct series *series, const struct track *track, size_t range, bool is_level,
                       json_t *array)
{
    for (int64_t step = first_step(series, range); step <= step_at(series->now, range); step++) {
        double seconds = fmin(series->now, start_of(step + 1, range)) - start_of(step, range);
        double sum = track->steps[range][place_of(step, range)];
        json_array_append_new(array, json_of_number(is_level && seconds > 0 ? sum / seconds : sum));
    }
}

struct share {
    const char *user;
    const struct track *track;
    double seconds;
};

static int busiest_first(const void *a, const void *b)
{
    const struct share *left = a, *right = b;
    return (left->seconds < right->seconds) - (left->seconds > right->seconds)
               ?: strcmp(left->user, right->user);
}

static void list_user(const struct series *series, struct share share, size_t range, json_t *users)
{
    json_t *user = append_object(users);
    json_object_set_new(user, "name", json_of_text(share.user));
    list_steps(series, share.track, range, true, put_array(user, "running"));
}

static void list_users(const struct series *series, size_t range, json_t *users)
{
    AUTO_FREE struct share *shares = xcalloc(MAP_COUNT(&series->users) + 1, sizeof *shares);
    size_t count = 0;
    for (size_t at = 0; (shares[count].track = strmap_next(&series->users, &at, &shares[count].user));) {
        shares[count].seconds = sum_of(shares[count].track, range);
        count += shares[count].seconds > 0;
    }
    qsort(shares, count, sizeof *shares, busiest_first);
    struct track others = series->crowd;
    for (size_t i = 0; i < count; i++) {
        if (i < USERS_SHOWN)
            list_user(series, shares[i], range, users);
        for (size_t place = 0; i >= USERS_SHOWN && place < MOST_STEPS; place++)
            others.steps[range][place] += shares[i].track->steps[range][place];
    }
    if (sum_of(&others, range) > 0)
        list_user(series, (struct share){.user = "(others)", .track = &others}, range, users);
}

void series_describe(const struct series *series, size_t range, json_t *object)
{
    static const char *const names[MEASURE_COUNT] = {[MEASURE_COMPLETED] = "completed",
                                                     [MEASURE_FAILED] = "failed",
                                                     [MEASURE_RUNNING] = "running",
                                                     [MEASURE_IDLE] = "idle",
                                                     [MEASURE_HELD] = "held"};
    put_int(object, "step", scales[range].seconds);
    put_int(object, "sampled_since", (int64_t)series->began);
    json_t *times = put_array(object, "times"), *waits = put_array(object, "wait_seconds");
    for (int64_t step = first_step(series, range); step <= step_at(series->now, range); step++) {
        double jobs = series->measures[MEASURE_WAITS].steps[range][place_of(step, range)];
        double seconds = series->measures[MEASURE_WAIT_SECONDS].steps[range][place_of(step, range)];
        json_array_append_new(times, json_of_number(start_of(step, range)));
        json_array_append_new(waits, json_of_number(jobs > 0 ? seconds / jobs : NAN));
    }
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        if (names[i])
            list_steps(series, &series->measures[i], range, i >= MEASURE_RUNNING,
                       put_array(object, names[i]));
    list_users(series, range, put_array(object, "users"));
}
