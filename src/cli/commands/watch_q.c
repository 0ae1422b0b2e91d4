/* condor_watch_q: shows jobs as they progress. It asks the queue once, for their logs, and then reads those.
 */
#include <pwd.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "classad/eval.h"
#include "cli/command.h"
#include "cli/options/selection.h"
#include "cli/watch/request.h"
#include "cli/watch/terminal.h"
#include "client/client.h"

static void add_log(struct tracker *tracker, const char *path)
{
    struct error err;
    if (!tracker_add_log(tracker, path, &err))
        (void)fprintf(stderr, "WARNING: %s\n", err.text);
}

/* A DAG's nodes come and go, so they are found by its log of them, which lies beside its own. */
static void track_nodes(struct watched_cluster *cluster, const struct classad *job)
{
    static const char suffix[] = ".dagman.log";
    AUTO_FREE char *log =
        path_join(classad_get_string(job, ATTR("Iwd"), "."), classad_get_string(job, ATTR("UserLog"), ""));
    int stem = (int)strlen(log) - (int)strlen(suffix);
    if (classad_get_int(job, ATTR("JobUniverse"), 0) != UNIVERSE_SCHEDULER || stem < 0 ||
        !text_equal(log + stem, suffix))
        return;
    cluster->nodes_log = xasprintf("%.*s.nodes.log", stem, log);
    cluster->dag_nodes = (size_t)MAX(classad_get_int(job, ATTR("DAG_NodesTotal"), 0), 0);
    cluster->is_hidden = !classad_get_string(job, ATTR("DAGManNodesLog"), NULL);
    log[stem] = '\0';
    if (!cluster->batch_name)
        cluster->batch_name = xasprintf("%s+%d", basename(log), cluster->id);
}

static bool track_job(struct classad *job, void *context)
{
    struct tracker *tracker = context;
    struct watched_cluster *cluster =
        tracker_cluster(tracker, (int32_t)classad_get_int(job, ATTR("ClusterId"), 0));
    const char *log =
        classad_get_string(job, ATTR("DAGManNodesLog"), classad_get_string(job, ATTR("UserLog"), NULL));
    const char *batch_name = classad_get_string(job, ATTR("JobBatchName"), NULL);
    if (log) {
        AUTO_FREE char *path = path_join(classad_get_string(job, ATTR("Iwd"), "."), log);
        add_log(tracker, path);
    } else if (!cluster->submitted) {
        (void)fprintf(stderr, "WARNING: cluster %d has no event log: set 'log' in its submit file\n",
                      cluster->id);
    }
    if (batch_name && !cluster->batch_name)
        cluster->batch_name = xstrdup(batch_name);
    if (!cluster->is_named) /* as in HTCondor, -clusters shows a DAG as the one job that it is */
        track_nodes(cluster, job);
    cluster->is_named = true;
    cluster->submitted = (size_t)classad_get_int(job, ATTR("TotalSubmitProcs"), 1);
    return true;
}

static bool find_logs(struct watch_request *request, struct error *err)
{
    fd_raise_limit();
    VEC_FOREACH (file, &request->files)
        if (!tracker_add_log(&request->tracker, *file, err))
            return false;
    if (request->files.count && !request->constraint.size)
        return true;
    if (!request->constraint.size) {
        const struct passwd *me = getpwuid(getuid());
        buffer_add_text(&request->constraint, "Owner == ");
        string_literal_print(me ? me->pw_name : "", &request->constraint);
    }
    struct msg_query query = {.source = QUERY_QUEUE,
                              .constraint = request->constraint.data,
                              .projection =
                                  "ClusterId Iwd UserLog DAGManNodesLog JobBatchName TotalSubmitProcs "
                                  "JobUniverse DAG_NodesTotal",
                              .fold = true};
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *channel =
        config ? client_open_access(config, request->pool, request->name, err) : NULL;
    return channel && client_query(channel, &query, track_job, &request->tracker, NULL, err);
}

static bool holds(const struct exit_condition *condition, const struct tracker *tracker)
{
    size_t all = 0, chosen = 0;
    VEC_FOREACH (cluster, &tracker->clusters) {
        for (unsigned state = 0; state < WATCHED_STATE_COUNT; state++) {
            all += (*cluster)->counts[state];
            chosen += condition->states >> state & 1 ? (*cluster)->counts[state] : 0;
        }
    }
    return condition->quantifier == QUANTIFIER_ALL
               ? chosen == all
               : (chosen > 0) == (condition->quantifier == QUANTIFIER_ANY);
}

static const struct exit_condition *first_that_holds(const struct watch_request *request)
{
    VEC_FOREACH (condition, &request->exits)
        if (holds(condition, &request->tracker))
            return condition;
    return NULL;
}

static void print_now(struct buffer *out)
{
    char text[32] = "";
    struct tm local;
    if (localtime_r(&(time_t){clock_wall_seconds()}, &local))
        (void)strftime(text, sizeof text, "%F %T", &local);
    buffer_printf(out, "%s\n", text);
}

static bool draw(struct watch_request *request, const struct terminal *terminal)
{
    AUTO_BUFFER struct buffer picture = {0};
    request->style.width = terminal_width();
    screen_print(&request->tracker, &request->style, clock_wall_seconds(), &picture);
    if (request->shows_time) {
        buffer_add_text(&picture, "Updated at ");
        print_now(&picture);
    }
    buffer_add_text(&picture, terminal->redraws ? "" : "...\n");
    if (!request->exits.count)
        buffer_printf(&picture, "Press %s to exit\n", terminal->reads_keys ? "any key" : "^C");
    return terminal_draw(terminal, buffer_text(&picture));
}

static int watch(struct watch_request *request)
{
    struct error err;
    if (!find_logs(request, &err))
        return command_fail(&err);
    if (!request->tracker.logs.count) {
        (void)fputs("WARNING: No jobs found, exiting...\n", stderr);
        return 0;
    }
    struct terminal terminal = terminal_open(request->redraws, request->reads_keys);
    const struct exit_condition *ending = NULL;
    bool ok = true;
    while ((ok = tracker_update(&request->tracker, &err)) && draw(request, &terminal) &&
           !(ending = first_that_holds(request)) && terminal_pause(&terminal, request->interval_ms))
        continue;
    terminal_close(&terminal);
    if (!ending)
        return ok ? 0 : command_fail(&err);
    AUTO_BUFFER struct buffer now = {0};
    print_now(&now);
    (void)printf("Exiting with code %d because of condition \"%s %s\" at %s", ending->status,
                 ending->words[0], ending->words[1], now.data);
    return ending->status;
}

static int run(int argc, char **argv)
{
    __attribute__((cleanup(watch_request_release))) struct watch_request request = {0};
    struct error err;
    return watch_request_parse(&request, argc, argv, &err) ? watch(&request) : command_fail(&err);
}

const struct command command_watch_q = {
    .name = "watch_q",
    .htcondor_name = "condor_watch_q",
    .summary = "Watch jobs progress",
    .run = run,
};
