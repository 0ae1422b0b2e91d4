/* kuntur dag: how workflows stand, in words or drawn. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/dag/summary.h"
#include "cli/options/option_table.h"
#include "client/json_text.h"
#include "client/workflow.h"
#include "dag/dot.h"
#include "dag/parse.h"

enum {
    OPTION_JSON = OPTION_FIRST_OWN,
    OPTION_ALL,
    USUAL_LIMIT = 5
};

enum {
    EXIT_DAG_FAILED = 2,
    EXIT_DAG_UNFINISHED = 3
};

static const char usage[] =
    "status [-json] [-all] [ID | FILE]\n"
    "       kuntur dag graph [ID | FILE]\n\n"
    "status shows a DAG's progress, what is held, and why nodes failed. It exits with 0 if the DAG\n"
    "succeeded, 2 if it failed or was removed, 3 if it has not ended, and 1 if it cannot tell.\n"
    "graph writes the DAG for Graphviz, coloured by state.\n\n"
    "FILE means its latest run. Without ID or FILE: your DAGs in the queue, or else your latest.\n\n"
    "Examples:\n"
    "  kuntur dag status\n"
    "  kuntur dag status --json 12\n"
    "  kuntur dag graph diamond.dag | dot -Tsvg >diamond.svg";

static const struct option_row options[] = {
    {"json", 1, OPTION_JSON, "", "Print a JSON array, with an object for each DAG; implies -all"},
    {"all", 1, OPTION_ALL, "", "List every failed node and held job, rather than the first 5"},
    {0},
};

struct request {
    const char *action;
    const char *name; /* may be NULL */
    bool as_json, lists_all;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    request->as_json |= use->id == OPTION_JSON;
    request->lists_all |= use->id != OPTION_OPERAND;
    if (use->id != OPTION_OPERAND)
        return true;
    if (request->name)
        return error_set(err, ERROR_INVALID, "unexpected '%s': name one DAG", use->typed);
    *(request->action ? &request->name : &request->action) = use->typed;
    return true;
}

static bool refuse_none(const char *name, struct error *err)
{
    if (name)
        return error_set(err, ERROR_NOT_FOUND, "no run of '%s' is in the queue or in history", name);
    return error_set(err, ERROR_NOT_FOUND,
                     "you have no DAG in the queue or in history: condor_submit_dag starts one");
}

/* A failure outweighs what has not ended. */
static int exit_status(const json_t *summaries)
{
    int status = 0;
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        const char *state = json_string_value(json_object_get(json_array_get(summaries, i), "state"));
        if (text_equal(state, "failed") || text_equal(state, "removed"))
            return EXIT_DAG_FAILED;
        if (!text_equal(state, "succeeded"))
            status = EXIT_DAG_UNFINISHED;
    }
    return status;
}

static bool show_status(const struct request *request, const struct config *config, int *status,
                        struct error *err)
{
    __attribute__((cleanup(found_jobs_release))) struct found_jobs found = {0};
    if (!find_dags(config, request->name, &found, err) || !(found.count || refuse_none(request->name, err)))
        return false;
    AUTO_CHANNEL struct channel *channel = client_open_access(config, NULL, NULL, err);
    if (!channel)
        return false;
    json_auto_t *summaries = json_array();
    AUTO_BUFFER struct buffer text = {0};
    bool in_colour = output_takes_colour();
    VEC_FOREACH (job, &found) {
        json_t *summary = dag_summarize(channel, job, request->lists_all ? INT64_MAX : USUAL_LIMIT, err);
        if (!summary)
            return false;
        (void)json_array_append_new(summaries, summary);
        if (!request->as_json)
            dag_summary_print(summary, in_colour, &text);
    }
    if (request->as_json)
        json_show(summaries);
    (void)fputs(buffer_text(&text), stdout);
    *status = exit_status(summaries);
    return true;
}

static bool draw_file(const struct config *config, const char *file, struct error *err)
{
    AUTO_STRINGS struct strings paths = {0};
    AUTO_STRINGS struct strings warnings = {0};
    strings_add(&paths, file);
    struct dag_files files = {
        .paths = &paths, .allows_any_name = config_bool(config, KNOB_DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS)};
    CLEANUP(dag_free) struct dag *dag = dag_parse(&files, &warnings, err);
    if (!dag)
        return false;
    CLEANUP(dag_progress_free) struct dag_progress *progress = dag_progress_new(dag);
    dot_print(progress, file, bytes_of_text(""), stdout);
    return true;
}

static bool show_graph(const char *name, const struct config *config, struct error *err)
{
    __attribute__((cleanup(found_jobs_release))) struct found_jobs found = {0};
    struct job_id id;
    bool is_file = name && !job_id_parse(name, &id);
    if (!find_dags(config, name, &found, err)) {
        if (!is_file)
            return false;
        (void)fprintf(stderr, "WARNING: drawn without its progress: %s\n", err->text);
    }
    if (!found.count)
        return is_file ? draw_file(config, name, err) : refuse_none(name, err);
    if (found.count > 1)
        return error_set(err, ERROR_INVALID, "%zu such DAGs are in the queue: name one by its id",
                         found.count);
    AUTO_CHANNEL struct channel *channel = client_open_access(config, NULL, NULL, err);
    __attribute__((cleanup(dag_view_release))) struct dag_view view = {0};
    if (!channel || !dag_view_load(channel, found.items->ad, &view, err))
        return false;
    AUTO_FREE char *file = job_dag_file(found.items->ad);
    if (view.progress)
        dot_print(view.progress, file ?: "", bytes_of_text(""), stdout);
    else if (!is_file)
        return error_set(err, ERROR_NOT_FOUND, "the DAG has not begun: name its file, '%s', to draw that",
                         file);
    return view.progress || draw_file(config, name, err);
}

static bool act(const struct request *request, int *status, struct error *err)
{
    bool is_graph = text_equal(request->action ?: "", "graph");
    if (!is_graph && !text_equal(request->action ?: "", "status"))
        return error_set(err, ERROR_INVALID,
                         "say 'kuntur dag status' or 'kuntur dag graph': -help tells of both");
    if (is_graph && request->lists_all)
        return error_set(err, ERROR_INVALID, "-json and -all are options of status, not of graph");
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    return config &&
           (is_graph ? show_graph(request->name, config, err) : show_status(request, config, status, err));
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct request request = {0};
    struct error err;
    int status = 0;
    bool ok = options_parse(&parser, argc, argv, &request, &err) && act(&request, &status, &err);
    return ok ? status : command_fail(&err);
}

const struct command command_dag = {
    .name = "dag",
    .summary = "Show a workflow's progress and why its nodes failed, or draw it",
    .run = run,
};
