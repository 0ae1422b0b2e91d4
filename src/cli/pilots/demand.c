/* Weighs waiting jobs against the machine that a pilot would be. */
#include <sys/param.h>
#include <unistd.h>

#include "classad/eval.h"
#include "cli/pilots/pilots.h"
#include "client/client.h"
#include "net/account.h"

/* Divisible by 1 to 16, so that the usual shares add up exactly. */
#define WHOLE_PILOT INT64_C(720720)

struct demand {
    const struct allocation *size;
    struct evaluator *evaluator;
    struct classad *slot;
    int64_t shares;
};

static int64_t request_of(const struct demand *demand, const struct classad *job, attr_id attr)
{
    int64_t amount = value_to_int(eval_attr(demand->evaluator, attr, job, demand->slot), 1);
    return MAX(amount, 1);
}

/* Requirements that depend on what only a running pilot can tell get the benefit of the doubt. */
static bool weigh(struct classad *job, void *context)
{
    struct demand *demand = context;
    int64_t by_cpus = demand->size->cpus / request_of(demand, job, ATTR("RequestCpus"));
    int64_t by_memory = demand->size->memory_mb / request_of(demand, job, ATTR("RequestMemory"));
    int64_t at_once = MIN(by_cpus, by_memory);
    if (at_once &&
        value_to_bool(eval_attr(demand->evaluator, ATTR("Requirements"), job, demand->slot), true) &&
        value_to_bool(eval_attr(demand->evaluator, ATTR("Requirements"), demand->slot, job), false))
        demand->shares += WHOLE_PILOT / at_once;
    return true;
}

bool demand_measure(const struct config *config, const struct pilot_plan *plan, int64_t *pilots,
                    struct error *err)
{
    const struct allocation *size = &plan->size;
    struct account sender = account_of_uid(geteuid());
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    AUTO_AD struct classad *slot = classad_new(NULL);
    classad_set_int(slot, ATTR("Cpus"), size->cpus);
    classad_set_int(slot, ATTR("Memory"), size->memory_mb);
    classad_set_int(slot, ATTR("GPUs"), 0);
    classad_set_bool(slot, ATTR("IsPilot"), true);
    classad_set_int(slot, ATTR("Lifetime"), size->seconds - pilot_margin_seconds(size->seconds));
    struct demand demand = {size, evaluator, slot, 0};
    const struct msg_query query = {.source = QUERY_QUEUE,
                                    .targets = plan->serves_everyone ? "" : sender.name,
                                    .constraint = "JobStatus == 1 && JobUniverse == 5"};
    AUTO_CHANNEL struct channel *access = client_open_access(config, NULL, NULL, err);
    if (!access || !classad_set_parsed(slot, ATTR("Requirements"), PILOT_JOB_SECONDS " < MY.Lifetime", err) ||
        !client_query(access, &query, weigh, &demand, NULL, err))
        return false;
    *pilots = (demand.shares + WHOLE_PILOT - 1) / WHOLE_PILOT;
    return true;
}
