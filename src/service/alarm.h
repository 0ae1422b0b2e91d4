/* alarm.h: a function that the event loop runs later. However often it is set, it rings once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct alarm;
struct event_base;

struct alarm *alarm_new(struct event_base *loop, void (*ring)(void *context), void *context);
/* Safe while it rings. */
void alarm_free(struct alarm *alarm);

/* At the end of this turn of the loop. */
void alarm_soon(struct alarm *alarm);
/* Leaves it alone if it is already set to ring sooner. With 0, the loop first looks for input. */
void alarm_within(struct alarm *alarm, int64_t ms);
void alarm_cancel(struct alarm *alarm);
