#include "access/placing/suspects.h"

#include "base/heap.h"
#include "base/map.h"
#include "base/text.h"

enum {
    LONGEST_STREAK = 1000,
    /* A family that has failed on so many, and runs on no other, is itself at fault. */
    MACHINES_THAT_EXCUSE = 3,
    UNVOUCHED_PAUSE_MS = 10000, /* for a sibling to start elsewhere */
    LONGEST_PAUSE_MS = 3600 * 1000,
    MEMORY_MS = 2 * LONGEST_PAUSE_MS,
    FAMILIES_REMEMBERED = 10000
};

/* The most complete streaks that chance should give a family. */
static const double tolerated_accidents = 0.01;

struct streak {
    uint64_t question;
    int64_t failures, reported;
    int64_t complete; /* this many failures are no accident */
    int64_t limit;    /* on failures and undecided trials together */
    uint64_t since;   /* only a later trial can be a witness */
    bool has_witness, has_alternative, is_convicted, has_refused;
    LIST_ENTRY(record) unwitnessed_link;
    char *symptom;
    int64_t paused_at, pause_ms, review_at;
};

/* A family on a machine. It lasts while it has trials or a streak. */
struct record {
    struct family *family;
    int64_t trials, undecided;
    struct streak *streak;
    bool has_succeeded;
    int64_t probation_end; /* 0 until a job has had to wait for it */
    uint32_t review_place;
    char machine[];
};

/* It lasts while it has records, and for a while after a failure. */
struct family {
    uint64_t key;
    struct strmap records;
    LIST_HEAD(, record) unwitnessed;
    int64_t successes, accidents; /* the latter are failures on machines where the family then succeeded */
    int64_t trials_in_the_clear;  /* on machines with no streak */
    int64_t complete_streaks;     /* that have convicted nobody */
    bool is_excused;   /* it fails wherever it can run, so it counts for nothing until it succeeds */
    int64_t forget_at; /* 0 unless it is among the troubled */
    TAILQ_ENTRY(family) troubled_link;
};

struct suspects {
    struct suspect_rules rules;
    const struct suspect_hooks *hooks;
    void *context;
    uint64_t last_serial;
    struct intmap families;
    struct intmap streaks; /* their records, by their last question */
    TAILQ_HEAD(, trial) executing;
    TAILQ_HEAD(, family) troubled; /* by their last failure */
    size_t troubled_count;
    struct heap reviews;
    struct strmap reported; /* as a set: the machines of whose next success the manager must hear */
};

static bool is_reviewed_sooner(const void *a, const void *b)
{
    return ((const struct record *)a)->streak->review_at < ((const struct record *)b)->streak->review_at;
}

struct suspects *suspects_new(const struct suspect_hooks *hooks, void *context)
{
    struct suspects *suspects = NEW(struct suspects);
    suspects->hooks = hooks;
    suspects->context = context;
    suspects->reviews = HEAP_OF(struct record, review_place, is_reviewed_sooner);
    TAILQ_INIT(&suspects->executing);
    TAILQ_INIT(&suspects->troubled);
    return suspects;
}

void suspects_set_rules(struct suspects *suspects, struct suspect_rules rules)
{
    suspects->rules = rules;
}

bool suspects_exist(const struct suspects *suspects)
{
    return MAP_COUNT(&suspects->streaks) && suspects->rules.failures;
}

static bool has_room(const struct record *record)
{
    return record->streak->failures + record->undecided < record->streak->limit;
}

static bool is_complete(const struct streak *streak)
{
    return streak->failures >= streak->complete;
}

bool suspects_admit(struct suspects *suspects, uint64_t family_key, const char *machine)
{
    const struct family *family = intmap_get(&suspects->families, family_key);
    const struct record *record = family ? strmap_get(&family->records, machine) : NULL;
    if (!record || !record->streak || has_room(record))
        return true;
    record->streak->has_refused = true;
    return false;
}

bool suspects_hold_back(struct suspects *suspects, uint64_t family_key, const char *machine, int64_t now)
{
    const struct family *family = intmap_get(&suspects->families, family_key);
    struct record *record = family && !family->is_excused ? strmap_get(&family->records, machine) : NULL;
    if (!record || record->streak || record->has_succeeded || record->undecided < suspects->rules.failures)
        return false;
    record->probation_end = record->probation_end ?: now + suspects->rules.probation_ms;
    return now < record->probation_end;
}

static void resume(struct suspects *suspects, const struct record *record)
{
    if (record->streak->has_refused)
        suspects->hooks->resume(suspects->context, record->machine);
    record->streak->has_refused = false;
}

/* A family that often fails needs a longer streak before its machine is to blame. */
static int64_t complete_length(const struct suspects *suspects, const struct family *family)
{
    double trials = (double)(family->accidents + family->successes);
    double rate = family->accidents ? (double)family->accidents / trials : 0;
    int64_t length = 0;
    double expected = trials;
    for (; expected > tolerated_accidents && length < LONGEST_STREAK; length++)
        expected *= rate;
    return MAX(length, suspects->rules.failures);
}

static void await_witness(struct record *record, uint64_t since)
{
    record->streak->has_witness = false;
    record->streak->since = since;
    LIST_INSERT_HEAD(&record->family->unwitnessed, record, streak->unwitnessed_link);
}

static void begin_streak(struct suspects *suspects, struct record *record, uint64_t since)
{
    int64_t length = complete_length(suspects, record->family);
    record->streak = NEW(struct streak);
    *record->streak = (struct streak){.question = ++suspects->last_serial,
                                      .complete = length,
                                      .limit = length,
                                      .pause_ms = suspects->rules.probe_ms};
    intmap_put(&suspects->streaks, record->streak->question, record);
    record->family->trials_in_the_clear -= record->trials;
    await_witness(record, since);
}

static void end_streak(struct suspects *suspects, struct record *record)
{
    struct streak *streak = record->streak;
    resume(suspects, record);
    if (!streak->has_witness)
        LIST_REMOVE(record, streak->unwitnessed_link);
    heap_remove(&suspects->reviews, record);
    intmap_remove(&suspects->streaks, streak->question);
    record->family->complete_streaks -= is_complete(streak) && !streak->is_convicted;
    record->family->trials_in_the_clear += record->trials;
    free(streak->symptom);
    free(TAKE(record->streak));
}

static void free_record_if_unused(struct record *record)
{
    if (!record->trials && !record->streak)
        free(strmap_remove(&record->family->records, record->machine));
}

static void free_family_if_unused(struct suspects *suspects, struct family *family)
{
    if (family->forget_at || MAP_COUNT(&family->records))
        return;
    strmap_release(&family->records);
    free(intmap_remove(&suspects->families, family->key));
}

static void end_all_streaks(struct suspects *suspects, struct family *family)
{
    VEC(struct record *) ending = {0};
    struct record *record = NULL;
    for (size_t at = 0; (record = strmap_next(&family->records, &at, NULL));)
        if (record->streak)
            VEC_PUSH(&ending, record);
    VEC_FOREACH (each, &ending) {
        end_streak(suspects, *each);
        free_record_if_unused(*each);
    }
    VEC_RELEASE(&ending);
}

static void excuse(struct suspects *suspects, struct family *family)
{
    family->is_excused = true;
    end_all_streaks(suspects, family);
}

static void forget_oldest_trouble(struct suspects *suspects)
{
    struct family *family = TAILQ_FIRST(&suspects->troubled);
    TAILQ_REMOVE(&suspects->troubled, family, troubled_link);
    family->forget_at = 0;
    end_all_streaks(suspects, family);
    free_family_if_unused(suspects, family);
    if (!--suspects->troubled_count)
        strmap_release(&suspects->reported);
}

static void remember_trouble(struct suspects *suspects, struct family *family, int64_t now)
{
    if (family->forget_at)
        TAILQ_REMOVE(&suspects->troubled, family, troubled_link);
    else
        suspects->troubled_count++;
    family->forget_at = now + MEMORY_MS;
    TAILQ_INSERT_TAIL(&suspects->troubled, family, troubled_link);
    if (suspects->troubled_count > FAMILIES_REMEMBERED)
        forget_oldest_trouble(suspects);
}

void suspects_free(struct suspects *suspects)
{
    while (suspects->troubled_count)
        forget_oldest_trouble(suspects);
    intmap_release(&suspects->families);
    intmap_release(&suspects->streaks);
    heap_release(&suspects->reviews);
    free(suspects);
}

/* Failures are quick and successes slow, so nothing is said while a sibling may yet succeed on that machine.
 * A streak that is not complete is reported too, if failure is rare in its family: the manager adds those of
 * different families and access points. */
static void judge(struct suspects *suspects, struct record *record)
{
    struct streak *streak = record->streak;
    if (!streak->has_witness || !streak->has_alternative || record->undecided ||
        streak->failures == streak->reported ||
        (!is_complete(streak) && streak->complete > suspects->rules.failures))
        return;
    suspects->hooks->report(
        suspects->context,
        &(struct msg_suspicion){.machine = record->machine,
                                .failures = (uint64_t)(streak->failures - streak->reported),
                                .is_conclusive = is_complete(streak),
                                .symptom = streak->symptom});
    strmap_put(&suspects->reported, record->machine, suspects);
    streak->reported = streak->failures;
    if (!is_complete(streak))
        return;
    record->family->complete_streaks -= !streak->is_convicted;
    streak->is_convicted = true;
}

void trial_begin(struct suspects *suspects, struct trial *trial, uint64_t family_key, const char *machine)
{
    if (!suspects->rules.failures)
        return;
    struct family *family = intmap_get(&suspects->families, family_key);
    if (!family) {
        family = NEW(struct family);
        family->key = family_key;
        intmap_put(&suspects->families, family_key, family);
    }
    struct record *record = strmap_get(&family->records, machine);
    if (!record) {
        size_t size = strlen(machine) + 1;
        record = xcalloc(1, sizeof *record + size);
        record->family = family;
        memcpy(record->machine, machine, size);
        strmap_put(&family->records, machine, record);
    }
    record->trials++;
    record->undecided++;
    family->trials_in_the_clear += !record->streak;
    *trial = (struct trial){.record = record, .serial = ++suspects->last_serial};
}

void trial_execute(struct suspects *suspects, struct trial *trial, int64_t now)
{
    if (!trial->record || trial->is_decided || trial->succeeds_at)
        return;
    trial->succeeds_at = now + MAX(suspects->rules.quick_ms, 1);
    TAILQ_INSERT_TAIL(&suspects->executing, trial, link);
}

/* Returns false if it was decided before. */
static bool decide(struct suspects *suspects, struct trial *trial)
{
    if (!trial->record || trial->is_decided)
        return false;
    if (trial->succeeds_at)
        TAILQ_REMOVE(&suspects->executing, trial, link);
    trial->succeeds_at = 0;
    trial->is_decided = true;
    trial->record->undecided--;
    return true;
}

static void bear_witness(struct suspects *suspects, struct family *family, uint64_t serial)
{
    for (struct record *record = LIST_FIRST(&family->unwitnessed), *next = NULL; record; record = next) {
        next = LIST_NEXT(record, streak->unwitnessed_link);
        if (record->streak->since > serial)
            continue;
        LIST_REMOVE(record, streak->unwitnessed_link);
        record->streak->has_witness = true;
        judge(suspects, record);
    }
}

void trial_succeed(struct suspects *suspects, struct trial *trial)
{
    if (!decide(suspects, trial))
        return;
    struct record *record = trial->record;
    struct family *family = record->family;
    record->has_succeeded = true;
    family->successes++;
    family->is_excused = false;
    if (record->streak) {
        family->accidents += record->streak->is_convicted ? 0 : record->streak->failures;
        end_streak(suspects, record);
    }
    if (MAP_COUNT(&suspects->reported) && strmap_remove(&suspects->reported, record->machine))
        suspects->hooks->report(suspects->context, &(struct msg_suspicion){.machine = record->machine});
    bear_witness(suspects, family, trial->serial);
}

/* For a complete streak, the machines that have one too are no alternative. */
static void ask(struct suspects *suspects, struct record *record, struct classad *job)
{
    struct streak *streak = record->streak;
    intmap_remove(&suspects->streaks, streak->question);
    streak->question = ++suspects->last_serial;
    streak->has_alternative = false;
    intmap_put(&suspects->streaks, streak->question, record);

    AUTO_BUFFER struct buffer except = {0};
    buffer_add_text(&except, record->machine);
    const struct record *other = NULL;
    for (size_t at = 0; is_complete(streak) && (other = strmap_next(&record->family->records, &at, NULL));)
        if (other != record && other->streak && is_complete(other->streak))
            buffer_printf(&except, ",%s", other->machine);
    suspects->hooks->ask(suspects->context, streak->question, job, buffer_text(&except));
}

void suspects_answer(struct suspects *suspects, uint64_t question, bool has_alternative)
{
    struct record *record = intmap_get(&suspects->streaks, question);
    if (!record)
        return;
    record->streak->has_alternative = has_alternative;
    if (has_alternative)
        judge(suspects, record);
    else if (is_complete(record->streak))
        excuse(suspects, record->family);
}

static bool fails_everywhere(const struct family *family)
{
    return family->complete_streaks >= MACHINES_THAT_EXCUSE && !family->trials_in_the_clear;
}

static void review_within(struct suspects *suspects, struct record *record, int64_t ms, int64_t now)
{
    record->streak->review_at = now + MIN(ms, UNVOUCHED_PAUSE_MS);
    heap_update(&suspects->reviews, record);
}

void trial_fail(struct suspects *suspects, struct trial *trial, struct classad *job, const char *symptom,
                int64_t now)
{
    if (!decide(suspects, trial))
        return;
    struct record *record = trial->record;
    struct family *family = record->family;
    remember_trouble(suspects, family, now);
    if (family->is_excused)
        return;
    if (!record->streak)
        begin_streak(suspects, record, trial->serial);
    struct streak *streak = record->streak;
    if (streak->is_convicted && streak->has_witness && streak->failures == streak->reported)
        await_witness(record, trial->serial); /* the family may have gone bad since */
    free(streak->symptom);
    streak->symptom = xstrdup(symptom);
    family->complete_streaks += ++streak->failures == streak->complete;
    if (fails_everywhere(family)) {
        excuse(suspects, family);
        return;
    }
    if (streak->failures == streak->limit) {
        streak->paused_at = now;
        review_within(suspects, record, streak->pause_ms, now);
    }
    if (streak->failures == streak->limit ||
        (streak->failures == 1 && streak->complete == suspects->rules.failures))
        ask(suspects, record, job);
    judge(suspects, record);
}

void trial_end(struct suspects *suspects, struct trial *trial)
{
    (void)decide(suspects, trial);
    struct record *record = TAKE(trial->record);
    if (!record)
        return;
    struct family *family = record->family;
    record->trials--;
    family->trials_in_the_clear -= !record->streak;
    if (record->streak && has_room(record))
        resume(suspects, record);
    if (record->streak)
        judge(suspects, record);
    free_record_if_unused(record);
    free_family_if_unused(suspects, family);
}

/* While siblings speak for the family, its suspect gets one job after each wait. While none does, the family
 * may well be at fault, and each short wait doubles what the machine may take. */
static void review(struct suspects *suspects, struct record *record, int64_t now)
{
    struct streak *streak = record->streak;
    struct family *family = record->family;
    bool is_vouched_for = family->trials_in_the_clear || family->successes;
    int64_t left_ms = streak->paused_at + streak->pause_ms - now;
    if (fails_everywhere(family)) {
        excuse(suspects, family);
    } else if (is_vouched_for && left_ms > 0) {
        review_within(suspects, record, left_ms, now);
    } else {
        heap_remove(&suspects->reviews, record);
        streak->limit = streak->failures + (is_vouched_for ? 1 : streak->failures);
        if (is_vouched_for)
            streak->pause_ms = MAX(MIN(2 * streak->pause_ms, LONGEST_PAUSE_MS), streak->pause_ms);
        resume(suspects, record);
    }
}

void suspects_run(struct suspects *suspects, int64_t now)
{
    for (struct trial *trial = NULL;
         (trial = TAILQ_FIRST(&suspects->executing)) && trial->succeeds_at <= now;)
        trial_succeed(suspects, trial);
    for (struct record *record = NULL;
         (record = heap_first(&suspects->reviews)) && record->streak->review_at <= now;)
        review(suspects, record, now);
    while (suspects->troubled_count && TAILQ_FIRST(&suspects->troubled)->forget_at <= now)
        forget_oldest_trouble(suspects);
}

int64_t suspects_next_at(const struct suspects *suspects)
{
    const struct trial *trial = TAILQ_FIRST(&suspects->executing);
    const struct record *record = heap_first(&suspects->reviews);
    const struct family *family = TAILQ_FIRST(&suspects->troubled);
    int64_t next_at = trial ? trial->succeeds_at : INT64_MAX;
    if (record)
        next_at = MIN(next_at, record->streak->review_at);
    return family ? MIN(next_at, family->forget_at) : next_at;
}
