/* series.h: the pool's last week, in a fixed number of steps at each of a few scales. It reads no clock. */
#pragma once

#include "web/json.h"

struct series;

/* As the API names them, and then NULL. */
extern const char *const series_ranges[];

enum {
    SERIES_SECONDS = 7 * 24 * 3600
};

enum measure {
    MEASURE_COMPLETED,
    MEASURE_FAILED,
    MEASURE_WAITS,
    MEASURE_WAIT_SECONDS,
    MEASURE_RUNNING, /* this and the rest are levels */
    MEASURE_IDLE,
    MEASURE_HELD,
    MEASURE_COUNT
};

/* Times are seconds since 1970. What lies outside the week that ends now is ignored. */
struct series *series_new(double now);
void series_free(struct series *series);
void series_advance(struct series *series, double now);

/* So many jobs, from one time to another. */
struct stretch {
    double from, to, jobs;
};

void series_count(struct series *series, enum measure measure, double time, double amount);
void series_add(struct series *series, enum measure level, struct stretch stretch);
void series_add_running_of(struct series *series, const char *user, struct stretch stretch);

/* Fills an object with a Series. */
void series_describe(const struct series *series, size_t range, json_t *object);
