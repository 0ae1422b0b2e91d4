#include "keeper/meter.h"

#include "base/clock.h"

enum {
    SAMPLE_MS = 1000,
    /* However large the job, sampling takes no more than about one part in this many of the time. */
    SAMPLE_REST_FACTOR = 20,
    /* The same for its sandbox while the file system's used space stands still. Otherwise it is half. */
    QUIET_REST_FACTOR = 30,
    LEAST_DISK_CHANGE_KB = 1024,
    DISK_CHANGE_DIVISOR = 100,
    /* Changes of less than this share wait for the regular report. */
    NOTABLE_DIVISOR = 8,
    REPORT_MS = 2500
};

void meter_begin(struct meter *meter, int64_t now)
{
    *meter = (struct meter){.sample_at = now + SAMPLE_MS};
}

void meter_hurry(struct meter *meter)
{
    meter->sample_at = meter->measure_at = meter->rest_until = 0;
    meter->is_hurried = true;
}

int64_t meter_due_at(const struct meter *meter)
{
    return meter->walking_since ? 0 : meter->sample_at;
}

void meter_note_extent(struct usage *usage, struct extent found, bool is_complete)
{
    usage->disk_now_kb = is_complete ? found.kb : MAX(usage->disk_now_kb, found.kb);
    usage->file_count = is_complete ? found.entries : MAX(usage->file_count, found.entries);
    usage->disk_kb = MAX(usage->disk_kb, found.kb);
}

static void consider_walking(struct meter *meter, const struct sandbox *sandbox, const struct usage *usage,
                             int64_t now)
{
    if (meter->walking_since || now < meter->measure_at)
        return;
    int64_t used_kb = sandbox_disk_used_kb(sandbox);
    if (now >= meter->rest_until || llabs(used_kb - meter->disk_used_kb) >
                                        MAX(usage->disk_now_kb / DISK_CHANGE_DIVISOR, LEAST_DISK_CHANGE_KB)) {
        meter->walking_since = now;
        meter->disk_used_kb = used_kb;
    }
}

static void walk(struct meter *meter, struct sandbox *sandbox, struct usage *usage)
{
    struct extent found;
    bool is_complete = sandbox_measure_step(sandbox, &found);
    meter_note_extent(usage, found, is_complete);
    if (!is_complete)
        return;
    int64_t now = clock_steady_ms(), took = now - meter->walking_since;
    meter->walking_since = 0;
    if (meter->is_hurried)
        meter->report_at = 0;
    meter->is_hurried = false;
    meter->measure_at = now + took;
    meter->rest_until = now + QUIET_REST_FACTOR * took;
}

enum memory_end meter_advance(struct meter *meter, struct tracker *tracker, struct sandbox *sandbox,
                              struct usage *usage)
{
    int64_t now = clock_steady_ms();
    if (now >= meter->sample_at)
        consider_walking(meter, sandbox, usage, now);
    if (meter->walking_since)
        walk(meter, sandbox, usage);
    if (now < meter->sample_at)
        return MEMORY_SUFFICED;
    now = clock_steady_ms();
    enum memory_end end = tracker_sample(tracker, usage);
    int64_t took = clock_steady_ms() - now;
    meter->sample_at = now + MAX(SAMPLE_MS, SAMPLE_REST_FACTOR * took);
    return end;
}

static bool is_notable(int64_t before, int64_t after)
{
    return llabs(after - before) > before / NOTABLE_DIVISOR;
}

bool meter_take_news(struct meter *meter, const struct usage *usage, int64_t now)
{
    const struct usage *before = &meter->reported;
    bool is_news = now >= meter->report_at
                       ? memcmp(usage, before, sizeof *usage) != 0
                       : is_notable(before->memory_now_kb, usage->memory_now_kb) ||
                             (!meter->walking_since && is_notable(before->disk_now_kb, usage->disk_now_kb));
    if (is_news) {
        meter->reported = *usage;
        meter->report_at = now + REPORT_MS;
    }
    return is_news;
}
