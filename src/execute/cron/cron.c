/* cron.c: when probes run, and what becomes of their results. */
#include "execute/cron/cron.h"

#include <event2/event.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "execute/advert.h"
#include "execute/cron/cron_probe.h"
#include "service/alarm.h"

enum {
    MOST_READINGS = 1024,
    PUBLISH_PAUSE_MS = 100,
    LEAST_RESTART_MS = 1000,
    FIRST_WAIT_MS = 60 * 1000
};

static void publish(void *context)
{
    struct cron *cron = context;
    cron->published_at = clock_steady_ms();
    VEC_FOREACH (slot, &cron->execute->slots) {
        cron_apply(*slot);
        CHILDREN_FOREACH (child, *slot) {
            cron_apply(child);
            if (child->probed.count)
                advert_soon(child);
        }
    }
    slots_settle_all(cron->execute);
}

static void publish_soon(struct cron *cron)
{
    alarm_within(cron->publish, cron->published_at + PUBLISH_PAUSE_MS - clock_steady_ms());
}

/* NULL for none. A problem that persists is logged once. */
static void set_problem(struct probe *probe, const char *problem)
{
    if (text_equal(problem ?: "", probe->problem ?: ""))
        return;
    if (problem)
        log_warning("probe %s: %s", probe->spec.name, problem);
    else
        log_info("probe %s works again", probe->spec.name);
    free(probe->problem);
    probe->problem = problem ? xstrdup(problem) : NULL;
    publish_soon(probe->cron);
}

static void drop_readings(struct probe *probe, bool keeps_this_run)
{
    size_t kept = 0;
    VEC_FOREACH (reading, &probe->readings) {
        if (keeps_this_run && reading->is_of_this_run) {
            probe->readings.items[kept++] = *reading;
        } else {
            free(reading->tag);
            classad_unref(reading->ad);
        }
    }
    probe->readings.count = kept;
}

static void expect_answer(struct probe *probe)
{
    if (!probe->stale_at && !probe->is_stale && probe->spec.max_age_ms)
        probe->stale_at = clock_steady_ms() + probe->spec.max_age_ms;
    alarm_soon(probe->cron->review);
}

static void note_answer(struct probe *probe)
{
    if (probe->is_stale)
        drop_readings(probe, false);
    if (probe->is_stale || !probe->spec.metrics.count)
        publish_soon(probe->cron);
    probe->has_answered = true;
    probe->is_stale = false;
    probe->stale_at = probe->awaited_until = 0;
    if (probe->spec.mode == CRON_WAIT_FOR_EXIT && probe->spec.has_own_max_age && probe->process)
        expect_answer(probe);
}

static struct reading *reading_tagged(struct probe *probe, const char *tag)
{
    VEC_FOREACH (reading, &probe->readings)
        if (text_equal(reading->tag, tag))
            return reading;
    if (probe->readings.count == MOST_READINGS)
        return NULL;
    VEC_PUSH(&probe->readings, (struct reading){.tag = xstrdup(tag)});
    return &probe->readings.items[probe->readings.count - 1];
}

static void on_ad(struct classad *ad, const char *tag, void *context)
{
    struct probe *probe = context;
    /* A separator too many, after an ad, does not take that ad back. */
    if (!classad_own_count(ad) && probe->has_printed)
        return;
    note_answer(probe);
    probe->has_printed = true;
    struct reading *reading = reading_tagged(probe, tag);
    if (!reading) {
        drop_readings(probe, false);
        cron_process_stop(probe->process, "it printed ads with more than 1024 tags");
        return;
    }
    attr_id refused = cron_drop_protected(&probe->cron->execute->inventory, ad);
    if (refused && !probe->output.complaint)
        probe->output.complaint = xasprintf("%s was skipped: only the daemon sets it", attr_name(refused));
    classad_set_int(ad, attr_printf("%sLastUpdate", probe->spec.prefix), clock_wall_seconds());
    classad_unref(reading->ad);
    reading->ad = classad_ref(ad);
    reading->is_of_this_run = true;
    if (probe->spec.metrics.count && reading->given_at)
        probe_meter(probe, ad, reading->given_at);
    reading->given_at = clock_steady_ms();
    if (probe->spec.mode == CRON_WAIT_FOR_EXIT) {
        set_problem(probe, probe->output.complaint);
        free(TAKE(probe->output.complaint));
    }
}

static void on_output(struct bytes text, void *context)
{
    struct probe *probe = context;
    cron_output_feed(&probe->output, text);
}

/* Like HTCondor, it believes what a probe prints whatever the exit status: health checks exit with 1. */
static void on_end(const struct cron_ending *ending, void *context)
{
    struct probe *probe = context;
    if (ending->has_exited)
        cron_output_finish(&probe->output);
    cron_process_free(TAKE(probe->process));
    const char *complaint = probe->output.complaint;
    if (ending->has_exited && (probe->has_printed || (!ending->failure && !complaint))) {
        note_answer(probe);
        drop_readings(probe, true);
        set_problem(probe, complaint);
        if (ending->failure &&
            config_bool(probe->cron->execute->service->config, KNOB_STARTD_CRON_LOG_NON_ZERO_EXIT))
            log_info("probe %s: %s", probe->spec.name, ending->failure);
    } else {
        set_problem(probe, ending->failure ?: complaint);
        expect_answer(probe);
    }
    cron_output_release(&probe->output);
    probe->awaited_until = 0;
    if (probe->spec.mode == CRON_WAIT_FOR_EXIT)
        probe->due_at = clock_steady_ms() + MAX(probe->spec.period_ms, LEAST_RESTART_MS);
    publish_soon(probe->cron);
    alarm_soon(probe->cron->review);
}

static void launch(struct probe *probe)
{
    static const struct cron_handler handler = {on_output, on_end};
    probe->output = (struct cron_output){.prefix = probe->spec.prefix, .on_ad = on_ad, .context = probe};
    probe->has_printed = false;
    VEC_FOREACH (reading, &probe->readings)
        reading->is_of_this_run = false;
    if (probe->spec.mode != CRON_WAIT_FOR_EXIT || probe->spec.has_own_max_age)
        expect_answer(probe);
    struct error err;
    probe->process =
        cron_process_start(probe->cron->execute->service->loop, &probe->spec.command, &handler, probe, &err);
    if (!probe->process)
        on_end(&(struct cron_ending){.failure = err.text}, probe);
}

/* A probe that never ends, or has hung, must not keep the others from running for ever. */
static bool has_room_for(const struct probe *probe)
{
    double load = 0;
    VEC_FOREACH (other, &probe->cron->probes)
        if ((*other)->process && (*other)->spec.mode != CRON_WAIT_FOR_EXIT && !(*other)->is_stale)
            load += (*other)->spec.load;
    return load == 0 ||
           load + probe->spec.load <=
               config_real(probe->cron->execute->service->config, KNOB_STARTD_CRON_MAX_JOB_LOAD) + 1e-6;
}

static void start_if_possible(struct probe *probe, int64_t now)
{
    const struct cron_spec *spec = &probe->spec;
    const struct execute *execute = probe->cron->execute;
    if (probe->process && spec->kills)
        cron_process_stop(probe->process, "it was still running when it was due again");
    if (probe->process || !has_room_for(probe))
        return;
    if (!spec->condition ||
        value_to_bool(eval_expr(execute->evaluator, spec->condition, execute->ad, NULL), false)) {
        probe->due_at = spec->mode == CRON_PERIODIC ? now + spec->period_ms : 0;
        launch(probe);
        return;
    }
    probe->due_at = spec->mode == CRON_ONE_SHOT ? 0 : now + MAX(spec->period_ms, LEAST_RESTART_MS);
    if (!probe->has_answered)
        note_answer(probe);
}

static void check_clocks(struct probe *probe, int64_t now)
{
    if (probe->awaited_until && now >= probe->awaited_until) {
        probe->awaited_until = 0;
        publish_soon(probe->cron);
    }
    if (probe->stale_at && now >= probe->stale_at) {
        log_warning("probe %s has not answered for %lld s: its figures are withdrawn", probe->spec.name,
                    (long long)probe->spec.max_age_ms / 1000);
        probe->stale_at = 0;
        probe->is_stale = true;
        set_problem(probe, probe->problem ?: "it has not answered in time");
        publish_soon(probe->cron);
    }
}

static int compare_due(const void *a, const void *b)
{
    int64_t first = (*(struct probe *const *)a)->due_at, second = (*(struct probe *const *)b)->due_at;
    return (first > second) - (first < second);
}

/* One that is due but cannot start is looked at again when any run ends, the longest waiting first. */
static void review(void *context)
{
    struct cron *cron = context;
    int64_t now = clock_steady_ms();
    VEC(struct probe *) due = {0};
    VEC_FOREACH (probe, &cron->probes) {
        check_clocks(*probe, now);
        if ((*probe)->due_at && (*probe)->due_at <= now)
            VEC_PUSH(&due, *probe);
    }
    if (due.count)
        qsort(due.items, due.count, sizeof(struct probe *), compare_due);
    VEC_FOREACH (probe, &due)
        start_if_possible(*probe, now);
    VEC_RELEASE(&due);
    VEC_FOREACH (probe, &cron->probes) {
        const int64_t times[] = {(*probe)->due_at > now ? (*probe)->due_at : 0, (*probe)->stale_at,
                                 (*probe)->awaited_until};
        for (size_t i = 0; i < COUNT_OF(times); i++)
            if (times[i])
                alarm_within(cron->review, times[i] - now);
    }
}

static void abandon(struct probe *probe)
{
    cron_process_free(TAKE(probe->process));
    cron_output_release(&probe->output);
    cron_spec_release(&probe->spec);
}

static void probes_release(struct cron *cron)
{
    VEC_FOREACH (probe, &cron->probes) {
        abandon(*probe);
        drop_readings(*probe, false);
        VEC_RELEASE(&(*probe)->readings);
        free((*probe)->problem);
        free(*probe);
    }
    VEC_RELEASE(&cron->probes);
}

static void configure(struct probe *probe, const char *name)
{
    struct cron_spec spec = {0};
    struct error err;
    bool is_valid = cron_spec_read(&spec, probe->cron->execute->service->config, name, &err);
    if (text_equal(buffer_text(&spec.source), buffer_text(&probe->spec.source))) {
        if (probe->process && spec.wants_hangup)
            cron_process_signal(probe->process, SIGHUP);
        if (is_valid && spec.mode == CRON_ONE_SHOT && spec.reruns)
            probe->due_at = clock_steady_ms();
        cron_spec_release(&spec);
        return;
    }
    abandon(probe);
    probe->spec = spec;
    probe->stale_at = 0;
    probe->due_at = is_valid && spec.mode != CRON_ON_DEMAND ? clock_steady_ms() : 0;
    probe->awaited_until = probe->due_at && !probe->has_answered ? probe->due_at + FIRST_WAIT_MS : 0;
    if (!probe->due_at) {
        probe->is_stale = true;
        set_problem(probe, is_valid ? "it never runs, since OnDemand is for benchmarks" : err.text);
    }
}

static struct probe *take_or_make(struct cron *cron, const char *name)
{
    for (size_t i = 0; i < cron->probes.count; i++) {
        struct probe *probe = cron->probes.items[i];
        if (text_equal_nocase(probe->spec.name, name)) {
            VEC_SWAP_REMOVE(&cron->probes, i);
            return probe;
        }
    }
    struct probe *probe = NEW(struct probe);
    probe->cron = cron;
    return probe;
}

void cron_reconfigure(struct cron *cron)
{
    AUTO_STRINGS struct strings names = {0}, seen = {0};
    strings_split(&names, config_string(cron->execute->service->config, KNOB_STARTD_CRON_JOBLIST),
                  LIST_SEPARATORS);
    if (cron->execute->inventory.has_found_gpus)
        strings_add(&names, "GPUs_MONITOR");
    __typeof__(cron->probes) listed = {0};
    VEC_FOREACH (name, &names) {
        if (strings_contain_nocase(&seen, *name))
            continue;
        strings_add(&seen, *name);
        struct probe *probe = take_or_make(cron, *name);
        configure(probe, *name);
        VEC_PUSH(&listed, probe);
    }
    probes_release(cron);
    cron->probes = listed;
    alarm_soon(cron->review);
}

static void reap(evutil_socket_t signal, short what, void *context)
{
    (void)signal, (void)what, (void)context;
    cron_process_reap_all();
}

struct cron *cron_new(struct execute *execute)
{
    struct event_base *loop = execute->service->loop;
    struct cron *cron = NEW(struct cron);
    *cron = (struct cron){.execute = execute,
                          .review = alarm_new(loop, review, cron),
                          .publish = alarm_new(loop, publish, cron),
                          .child_ended = evsignal_new(loop, SIGCHLD, reap, NULL)};
    (void)event_add(cron->child_ended, NULL);
    cron_process_reap_all();
    cron_reconfigure(cron);
    return cron;
}

void cron_free(struct cron *cron)
{
    if (!cron)
        return;
    probes_release(cron);
    alarm_free(cron->review);
    alarm_free(cron->publish);
    event_free(cron->child_ended);
    free(cron);
}
