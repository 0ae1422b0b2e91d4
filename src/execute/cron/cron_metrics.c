/* cron_metrics.c: a monitor's readings become the usage of the jobs in the slots that they select. */
#include <math.h>

#include "base/clock.h"
#include "execute/cron/cron_probe.h"
#include "execute/jobs/run.h"

static attr_id metric_attr(const char *before, const struct cron_metric *metric, const char *after)
{
    return attr_printf("%s%.*s%s", before, ATTR_LONGEST_NAME / 2, metric->name, after);
}

static void record(struct run *run, attr_id attr, double value)
{
    classad_set_real(run->metered, attr, value);
    classad_set_real(run->ad, attr, value);
}

/* The average is over the time that was measured, which begins a little after the job. */
static void meter(struct run *run, const struct cron_metric *metric, const struct classad *reading,
                  int64_t since)
{
    double value = classad_get_real(
        reading, metric_attr("Uptime", metric, metric->is_peak ? "PeakUsage" : "Seconds"), NAN);
    if (!(value >= 0 && isfinite(value)))
        return;
    run->metered = run->metered ?: classad_new(NULL);
    attr_id usage = metric_attr("", metric, "Usage");
    if (metric->is_peak) {
        record(run, usage, fmax(value, classad_get_real(run->metered, usage, 0)));
        return;
    }
    attr_id total = metric_attr("", metric, "Seconds"), first = metric_attr("", metric, "Since");
    double seconds = classad_get_real(run->metered, total, 0) + value;
    since = MIN(since, classad_get_int(run->metered, first, since));
    classad_set_real(run->metered, total, seconds);
    classad_set_int(run->metered, first, since);
    double average = seconds * 1000 / (double)MAX(clock_steady_ms() - since, 1);
    record(run, usage, average);
    record(run, metric_attr("", metric, "AverageUsage"), average);
}

/* A reading that began before the job did holds some of another's use. */
static void meter_slot(const struct probe *probe, const struct classad *reading, int64_t since,
                       const struct slot *slot)
{
    struct run *run = slot->claim ? slot->claim->run : NULL;
    if (run && run->phase == RUN_EXECUTING && run->began_at <= since && probe_selects(probe, reading, slot))
        VEC_FOREACH (metric, &probe->spec.metrics)
            meter(run, metric, reading, since);
}

void probe_meter(const struct probe *probe, const struct classad *reading, int64_t since)
{
    VEC_FOREACH (slot, &probe->cron->execute->slots) {
        meter_slot(probe, reading, since, *slot);
        CHILDREN_FOREACH (child, *slot)
            meter_slot(probe, reading, since, child);
    }
}
