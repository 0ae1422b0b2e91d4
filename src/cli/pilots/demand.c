#include "cli/pilots/demand.h"

#include <sys/param.h>

#include "analysis/slots.h"
#include "base/clock.h"
#include "base/log.h"
#include "classad/clauses.h"
#include "client/client.h"

/* Divisible by 1 to 16, so that the usual shares add up exactly. */
#define WHOLE_PILOT INT64_C(720720)

enum {
    MOST_SAMPLES = 32,
    /* After this long without a pilot, the nodes may have changed. */
    SAMPLES_TRUSTED_MS = 24 * 3600 * 1000
};

/* The GPUs that jobs have taken are missing from the list, but their ads stay. */
static void restore_gpus(struct classad *whole, const struct classad *slot)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    AUTO_BUFFER struct buffer list = {0};
    attr_id attr;
    for (size_t at = 0; (attr = classad_next(slot, &at));)
        if (text_after(attr_name(attr), "GPUs_") && eval_attr(evaluator, attr, slot, NULL).type == VALUE_AD)
            buffer_printf(&list, "%s%s", list.size ? "," : "", attr_name(attr));
    AUTO_FREE char *text = xasprintf("{%s}", buffer_text(&list));
    (void)classad_set_parsed(whole, ATTR("AvailableGPUs"), text, &(struct error){0});
}

/* A slot that is closed, as a sick or draining one is, says nothing of the next. */
void samples_add(struct samples *samples, struct classad *slot)
{
    const char *node = classad_get_string(slot, ATTR("UtsnameNodename"), ""), *other = NULL;
    if (classad_is_literal(slot, ATTR("Requirements")))
        return;
    if (MAP_COUNT(&samples->by_node) == MOST_SAMPLES && !strmap_get(&samples->by_node, node) &&
        strmap_next(&samples->by_node, &(size_t){0}, &other)) {
        AUTO_FREE char *dropped = xstrdup(other);
        classad_unref(strmap_remove(&samples->by_node, dropped));
    }
    struct classad *whole = slot_at_full_size(slot);
    restore_gpus(whole, slot);
    classad_unref(strmap_put(&samples->by_node, node, whole));
    samples->newest_at = clock_steady_ms();
}

void samples_release(struct samples *samples)
{
    struct classad *sample;
    for (size_t at = 0; (sample = strmap_next(&samples->by_node, &at, NULL));)
        classad_unref(sample);
    strmap_release(&samples->by_node);
}

struct scales {
    const struct allocation *size;
    struct evaluator *evaluator;
    struct classad *known;        /* what is true of every pilot */
    VEC(struct classad *) models; /* the samples, or else the guess; each as if it had just joined */
    bool may_scout, wants_scout;
    int64_t shares, enough;
    struct demand demand;
};

/* A job that needs all but a moment of a pilot's time would never be in time for it. */
static void set_timetable(struct classad *slot, int64_t seconds)
{
    int64_t ends_at = clock_wall_seconds() + seconds - pilot_margin_seconds(seconds);
    classad_set_int(slot, ATTR("PilotEndsAt"), ends_at);
    classad_set_int(slot, ATTR("PilotDrainsAt"), INT64_MAX);
}

static bool describe_known(const struct sender *sender, struct classad *slot, struct error *err)
{
    const struct allocation *size = &sender->plan->size;
    classad_set_int(slot, ATTR("Cpus"), size->cpus);
    classad_set_int(slot, ATTR("Memory"), size->memory_mb);
    classad_set_int(slot, ATTR("GPUs"), size->gpus);
    classad_set_bool(slot, ATTR("IsPilot"), true);
    set_timetable(slot, size->seconds - pilot_margin_seconds(size->seconds));
    return classad_set_parsed(slot, ATTR("Requirements"), buffer_text(&sender->start), err);
}

static void make_models(struct scales *scales, const struct config *config, const struct samples *samples)
{
    struct classad *sample;
    for (size_t at = 0; (sample = strmap_next(&samples->by_node, &at, NULL));) {
        struct classad *model = classad_new(sample);
        set_timetable(model, classad_get_int(sample, ATTR("PilotEndsAt"), 0) -
                                 classad_get_int(sample, ATTR("PilotStartedAt"), 0));
        VEC_PUSH(&scales->models, model);
    }
    scales->may_scout = !scales->models.count || clock_steady_ms() - samples->newest_at > SAMPLES_TRUSTED_MS;
    if (scales->models.count)
        return;
    struct classad *guess = classad_new(scales->known);
    classad_set_string(guess, ATTR("Arch"), config_lookup(config, "ARCH") ?: "");
    classad_set_string(guess, ATTR("OpSys"), config_lookup(config, "OPSYS") ?: "");
    classad_set_int(guess, ATTR("Disk"), INT64_MAX);
    classad_set_bool(guess, ATTR("HasFileTransfer"), true);
    VEC_PUSH(&scales->models, guess);
}

static int64_t room_for(const struct scales *scales, const struct classad *job, attr_id request,
                        int64_t whole)
{
    int64_t amount = value_to_int(eval_attr(scales->evaluator, request, job, scales->known), 0);
    return amount > 0 ? whole / amount : INT64_MAX;
}

/* How many such jobs one pilot could run at once. */
static int64_t jobs_at_once(const struct scales *scales, const struct classad *job)
{
    const struct allocation *size = scales->size;
    if (!value_to_bool(eval_attr(scales->evaluator, ATTR("Requirements"), scales->known, job), false))
        return 0;
    int64_t by_cpus = room_for(scales, job, ATTR("RequestCpus"), size->cpus);
    int64_t by_memory = room_for(scales, job, ATTR("RequestMemory"), size->memory_mb);
    int64_t by_gpus = room_for(scales, job, ATTR("RequestGPUs"), size->gpus);
    return MIN(MIN(by_cpus, size->cpus), MIN(by_memory, by_gpus));
}

static bool matches_a_model(const struct scales *scales, const struct classad *job)
{
    VEC_FOREACH (model, &scales->models)
        if (eval_match(scales->evaluator, job, *model))
            return true;
    return false;
}

/* Whether one of its requirements fails on what is known alone. */
static bool is_ruled_out(const struct scales *scales, const struct classad *job)
{
    AUTO_CLAUSES struct clauses clauses = {0};
    clauses_of_attr(job, ATTR("Requirements"), &clauses);
    VEC_FOREACH (clause, &clauses) {
        AUTO_REFERENCES struct references reads = {0};
        references_of_expr(&reads, *clause, job);
        bool is_decided = !reads.is_open;
        for (size_t i = 0; i < reads.target.count; i++)
            is_decided = is_decided && classad_has(scales->known, reads.target.items[i]);
        if (is_decided && !value_to_bool(eval_expr(scales->evaluator, *clause, job, scales->known), false))
            return true;
    }
    return false;
}

static bool wants_more(const struct scales *scales)
{
    return scales->shares / WHOLE_PILOT < scales->enough;
}

/* Jobs that only a real pilot can decide on get one between them, to find out. */
static bool weigh(struct classad *job, void *context)
{
    struct scales *scales = context;
    int64_t at_once = jobs_at_once(scales, job);
    if (at_once && matches_a_model(scales, job)) {
        scales->shares += WHOLE_PILOT / at_once;
        scales->demand.fitting_jobs++;
    } else if (at_once && scales->may_scout && !is_ruled_out(scales, job)) {
        scales->wants_scout = true;
        scales->demand.fitting_jobs++;
    } else {
        scales->demand.unfit_jobs++;
    }
    return wants_more(scales);
}

static bool note_access_point(struct classad *ad, void *addresses)
{
    const char *address = classad_get_string(ad, ATTR("MyAddress"), "");
    if (*address == '<')
        strings_add(addresses, address);
    return true;
}

static void weigh_queue(struct scales *scales, const struct sender *sender, const char *address)
{
    const struct msg_query query = {.source = QUERY_QUEUE,
                                    .targets = sender->plan->serves_everyone ? "" : sender->user,
                                    .constraint = "JobStatus == 1 && JobUniverse == 5"};
    struct error err;
    AUTO_CHANNEL struct channel *access = client_open_access(sender->config, NULL, address, &err);
    if (!access || !client_query(access, &query, weigh, scales, NULL, &err)) {
        log_warning("%s", err.text);
        scales->demand.is_partial = true;
    }
}

bool demand_measure(const struct sender *sender, struct channel *manager, const struct samples *samples,
                    int64_t enough, struct demand *demand, struct error *err)
{
    const struct msg_query query = {.source = QUERY_POOL,
                                    .ad_type = "Scheduler",
                                    .constraint = "PostedBy is undefined",
                                    .projection = "MyAddress"};
    AUTO_STRINGS struct strings addresses = {0};
    AUTO_AD struct classad *known = classad_new(NULL);
    if (!describe_known(sender, known, err) ||
        !client_query(manager, &query, note_access_point, &addresses, NULL, err))
        return false;
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct scales scales = {
        .size = &sender->plan->size, .evaluator = evaluator, .known = known, .enough = enough};
    make_models(&scales, sender->config, samples);
    for (size_t i = 0; i < addresses.count && wants_more(&scales); i++)
        weigh_queue(&scales, sender, addresses.items[i]);
    VEC_FOREACH (model, &scales.models)
        classad_unref(*model);
    VEC_RELEASE(&scales.models);
    *demand = scales.demand;
    demand->is_partial |= !addresses.count;
    demand->pilots = MIN((scales.shares + WHOLE_PILOT - 1) / WHOLE_PILOT ?: scales.wants_scout, enough);
    return true;
}
