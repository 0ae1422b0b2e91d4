#include "execute/machine/load.h"

#include <math.h>

#include "base/clock.h"
#include "execute/advert.h"
#include "execute/claims.h"

static const double averaging_ms = 60000, smallest_change = 0.05;

static double average(struct job_load *load, double elapsed_ms)
{
    double kept = exp(-elapsed_ms / averaging_ms);
    load->cores = kept * load->cores + (1 - kept) * (double)load->new_cpu_us / 1000 / elapsed_ms;
    load->new_cpu_us = 0;
    return load->cores;
}

static bool publish(struct classad *ad, attr_id attr, double load)
{
    load = round(load * 100) / 100;
    double old = classad_overrides(ad, attr) ? classad_get_real(ad, attr, -1) : -1;
    if (fabs(load - old) < smallest_change && (load != 0 || old == 0))
        return false;
    classad_set_real(ad, attr, load);
    return true;
}

static void publish_slot(struct slot *slot, double outside, double elapsed_ms)
{
    double own = slot->claim ? average(&slot->claim->load, elapsed_ms) : 0;
    bool has_changed = publish(slot->ad, ATTR("CondorLoadAvg"), own);
    if (publish(slot->ad, ATTR("LoadAvg"), own + outside) || has_changed)
        advert_at_leisure(slot);
}

/* Outside load falls on one slot after another, as far as each has cores, so that an owner who uses one core
 * closes one slot. */
bool load_publish(struct execute *execute, double total)
{
    int64_t now = clock_steady_ms();
    double elapsed_ms = (double)MAX(now - execute->load_averaged_at, 1);
    execute->load_averaged_at = now;
    double jobs = MIN(average(&execute->load, elapsed_ms), total);
    bool has_changed = publish(execute->ad, ATTR("TotalLoadAvg"), total);
    has_changed |= publish(execute->ad, ATTR("TotalCondorLoadAvg"), jobs);

    double outside =
        MAX(classad_get_real(execute->slots.items[0]->ad, ATTR("TotalLoadAvg"), total) - jobs, 0);
    for (size_t i = execute->slots.count; i--;) {
        struct slot *slot = execute->slots.items[i];
        double part = i ? MIN(outside, (double)slot->capacity[RESOURCE_CPUS]) : outside;
        outside -= part;
        publish_slot(slot, part, elapsed_ms);
        CHILDREN_FOREACH (child, slot)
            publish_slot(child, 0, elapsed_ms);
    }
    return has_changed;
}
