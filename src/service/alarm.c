#include "service/alarm.h"

#include <event2/event.h>

#include "base/clock.h"
#include "base/memory.h"

struct alarm {
    struct event *event;
    void (*ring)(void *context);
    void *context;
    int64_t due; /* INT64_MAX when it is not set */
};

static void on_event(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct alarm *alarm = context;
    alarm->due = INT64_MAX;
    alarm->ring(alarm->context);
}

struct alarm *alarm_new(struct event_base *loop, void (*ring)(void *context), void *context)
{
    struct alarm *alarm = NEW(struct alarm);
    *alarm = (struct alarm){evtimer_new(loop, on_event, alarm), ring, context, INT64_MAX};
    if (!alarm->event)
        abort();
    return alarm;
}

void alarm_free(struct alarm *alarm)
{
    if (alarm)
        event_free(alarm->event);
    free(alarm);
}

void alarm_soon(struct alarm *alarm)
{
    alarm->due = INT64_MIN;
    event_active(alarm->event, EV_TIMEOUT, 0);
}

void alarm_within(struct alarm *alarm, int64_t ms)
{
    int64_t due = clock_steady_ms() + ms;
    if (due >= alarm->due)
        return;
    alarm->due = due;
    struct timeval delay = timeval_of_ms(ms);
    (void)evtimer_add(alarm->event, &delay);
}

void alarm_cancel(struct alarm *alarm)
{
    alarm->due = INT64_MAX;
    (void)event_del(alarm->event);
}
