/* metrics.c: the pool's totals in Prometheus's text format. */
#include "web/census.h"
#include "web/routes.h"
#include "web/sampler.h"

static void begin_family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP kuntur_%s %s\n# TYPE kuntur_%s %s\n", name, help, name, type);
}

static void print_by_state(struct buffer *out, json_t *pool, const char *name, const char *help)
{
    begin_family(out, name, "gauge", help);
    const char *state = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(pool, name), state, count)
        if (!text_equal(state, "total"))
            buffer_printf(out, "kuntur_%s{state=\"%s\"} %.15g\n", name, state, json_number_value(count));
}

static void print_resource(struct buffer *out, const json_t *pool, const char *member, const char *name,
                           double unit, const char *help)
{
    double used = census_number(pool, member, "used"), left = census_number(pool, member, "total") - used;
    begin_family(out, name, "gauge", help);
    buffer_printf(out, "kuntur_%s{state=\"used\"} %.15g\nkuntur_%s{state=\"free\"} %.15g\n", name,
                  used * unit, name, left * unit);
}

static void print_label(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\\"\n", *text))
            buffer_add_char(out, '\\');
        buffer_add(out, *text == '\n' ? "n" : text, 1);
    }
}

static void print_users(struct buffer *out, const json_t *users)
{
    static const char *const states[] = {"running", "idle", "held"};
    begin_family(out, "user_jobs", "gauge", "Jobs in the queue, by the user who is charged for them.");
    for (size_t at = 0; at < json_array_size(users); at++) {
        const json_t *user = json_array_get(users, at);
        for (size_t i = 0; i < COUNT_OF(states); i++) {
            buffer_add_text(out, "kuntur_user_jobs{user=\"");
            print_label(out, json_string_value(json_object_get(user, "name")));
            buffer_printf(out, "\",state=\"%s\"} %.15g\n", states[i], census_number(user, NULL, states[i]));
        }
    }
}

static void print_endings(struct buffer *out, struct endings endings)
{
    begin_family(out, "jobs_ended_total", "counter",
                 "Jobs that have left the queue since this server started.");
    buffer_printf(out,
                  "kuntur_jobs_ended_total{outcome=\"completed\"} %.15g\n"
                  "kuntur_jobs_ended_total{outcome=\"failed\"} %.15g\n"
                  "kuntur_jobs_ended_total{outcome=\"removed\"} %.15g\n",
                  endings.completed, endings.failed, endings.removed);
    begin_family(out, "job_wait_seconds", "summary",
                 "From submission to first start, of the jobs that have left.");
    buffer_printf(out, "kuntur_job_wait_seconds_sum %.15g\nkuntur_job_wait_seconds_count %.15g\n",
                  endings.wait_seconds, endings.started);
}

bool get_metrics(struct call *call, struct error *err)
{
    if (!get_pool(call, err))
        return false;
    struct buffer *out = &call->text;
    json_t *pool = call->answer;
    print_by_state(out, pool, "jobs", "Jobs in the queue.");
    print_by_state(out, pool, "machines", "Execute machines.");
    print_resource(out, pool, "cpus", "cpus", 1, "Cores of the execute machines.");
    print_resource(out, pool, "memory_mb", "memory_bytes", 1 << 20, "Memory of the execute machines.");
    print_resource(out, pool, "gpus", "gpus", 1, "GPUs of the execute machines.");
    print_users(out, json_object_get(pool, "users"));
    print_endings(out, sampler_endings(call->sampler));
    return true;
}
