/* condor_dag_checker: finds what is wrong with DAG files, without submitting them. */
#include <stdio.h>

#include "classad/print.h"
#include "cli/command.h"
#include "cli/dag_check/check.h"
#include "cli/options/option_table.h"
#include "dag/statistics.h"

enum {
    EXIT_PROBLEMS = 1,
    EXIT_CANNOT_CHECK = 2
};

enum {
    ALLOW_ANY_NAME = OPTION_FIRST_OWN,
    CHECK_EXTERNAL,
    CHECK_DESCRIPTIONS,
    CHECK_SCRIPTS,
    CHECK_SUBDAGS,
    JOIN_NODES,
    NO_JOIN_NODES,
    PRINT_JSON,
    PRINT_STATISTICS,
    STRICT,
    USE_DAG_DIR,
};

static const struct option_row rows[] = {
    {"allowillegalchars", 5, ALLOW_ANY_NAME, "", "allow '+' in the names of nodes"},
    {"checkexternalfiles", 8, CHECK_EXTERNAL, "", "the same as the next three together"},
    {"checkjdl", 8, CHECK_DESCRIPTIONS, "", "check the nodes' submit descriptions"},
    {"checkscripts", 8, CHECK_SCRIPTS, "", "check that the nodes' scripts can be run"},
    {"checksubdags", 8, CHECK_SUBDAGS, "", "check the files of sub-DAGs"},
    {"strict", 6, STRICT, "", "those submit files and sub-DAGs must already exist"},
    {"usedagdir", 3, USE_DAG_DIR, "", "read each DAG from its own directory"},
    {"json", 4, PRINT_JSON, "", "print the problems and statistics as JSON"},
    {"statistics", 4, PRINT_STATISTICS, "", "print counts of nodes, edges and levels"},
    {"joinnodes", 4, JOIN_NODES, "", "count the join nodes that HTCondor would add (the default)"},
    {"nojoinnodes", 6, NO_JOIN_NODES, "", "count an edge from each parent to each child instead"},
    {"help", 1, OPTION_HELP, "", "print this"},
    {0},
};

struct request {
    struct check_request check;
    struct strings files;
    bool counts_join_nodes, prints_json, prints_statistics;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    int id = use->id;
    if (id == OPTION_OPERAND)
        strings_add(&request->files, use->typed);
    if (id == JOIN_NODES || id == NO_JOIN_NODES)
        request->counts_join_nodes = id == JOIN_NODES;
    request->check.allows_any_name |= id == ALLOW_ANY_NAME;
    request->check.checks_descriptions |= id == CHECK_DESCRIPTIONS || id == CHECK_EXTERNAL;
    request->check.checks_scripts |= id == CHECK_SCRIPTS || id == CHECK_EXTERNAL;
    request->check.checks_subdags |= id == CHECK_SUBDAGS || id == CHECK_EXTERNAL;
    request->check.needs_files |= id == STRICT;
    request->check.uses_dag_dir |= id == USE_DAG_DIR;
    request->prints_json |= id == PRINT_JSON;
    request->prints_statistics |= id == PRINT_STATISTICS;
    return !request->prints_json || !request->prints_statistics ||
           error_set(err, ERROR_INVALID, "-json has the statistics too: leave out -Statistics");
}

static void print_problems(const char *file, const struct dag_findings *findings, FILE *out)
{
    size_t count = findings->problems.count;
    if (!count)
        return;
    (void)fprintf(out, "Detected %zu issue%s in %s%s:\n", count, count > 1 ? "s" : "", file,
                  count == CHECK_MAX_PROBLEMS ? ", and looked no further" : "");
    VEC_FOREACH (problem, &findings->problems) {
        if (problem->place.line)
            (void)fprintf(out, "\t* %s:%d: %s\n", problem->place.file, problem->place.line, problem->text);
        else
            (void)fprintf(out, "\t* %s\n", problem->text);
    }
    (void)fputc('\n', out);
}

static void add_errors(const struct dag_findings *findings, struct classad *ad)
{
    AUTO_BUFFER struct buffer list = {0};
    VEC_FOREACH (problem, &findings->problems) {
        AUTO_AD struct classad *item = classad_new(NULL);
        classad_set_string(item, ATTR("Reason"), problem->text);
        classad_set_string(item, ATTR("SourceFile"), problem->place.file);
        classad_set_int(item, ATTR("SourceLine"), problem->place.line);
        if (problem->command)
            classad_set_string(item, ATTR("DagCommand"), problem->command);
        if (problem->command && text_equal(problem->command, "REJECT"))
            classad_set_bool(ad, ATTR("Rejected"), true);
        buffer_add_char(&list, list.size ? ',' : '{');
        classad_print_new(item, &list);
    }
    buffer_add_char(&list, '}');
    struct error ignored;
    AUTO_EXPR struct expr *errors = expr_parse(buffer_text(&list), CLASSAD_NEW, &ignored);
    if (errors)
        classad_set_expr(ad, ATTR("Errors"), errors);
    classad_set_int(ad, ATTR("NumErrors"), (int64_t)findings->problems.count);
}

static void describe(const struct request *request, const struct dag *dag,
                     const struct dag_findings *findings, struct classad *ad)
{
    dag_add_statistics(dag, request->counts_join_nodes, ad);
    VEC_FOREACH (problem, &findings->problems) {
        if (problem->is_cycle) {
            classad_set_bool(ad, ATTR("IsCyclic"), true);
            classad_set_string(ad, ATTR("DetectedCycle"), problem->text);
        }
    }
    if (request->prints_json && findings->problems.count)
        add_errors(findings, ad);
}

static bool check_file(const struct request *request, const char *file, struct classad_listing *listing)
{
    __attribute__((cleanup(dag_findings_release))) struct dag_findings findings = {0};
    CLEANUP(dag_free) struct dag *dag = check_dag_file(&request->check, file, &findings);
    VEC_FOREACH (warning, &findings.warnings)
        (void)fprintf(stderr, "WARNING: %s\n", *warning);
    if (!request->prints_json)
        print_problems(file, &findings, request->prints_statistics ? stderr : stdout);
    if (request->prints_json || request->prints_statistics) {
        AUTO_AD struct classad *ad = classad_new(NULL);
        AUTO_BUFFER struct buffer out = {0};
        describe(request, dag, &findings, ad);
        if (request->prints_json)
            classad_set_string(ad, ATTR("DagFile"), file);
        else
            buffer_printf(&out, "=== %s statistics ===\n", file);
        classad_listing_add(listing, ad, NULL, &out);
        (void)fputs(buffer_text(&out), stdout);
    }
    return !findings.problems.count;
}

static int cannot_check(const struct error *err)
{
    (void)command_fail(err);
    return EXIT_CANNOT_CHECK;
}

static int check_files(struct request *request)
{
    struct error err;
    if (!request->files.count) {
        error_fill(&err, ERROR_INVALID, "name the DAG file to check");
        return cannot_check(&err);
    }
    CLEANUP(config_free) struct config *config = config_load("DAGMAN", &err);
    if (!config)
        return cannot_check(&err);
    request->check.config = config;
    struct classad_listing listing = {.format =
                                          request->prints_json ? CLASSAD_FORMAT_JSON : CLASSAD_FORMAT_LONG};
    int status = 0;
    VEC_FOREACH (file, &request->files)
        if (!check_file(request, *file, &listing))
            status = EXIT_PROBLEMS;
    AUTO_BUFFER struct buffer end = {0};
    classad_listing_end(&listing, &end);
    (void)fputs(buffer_text(&end), stdout);
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[options] DAG-FILE...", {rows}, apply};
    struct request request = {.counts_join_nodes = true};
    struct error err;
    int status = options_parse_nocase(&parser, argc, argv, &request, &err) ? check_files(&request)
                                                                           : cannot_check(&err);
    strings_release(&request.files);
    return status;
}

const struct command command_dag_checker = {
    .name = "dag_checker",
    .htcondor_name = "condor_dag_checker",
    .summary = "Find what is wrong with a DAG, without submitting it",
    .run = run,
};
