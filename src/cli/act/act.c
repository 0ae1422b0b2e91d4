#include "cli/act/act.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "cli/options/selection.h"
#include "client/client.h"

enum {
    OPTION_ALL = OPTION_FIRST_OWN,
    OPTION_CONSTRAINT,
    OPTION_HELD,
    OPTION_REASON,
    OPTION_NAME,
    OPTION_POOL,
    OPTION_TOTALS,
    OPTION_SUBCODE,
    OPTION_FORCE,
    OPTION_FAST,
};

static const struct option_row shared_options[] = {
    {"all", 1, OPTION_ALL, "", "All jobs that you may change"},
    {"constraint", 1, OPTION_CONSTRAINT, "EXPR", "Jobs of which this is true"},
    {"held", 4, OPTION_HELD, "", "Only jobs that are held"},
    {"reason", 1, OPTION_REASON, "TEXT", "Record this as the reason"},
    {"name", 1, OPTION_NAME, "NAME", "Ask this access point"},
    {"pool", 1, OPTION_POOL, "HOST", "Find it in the pool that this host manages"},
    {"totals", 1, OPTION_TOTALS, "", "Also print how many jobs had each result"},
    {"address", 2, OPTION_NAME, "ADDRESS", NULL},
    OPTION_LACKED("long", 1),
    {0},
};

static const struct option_row hold_options[] = {
    {"subcode", 1, OPTION_SUBCODE, "N", "Record this as HoldReasonSubCode"},
    {0},
};

static const struct option_row remove_options[] = {
    {"forcex", 1, OPTION_FORCE, "", "Drop removed jobs without waiting for their machines"},
    {0},
};

static const struct option_row vacate_options[] = {
    {"fast", 1, OPTION_FAST, "", "Kill the jobs, with no time to finish"},
    {0},
};

/* Scripts match these words, so they are HTCondor's. */
struct wording {
    const char *verb;
    const char *done, *already_done, *wrong_state; /* each follows "Job 1.0 " */
    const struct option_row *options;
};

static const struct wording wordings[] = {
    [ACTION_HOLD] = {"hold", "held", "already held", "not idle or running to be held", hold_options},
    [ACTION_RELEASE] = {"release", "released", "not held to be released", "not held to be released", NULL},
    [ACTION_REMOVE] = {"remove", "marked for removal", "already marked for removal",
                       "cannot be removed in its state", remove_options},
    [ACTION_FORCE_REMOVE] = {"remove", "removed locally (remote state unknown)",
                             "already marked for forced removal", "not in `X' state to be forcibly removed",
                             NULL},
    [ACTION_VACATE] = {"vacate", "vacated", "already vacated", "not running to be vacated", vacate_options},
    [ACTION_VACATE_FAST] = {"vacate", "fast-vacated", "already vacated", "not running to be fast-vacated",
                            NULL},
    [ACTION_SUSPEND] = {"suspend", "suspended", "already suspended", "not running to be suspended", NULL},
    [ACTION_CONTINUE] = {"continue", "continued", "already running",
                         "is not in suspended state to be continued", NULL},
};

struct act {
    struct msg_act request;
    const char *pool, *name;
    struct strings jobs;    /* named one by one */
    struct selection group; /* clusters, users and constraints */
    bool all, only_held, prints_totals;
    struct channel *channel;
    struct msg_acted totals;
    uint64_t not_found;
    struct buffer successes;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct act *act = context;
    struct job_id id;
    switch (use->id) {
    case OPTION_OPERAND:
        if (!job_id_parse(use->typed, &id) || id.proc < 0)
            return selection_add_target(&act->group, use->typed, err);
        strings_add(&act->jobs, use->typed);
        return true;
    case OPTION_CONSTRAINT:
        return selection_add_constraint(&act->group, use->arguments[0], "-constraint", err);
    case OPTION_HELD:
        act->only_held = true;
        return true;
    case OPTION_SUBCODE:
        return option_number(use, INT32_MIN, &act->request.subcode, err);
    case OPTION_REASON:
        act->request.reason = use->arguments[0];
        return true;
    case OPTION_NAME:
        act->name = use->arguments[0];
        return true;
    case OPTION_POOL:
        act->pool = use->arguments[0];
        return true;
    case OPTION_FORCE:
        act->request.action = ACTION_FORCE_REMOVE;
        return true;
    case OPTION_FAST:
        act->request.action = ACTION_VACATE_FAST;
        return true;
    default:
        act->all |= use->id == OPTION_ALL;
        act->prints_totals |= use->id == OPTION_TOTALS;
        return true;
    }
}

static bool send_act(struct act *act, const char *targets, const char *constraint, struct msg_acted *result,
                     struct error *err)
{
    AUTO_FREE char *held = xasprintf("JobStatus == %d && (%s)", JOB_HELD, *constraint ? constraint : "true");
    act->request.targets = targets;
    act->request.constraint = act->only_held ? held : constraint;
    if (!client_act(act->channel, &act->request, result, err))
        return false;
    act->totals.done += result->done;
    act->totals.already_done += result->already_done;
    act->totals.wrong_state += result->wrong_state;
    act->totals.denied += result->denied;
    return true;
}

static void report_job(struct act *act, const char *job, const struct msg_acted *result)
{
    const struct wording *wording = &wordings[act->request.action];
    if (result->done) {
        buffer_printf(&act->successes, "Job %s %s\n", job, wording->done);
    } else if (result->denied) {
        (void)fprintf(stderr, "Permission denied to %s job %s\n", wording->verb, job);
    } else if (result->already_done || result->wrong_state) {
        (void)fprintf(stderr, "Job %s %s\n", job,
                      result->already_done ? wording->already_done : wording->wrong_state);
    } else {
        (void)fprintf(stderr, "Job %s not found\n", job);
        act->not_found++;
    }
}

/* As in HTCondor, a list of jobs succeeds if any one does: clients remove lists of which some have just
 * ended. */
static bool act_on_jobs(struct act *act, bool *succeeded, struct error *err)
{
    *succeeded = !act->jobs.count;
    VEC_FOREACH (job, &act->jobs) {
        struct msg_acted result;
        if (!send_act(act, *job, "", &result, err))
            return false;
        report_job(act, *job, &result);
        *succeeded |= result.done > 0;
    }
    return true;
}

static void describe_targets(const struct strings *targets, struct buffer *out)
{
    VEC_FOREACH (target, targets) {
        struct job_id id;
        buffer_add_text(out, target == targets->items ? "" : " || ");
        if (job_id_parse(*target, &id)) {
            buffer_printf(out, "ClusterId == %d", id.cluster);
        } else {
            buffer_add_text(out, "Owner == ");
            string_literal_print(*target, out);
        }
    }
}

/* What follows "all jobs". The caller owns the result. */
static char *describe_group(const struct selection *group, const char *constraint)
{
    struct job_id id;
    if (!*constraint && !group->targets.count)
        return xstrdup("");
    if (!*constraint && group->targets.count == 1)
        return job_id_parse(group->targets.items[0], &id)
                   ? xasprintf(" in cluster %d", id.cluster)
                   : xasprintf(" of user \"%s\"", group->targets.items[0]);
    AUTO_BUFFER struct buffer targets = {0};
    describe_targets(&group->targets, &targets);
    if (*constraint && targets.size)
        return xasprintf(" matching constraint ((%s) && (%s))", constraint, targets.data);
    return xasprintf(" matching constraint (%s%s)", constraint, buffer_text(&targets));
}

static bool act_on_group(struct act *act, bool *succeeded, struct error *err)
{
    AUTO_FREE char *targets = selection_targets(&act->group);
    AUTO_FREE char *constraint = selection_constraint(&act->group);
    struct msg_acted result;
    if (!send_act(act, targets, constraint, &result, err))
        return false;

    const struct wording *wording = &wordings[act->request.action];
    AUTO_FREE char *which = describe_group(&act->group, constraint);
    const char *jobs = act->only_held ? "held jobs" : "jobs";
    /* Scripts clean up with -all, and an empty queue is what they wanted. */
    bool is_empty = !*which && !act->only_held && !result.done && !result.already_done &&
                    !result.wrong_state && !result.denied;
    /* HTCondor also takes it for success that there was nothing to vacate. */
    bool none_runs = (act->request.action == ACTION_VACATE || act->request.action == ACTION_VACATE_FAST) &&
                     result.wrong_state && !result.denied;
    if (result.done)
        buffer_printf(&act->successes, "All %s%s have been %s\n", jobs, which, wording->done);
    else if (is_empty)
        (void)fputs("There are no jobs in the queue\n", stderr);
    else if (none_runs)
        (void)fprintf(stderr, "There are no running %s%s\n", jobs, which);
    else
        (void)fprintf(stderr, "Couldn't find/%s all %s%s%s\n", wording->verb, jobs, which,
                      result.denied ? ": permission denied" : "");
    *succeeded = result.done || is_empty || none_runs;
    return true;
}

static bool perform(struct act *act, bool *succeeded, struct error *err)
{
    bool has_group = act->all || act->group.targets.count || act->group.constraints.count ||
                     (act->only_held && !act->jobs.count);
    if (!has_group && !act->jobs.count)
        return error_set(err, ERROR_INVALID,
                         "You did not specify any jobs: give job ids, clusters, users, -constraint or -all");
    if (act->all && (act->jobs.count || act->group.targets.count))
        return error_set(err, ERROR_INVALID, "-all cannot be combined with job ids, clusters or users");
    if (act->jobs.count && act->group.constraints.count)
        (void)fputs("Warning, -constraint is ignored for fully qualified job ids\n", stderr);

    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *channel =
        config ? client_open_access(config, act->pool, act->name, err) : NULL;
    act->channel = channel;
    bool group_succeeded = true;
    if (!channel || !act_on_jobs(act, succeeded, err) ||
        (has_group && !act_on_group(act, &group_succeeded, err)))
        return false;
    *succeeded &= group_succeeded;
    if (act->prints_totals)
        (void)printf("%" PRIu64 " Succeeded, 0 Failed, %" PRIu64 " Not Found, %" PRIu64
                     " Bad Status, %" PRIu64 " Already Done, %" PRIu64 " Permission Denied\n",
                     act->totals.done, act->not_found, act->totals.wrong_state, act->totals.already_done,
                     act->totals.denied);
    return true;
}

int act_run(enum job_action action, int argc, char **argv)
{
    struct option_parser parser = {
        "[CLUSTER | CLUSTER.PROC | USER]... [OPTION]...", {shared_options, wordings[action].options}, apply};
    struct act act = {.request.action = action};
    struct error err;
    bool succeeded = true;
    bool ok = options_parse(&parser, argc, argv, &act, &err) && perform(&act, &succeeded, &err);
    /* Printed last, so that a reader that goes away cannot leave the work half done. */
    (void)fputs(buffer_text(&act.successes), stdout);
    buffer_release(&act.successes);
    strings_release(&act.jobs);
    selection_release(&act.group);
    return ok ? !succeeded : command_fail(&err);
}
