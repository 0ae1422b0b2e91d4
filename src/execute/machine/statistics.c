#include "execute/machine/statistics.h"

enum {
    BUCKETS = 20,
    BUCKET_MS = 60000
};

struct summary {
    int64_t count;
    double sum, least, most;
};

struct published {
    struct summary summary;
    attr_id count, mean, least, most; /* a plain count has only the first */
};

struct series {
    struct published ever, recent;
    struct summary buckets[BUCKETS];
};

struct statistics {
    struct classad *ad;
    struct series series[STATISTIC_COUNT];
    int64_t bucket; /* counted from the clock's zero */
    bool has_changed;
};

static void merge(struct summary *into, struct summary more)
{
    if (!more.count)
        return;
    into->least = into->count ? MIN(into->least, more.least) : more.least;
    into->most = into->count ? MAX(into->most, more.most) : more.most;
    into->count += more.count;
    into->sum += more.sum;
}

static void publish(struct classad *ad, const struct published *figures)
{
    const struct summary *summary = &figures->summary;
    if (figures->mean && !summary->count) {
        const attr_id all[] = {figures->count, figures->mean, figures->least, figures->most};
        for (size_t i = 0; i < COUNT_OF(all); i++)
            classad_delete(ad, all[i]);
        return;
    }
    classad_set_int(ad, figures->count, summary->count);
    if (!figures->mean)
        return;
    classad_set_real(ad, figures->mean, summary->sum / (double)summary->count);
    classad_set_real(ad, figures->least, summary->least);
    classad_set_real(ad, figures->most, summary->most);
}

static struct published published_as(const char *prefix, enum statistic which)
{
    static const char *const names[STATISTIC_COUNT] = {"JobBusyTime",        "JobDuration",
                                                       "JobStarts",          "JobPreemptions",
                                                       "JobRankPreemptions", "JobUserPrioPreemptions"};
    const char *name = names[which];
    if (which >= STATISTIC_STARTS)
        return (struct published){.count = attr_printf("%s%s", prefix, name)};
    return (struct published){.count = attr_printf("%s%sCount", prefix, name),
                              .mean = attr_printf("%s%sAvg", prefix, name),
                              .least = attr_printf("%s%sMin", prefix, name),
                              .most = attr_printf("%s%sMax", prefix, name)};
}

struct statistics *statistics_new(struct classad *ad, int64_t now_ms)
{
    struct statistics *statistics = NEW(struct statistics);
    statistics->ad = ad;
    statistics->bucket = now_ms / BUCKET_MS;
    for (enum statistic which = 0; which < STATISTIC_COUNT; which++) {
        struct series *series = &statistics->series[which];
        series->ever = published_as("", which);
        series->recent = published_as("Recent", which);
        publish(ad, &series->ever);
        publish(ad, &series->recent);
    }
    return statistics;
}

void statistics_free(struct statistics *statistics)
{
    free(statistics);
}

void statistics_add(struct statistics *statistics, enum statistic which, double seconds)
{
    struct series *series = &statistics->series[which];
    struct summary one = {1, seconds, seconds, seconds};
    merge(&series->buckets[statistics->bucket % BUCKETS], one);
    merge(&series->ever.summary, one);
    merge(&series->recent.summary, one);
    publish(statistics->ad, &series->ever);
    publish(statistics->ad, &series->recent);
    statistics->has_changed = true;
}

static void drop_bucket(struct statistics *statistics, struct series *series)
{
    struct summary *oldest = &series->buckets[statistics->bucket % BUCKETS];
    if (!oldest->count)
        return;
    *oldest = series->recent.summary = (struct summary){0};
    for (size_t i = 0; i < BUCKETS; i++)
        merge(&series->recent.summary, series->buckets[i]);
    publish(statistics->ad, &series->recent);
    statistics->has_changed = true;
}

bool statistics_advance(struct statistics *statistics, int64_t now_ms)
{
    statistics->bucket = MAX(statistics->bucket, now_ms / BUCKET_MS - BUCKETS);
    while (statistics->bucket < now_ms / BUCKET_MS) {
        statistics->bucket++;
        for (size_t i = 0; i < STATISTIC_COUNT; i++)
            drop_bucket(statistics, &statistics->series[i]);
    }
    bool has_changed = statistics->has_changed;
    statistics->has_changed = false;
    return has_changed;
}
