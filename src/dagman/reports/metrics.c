#include "dagman/reports/metrics.h"

#include "base/clock.h"
#include "base/version.h"
#include "dagman/reports/run.h"

struct tally {
    int64_t all, failed, succeeded;
};

static struct tally tally_nodes(const struct dag_progress *progress, unsigned kinds)
{
    struct tally tally = {0};
    for (uint32_t i = 0; i < progress->dag->nodes.count; i++) {
        const struct dag_node *node = &progress->dag->nodes.items[i];
        if (!(kinds & 1U << node->kind))
            continue;
        tally.all++;
        tally.failed += progress->nodes[i].state == NODE_FAILED;
        tally.succeeded += progress->nodes[i].state == NODE_DONE;
    }
    return tally;
}

static void print_number(const char *name, const char *suffix, int64_t value, FILE *out)
{
    (void)fprintf(out, "    \"%s%s\":%lld,\n", name, suffix, (long long)value);
}

static void print_tally(const char *name, struct tally tally, FILE *out)
{
    print_number(name, "", tally.all, out);
    print_number(name, "_failed", tally.failed, out);
    print_number(name, "_succeeded", tally.succeeded, out);
}

/* The first version calls nodes jobs, and knows nothing of services. */
static void print_counts(const struct dag_progress *progress, bool is_first_version, FILE *out)
{
    const unsigned plain = 1U << NODE_JOB | 1U << NODE_FINAL | 1U << NODE_PROVISIONER;
    const unsigned subdags = 1U << NODE_SUBDAG, services = is_first_version ? 0 : 1U << NODE_SERVICE;
    if (!is_first_version)
        (void)fprintf(out, "    \"has_final_node\":%s,\n", progress->dag->final ? "true" : "false");
    print_tally(is_first_version ? "jobs" : "nodes", tally_nodes(progress, plain), out);
    print_tally(is_first_version ? "dag_jobs" : "dag_nodes", tally_nodes(progress, subdags), out);
    if (!is_first_version) {
        print_number("provisioner_nodes", "", progress->dag->provisioner != NULL, out);
        print_tally("service_nodes", tally_nodes(progress, services), out);
    }
    struct tally total = tally_nodes(progress, plain | subdags | services);
    const char *total_name = is_first_version ? "total_jobs" : "total_nodes";
    print_number(total_name, "", total.all, out);
    print_number(total_name, "_run", total.failed + total.succeeded, out);
    if (!is_first_version) {
        print_number("jobs_submitted", "", progress->jobs.submitted, out);
        print_number("jobs_succeeded", "", progress->jobs.succeeded, out);
        print_number("jobs_failed", "", progress->jobs.submitted - progress->jobs.succeeded, out);
    }
}

static void print_graph(const struct dag *dag, FILE *out)
{
    AUTO_FREE uint32_t *levels = dag_levels(dag);
    AUTO_FREE uint32_t *widths = xcalloc(dag->nodes.count + 1, sizeof *widths);
    size_t deepest = 1, width = 0, edges = 0, vertices = 0;
    for (uint32_t i = 0; i < dag->nodes.count; i++) {
        if (dag->nodes.items[i].kind == NODE_SERVICE)
            continue;
        vertices++;
        widths[levels[i]]++;
        width = MAX(width, widths[levels[i]]);
        deepest = MAX(deepest, levels[i]);
    }
    VEC_FOREACH (dependency, &dag->dependencies)
        edges += dependency->parents.count * dependency->children.count;
    print_number("graph_height", "", (int64_t)deepest - 1, out);
    print_number("graph_width", "", (int64_t)width, out);
    print_number("graph_num_edges", "", (int64_t)edges, out);
    print_number("graph_num_vertices", "", (int64_t)vertices, out);
}

void metrics_print(const void *context, FILE *out)
{
    const struct reported_run *run = context;
    bool is_first_version = config_int(run->settings->config, KNOB_DAGMAN_METRICS_FILE_VERSION) == 1;
    int64_t now = clock_wall_ms();
    (void)fputs("{\n    \"client\":\"condor_dagman\",\n    \"version\":\"" CONDOR_VERSION
                "\",\n    \"type\":\"metrics\",\n",
                out);
    if (!is_first_version)
        print_number("metrics_version", "", 2, out);
    (void)fprintf(out, "    \"start_time\":%.3f,\n    \"end_time\":%.3f,\n    \"duration\":%.3f,\n",
                  (double)run->started_ms / 1000, (double)now / 1000, (double)(now - run->started_ms) / 1000);
    print_number("exitcode", "", run->exit_code, out);
    (void)fprintf(out, "    \"dagman_id\":\"%d\",\n    \"parent_dagman_id\":\"", run->job.cluster);
    if (run->parent > 0)
        (void)fprintf(out, "%d", run->parent);
    (void)fputs("\",\n", out);
    print_number("rescue_dag_number", "", run->rescue_number, out);
    print_counts(run->progress, is_first_version, out);
    if (config_bool(run->settings->config, KNOB_DAGMAN_REPORT_GRAPH_METRICS))
        print_graph(run->progress->dag, out);
    (void)fprintf(out, "    \"DagStatus\":%d\n}\n", (int)run->progress->status);
}
