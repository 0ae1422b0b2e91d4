#include "manager/quarantine.h"

#include "base/map.h"
#include "base/text.h"

enum {
    LONGEST_MS = 3600 * 1000,
    MEMORY_MS = 30 * 60 * 1000 /* of failures, and of a term that has been served */
};

struct suspect {
    char *name;
    bool is_present;
    int64_t failures;
    char *reason;     /* NULL while it is open */
    int64_t term_ms;  /* of its last quarantine */
    int64_t deadline; /* to open it or, if it is open, to forget it */
};

struct quarantine {
    struct quarantine_rules rules;
    quarantine_order *order;
    void *context;
    struct strmap suspects;
    size_t machines, closed; /* of those present */
};

struct quarantine *quarantine_new(quarantine_order *order, void *context)
{
    struct quarantine *quarantine = NEW(struct quarantine);
    *quarantine = (struct quarantine){.order = order, .context = context, .suspects.ignore_case = true};
    return quarantine;
}

static void suspect_free(struct suspect *suspect)
{
    free(suspect->name);
    free(suspect->reason);
    free(suspect);
}

void quarantine_free(struct quarantine *quarantine)
{
    struct suspect *suspect = NULL;
    for (size_t at = 0; (suspect = strmap_next(&quarantine->suspects, &at, NULL));)
        suspect_free(suspect);
    strmap_release(&quarantine->suspects);
    free(quarantine);
}

void quarantine_set_rules(struct quarantine *quarantine, struct quarantine_rules rules)
{
    quarantine->rules = rules;
}

void quarantine_join(struct quarantine *quarantine, const char *machine)
{
    quarantine->machines++;
    struct suspect *suspect = strmap_get(&quarantine->suspects, machine);
    if (!suspect)
        return;
    suspect->is_present = true;
    if (suspect->reason) {
        quarantine->closed++;
        quarantine->order(quarantine->context, machine, suspect->reason);
    }
}

void quarantine_leave(struct quarantine *quarantine, const char *machine)
{
    quarantine->machines--;
    struct suspect *suspect = strmap_get(&quarantine->suspects, machine);
    if (!suspect)
        return;
    suspect->is_present = false;
    quarantine->closed -= suspect->reason != NULL;
}

static size_t most_closed(const struct quarantine *quarantine)
{
    if (quarantine->machines < 2 || !quarantine->rules.failures)
        return 0;
    double share = MAX(MIN(quarantine->rules.largest_share, 1), 0);
    size_t allowed = (size_t)(share * (double)quarantine->machines);
    return MIN(MAX(allowed, 1), quarantine->machines - 1);
}

static void close_machine(struct quarantine *quarantine, struct suspect *suspect, const char *symptom,
                          int64_t now)
{
    int64_t doubled = MIN(2 * suspect->term_ms, LONGEST_MS);
    suspect->term_ms = MAX(doubled, quarantine->rules.first_ms);
    suspect->deadline = now + suspect->term_ms;
    suspect->failures = 0;
    suspect->reason =
        xasprintf("quarantined for %lld s: jobs fail here at once, while their siblings succeed "
                  "elsewhere (%.300s)",
                  (long long)suspect->term_ms / 1000, symptom);
    quarantine->closed++;
    quarantine->order(quarantine->context, suspect->name, suspect->reason);
}

static void open_machine(struct quarantine *quarantine, struct suspect *suspect, int64_t now)
{
    free(TAKE(suspect->reason));
    suspect->deadline = now + MEMORY_MS;
    if (suspect->is_present) {
        quarantine->closed--;
        quarantine->order(quarantine->context, suspect->name, NULL);
    }
}

void quarantine_hear(struct quarantine *quarantine, const struct msg_suspicion *suspicion, int64_t now)
{
    struct suspect *suspect = strmap_get(&quarantine->suspects, suspicion->machine);
    if (!suspicion->failures) {
        if (suspect)
            suspect->failures = 0;
        return;
    }
    if (!suspect) {
        suspect = NEW(struct suspect);
        *suspect = (struct suspect){.name = xstrdup(suspicion->machine), .is_present = true};
        strmap_put(&quarantine->suspects, suspect->name, suspect);
    }
    if (suspect->reason)
        return;
    suspect->failures += (int64_t)MIN(suspicion->failures, INT32_MAX);
    suspect->deadline = now + MEMORY_MS;
    if ((suspicion->is_conclusive || suspect->failures >= quarantine->rules.failures) &&
        quarantine->closed < most_closed(quarantine))
        close_machine(quarantine, suspect, suspicion->symptom, now);
}

int64_t quarantine_ends_at(const struct quarantine *quarantine, const char *machine)
{
    const struct suspect *suspect = strmap_get(&quarantine->suspects, machine);
    return suspect && suspect->reason ? suspect->deadline : 0;
}

int64_t quarantine_run(struct quarantine *quarantine, int64_t now)
{
    int64_t next_at = INT64_MAX;
    VEC(struct suspect *) forgotten = {0};
    struct suspect *suspect = NULL;
    for (size_t at = 0; (suspect = strmap_next(&quarantine->suspects, &at, NULL));) {
        bool is_one_too_many = suspect->is_present && quarantine->closed > most_closed(quarantine);
        if (suspect->reason && (suspect->deadline <= now || is_one_too_many))
            open_machine(quarantine, suspect, now);
        if (suspect->deadline <= now)
            VEC_PUSH(&forgotten, suspect);
        else
            next_at = MIN(next_at, suspect->deadline);
    }
    VEC_FOREACH (each, &forgotten)
        suspect_free(strmap_remove(&quarantine->suspects, (*each)->name));
    VEC_RELEASE(&forgotten);
    return next_at;
}
