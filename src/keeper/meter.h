/* meter.h: when a running job's usage is measured, and when the daemon hears of it. */
#pragma once

#include "keeper/sandbox.h"
#include "keeper/tracker.h"

/* Times are on the steady clock. */
struct meter {
    int64_t sample_at, measure_at, report_at;
    int64_t walking_since; /* 0 unless the sandbox is being measured */
    int64_t rest_until;    /* after a long walk, unless the disk changes */
    int64_t disk_used_kb;  /* when that walk began */
    bool is_hurried;
    struct usage reported;
};

void meter_begin(struct meter *meter, int64_t now);
/* Measures the sandbox now, and reports any change as soon as that is done. */
void meter_hurry(struct meter *meter);
int64_t meter_due_at(const struct meter *meter);

/* Does what is due, which is never more than one step through the sandbox. */
enum memory_end meter_advance(struct meter *meter, struct tracker *tracker, struct sandbox *sandbox,
                              struct usage *usage);
/* Whether the usage is worth a status now. */
bool meter_take_news(struct meter *meter, const struct usage *usage, int64_t now);

/* What an incomplete measurement has found can only raise the figures. */
void meter_note_extent(struct usage *usage, struct extent found, bool is_complete);
