/* A machine's slots, and what it tells the manager of them. */
#include <math.h>

#include "base/clock.h"
#include "classad/print.h"
#include "protocol/advert_traffic.h"
#include "simulator.h"

enum {
    PROMPT_MS = 100,
    SAMPLE_MS = 1000,
    MINUTES_A_DAY = 24 * 60
};

static const char *const resources[RESOURCE_KINDS][3] = {{"Cpus", "ConsumptionCpus", "TotalSlotCpus"},
                                                         {"Memory", "ConsumptionMemory", "TotalSlotMemory"},
                                                         {"Disk", "ConsumptionDisk", "TotalSlotDisk"},
                                                         {"GPUs", "ConsumptionGPUs", "TotalSlotGPUs"}};

static const char *name_of(const struct classad *slot)
{
    return classad_get_string(slot, ATTR("Name"), "");
}

static void advertise_own_slot(struct machine *machine)
{
    struct msg_advertise message = {"Machine", name_of(machine->ad), "", !machine->advertised, machine->ad};
    AUTO_AD struct classad *changes = NULL;
    if (machine->advertised)
        message.ad = changes = advert_catch_up(machine->advertised, machine->ad);
    else
        machine->advertised = classad_flat_copy(machine->ad);
    if (message.ad)
        uplink_send(machine->uplink, MSG_FROM(advertise, message));
}

static void flush(void *context)
{
    struct machine *machine = context;
    if (!uplink_is_joined(machine->uplink))
        return;
    advertise_own_slot(machine);
    VEC_FOREACH (claim, &machine->claims) {
        if (!*claim || !(*claim)->is_changed)
            continue;
        (*claim)->is_changed = (*claim)->has_drifted = false;
        uplink_send(machine->uplink, MSG(advertise, "Machine", name_of((*claim)->slot), name_of(machine->ad),
                                         true, (*claim)->slot));
    }
    VEC_FOREACH (settlement, &machine->settlements)
        uplink_send(machine->uplink, MSG_FROM(grant_settled, *settlement));
    machine->settlements.count = 0;
}

void machine_note_change(struct machine *machine, bool is_urgent)
{
    if (is_urgent)
        alarm_soon(machine->flush);
    else
        alarm_within(machine->flush, ADVERT_PAUSE_MS);
}

static void send_drifted(void *context)
{
    struct machine *machine = context;
    VEC_FOREACH (claim, &machine->claims)
        if (*claim && (*claim)->has_drifted)
            (*claim)->is_changed = true;
    machine_note_change(machine, false);
}

void machine_note_drift(struct claim *claim)
{
    const struct machine *machine = claim->link->machine;
    if (!claim->has_drifted)
        alarm_within(machine->leisure, machine->leisure_ms);
    claim->has_drifted = true;
}

/* With jobs, its load has moved at every look. All of it is theirs. */
static void sample(void *context)
{
    struct machine *machine = context;
    struct classad *ad = machine->ad;
    alarm_within(machine->sample, SAMPLE_MS);
    int64_t minute = clock_wall_seconds() / 60 % MINUTES_A_DAY;
    int64_t busy = classad_get_int(ad, ATTR("TotalSlotCpus"), 0) - classad_get_int(ad, ATTR("Cpus"), 0);
    if (!busy && minute == classad_get_int(ad, ATTR("ClockMin"), -1))
        return;
    double load = (double)busy * (1 - (double)(++machine->version % 7) / 100);
    classad_set_int(ad, ATTR("ClockMin"), minute);
    classad_set_real(ad, ATTR("TotalLoadAvg"), load);
    classad_set_real(ad, ATTR("TotalCondorLoadAvg"), load);
    alarm_within(machine->leisure, busy ? machine->leisure_ms : 0);
}

static void publish_list(struct machine *machine, attr_id list)
{
    attr_id item = attr_of(attr_name(list) + strlen("Child"));
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_char(&text, '{');
    VEC_FOREACH (claim, &machine->claims) {
        if (*claim && text.size > 1)
            buffer_add_char(&text, ',');
        if (*claim && !classad_print_attr((*claim)->slot, item, CLASSAD_OLD, &text))
            buffer_add_text(&text, "undefined");
    }
    buffer_add_char(&text, '}');
    (void)classad_set_parsed(machine->ad, list, buffer_text(&text), &(struct error){0});
}

/* A dynamic slot hides just the lists that its parent keeps of its children. */
static void roll_up(void *context)
{
    struct machine *machine = context;
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(machine->simulator->busy_slot, &at));)
        if (text_after(attr_name(attr), "Child"))
            publish_list(machine, attr);
    machine_note_change(machine, false);
}

void machine_note_children(struct machine *machine)
{
    alarm_within(machine->rollup, MAX(machine->leisure_ms, ROLLUP_PAUSE_MS));
}

bool machine_carve(const struct machine *machine, const struct classad *job, struct classad *slot)
{
    struct evaluator *evaluator = machine->simulator->evaluator;
    if (!eval_match(evaluator, job, machine->ad))
        return false;
    for (size_t i = 0; i < RESOURCE_KINDS; i++) {
        struct value wanted = eval_attr(evaluator, attr_of(resources[i][1]), machine->ad, job);
        int64_t amount = (int64_t)ceil(value_to_real(wanted, 0));
        if (amount > classad_get_int(machine->ad, attr_of(resources[i][0]), 0))
            return false;
        classad_set_int(slot, attr_of(resources[i][0]), amount);
        classad_set_int(slot, attr_of(resources[i][2]), amount);
    }
    return true;
}

static void add_to(struct classad *ad, attr_id attr, int64_t change)
{
    classad_set_int(ad, attr, classad_get_int(ad, attr, 0) + change);
}

void machine_count_slot(struct machine *machine, const struct classad *slot, int sign)
{
    for (size_t i = 0; i < RESOURCE_KINDS; i++) {
        attr_id amount = attr_of(resources[i][0]);
        add_to(machine->ad, amount, sign * classad_get_int(slot, amount, 0));
    }
    add_to(machine->ad, ATTR("NumDynamicSlots"), -sign);
    add_to(machine->ad, ATTR("TotalSlots"), -sign);
    machine->simulator->tally.claims -= sign;
    machine->simulator->tally.claimed_cores -= sign * classad_get_int(slot, ATTR("Cpus"), 0);
    machine_note_change(machine, true);
    machine_note_children(machine);
}

void machine_note_vacancy(struct machine *machine)
{
    struct tally *tally = &machine->simulator->tally;
    ++*(machine->has_had_recall ? &tally->freed_beside_recall : &tally->freed);
    VEC_PUSH(&machine->vacancies, (struct vacancy){clock_steady_ms(), machine->has_had_recall});
}

void machine_note_refill(struct machine *machine)
{
    struct tally *tally = &machine->simulator->tally;
    struct vacancy *first = machine->vacancies.items;
    if (!machine->vacancies.count)
        return;
    int64_t ms = clock_steady_ms() - first->since;
    if (first->is_beside_recall)
        tally->prompt_beside_recall += ms <= PROMPT_MS;
    else
        VEC_PUSH(&tally->refill_ms, ms);
    memmove(first, first + 1, --machine->vacancies.count * sizeof *first);
}

static void on_join(void *context)
{
    struct machine *machine = context;
    machine->simulator->tally.joined++;
    machine->simulator->tally.joins++;
    machine->settlements.count = 0;
    classad_unref(TAKE(machine->advertised));
    VEC_FOREACH (claim, &machine->claims)
        if (*claim)
            (*claim)->is_changed = true;
    flush(machine);
    uplink_send(machine->uplink, MSG(slots_listed));
}

static void on_lost(void *context)
{
    const struct machine *machine = context;
    machine->simulator->tally.joined--;
}

static void take_grant(struct machine *machine, const struct msg_grant *grant)
{
    machine->leisure_ms = (int64_t)grant->leisure_ms;
    bool accepted = claim_accept_grant(machine, grant);
    machine->simulator->tally.refused += !accepted;
    VEC_PUSH(&machine->settlements,
             (struct msg_grant_settled){grant->grant, accepted, accepted ? "" : "the job does not fit"});
    machine_note_change(machine, true);
}

static void take_recall(struct machine *machine, const struct msg_recall *recall)
{
    machine->has_had_recall = true;
    VEC_FOREACH (claim, &machine->claims) {
        if (!*claim || !text_equal_nocase(name_of((*claim)->slot), recall->slot))
            continue;
        (*claim)->is_recalled = true;
        if (recall->cause != RECALL_AFTER_JOB)
            claim_end_job(*claim, OUTCOME_EVICTED);
    }
}

static bool on_message(const struct message *message, void *context, struct error *err)
{
    struct machine *machine = context;
    if (message->type == MSG_GRANT)
        take_grant(machine, &message->grant);
    else if (message->type == MSG_RECALL)
        take_recall(machine, &message->recall);
    else if (message->type == MSG_DIAL_ACCESS)
        (void)link_to(machine, message->dial_access.access_name, message->dial_access.access_address);
    else
        return message_unexpected(message, err);
    return true;
}

struct machine *machine_new(struct simulator *simulator, struct classad *ad)
{
    static const struct uplink_handler handler = {on_join, on_message, on_lost};
    struct machine *machine = NEW(struct machine);
    *machine = (struct machine){.simulator = simulator,
                                .service = simulator->service,
                                .ad = classad_ref(ad),
                                .flush = alarm_new(simulator->service.loop, flush, machine),
                                .leisure = alarm_new(simulator->service.loop, send_drifted, machine),
                                .sample = alarm_new(simulator->service.loop, sample, machine),
                                .rollup = alarm_new(simulator->service.loop, roll_up, machine)};
    machine->service.name = xstrdup(classad_get_string(ad, ATTR("Machine"), ""));
    machine->uplink = uplink_new(&machine->service, &handler, machine);
    alarm_within(machine->sample, (int64_t)(simulator->machines.count % SAMPLE_MS));
    return machine;
}
