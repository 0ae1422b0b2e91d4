/* kuntur check: what is wrong or doubtful in a configuration. */
#include <jansson.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "client/json_text.h"
#include "config/check.h"
#include "net/role.h"
#include "net/rules.h"

enum {
    OPTION_JSON = OPTION_FIRST_OWN,
    EXIT_WARNINGS = 2
};

static const char usage[] =
    "[-json] [FILE]\n\n"
    "Examines this host's configuration, or FILE and all that it brings in, as each daemon would read it.\n"
    "It exits with 1 if there is an error, which keeps a daemon from starting; with 2 if there is a "
    "warning,\n"
    "about a setting that does not do what it seems to; and with 0 if there are at most notes.\n\n"
    "Examples:\n"
    "  kuntur check\n"
    "  kuntur check new.conf && cp new.conf /etc/kuntur/kuntur.conf\n"
    "  kuntur check --json | jq '.findings[].message'";

static const struct option_row options[] = {
    {"json", 1, OPTION_JSON, "", "Print a JSON object"},
    {0},
};

static const struct {
    const char *name, *colour;
} severities[SEVERITY_COUNT] = {{"note", "\033[36m"}, {"warning", "\033[33m"}, {"error", "\033[31m"}};

struct request {
    const char *file;
    bool as_json;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_JSON)
        request->as_json = true;
    else if (request->file)
        return error_set(err, ERROR_INVALID, "unexpected '%s': name one file", use->typed);
    else
        request->file = use->typed;
    return true;
}

static void examine(const char *file, enum role role, struct findings *findings)
{
    struct error err;
    struct config_options as_daemon = {.subsystem = role_names(role)->subsystem, .root_file = file};
    CLEANUP(config_free) struct config *config = config_load_with(&as_daemon, &err);
    if (!config) {
        findings_add(findings, SEVERITY_ERROR, "unreadable", err.text);
        return;
    }
    config_check(config, findings);
    if (role != ROLE_MASTER && !role_is_listed(config, role))
        return;
    CLEANUP(rules_free) struct rules *rules = rules_new(config, role, &err);
    if (!rules)
        findings_add(findings, SEVERITY_ERROR, "invalid", err.text);
}

static int by_place(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return strcmp(a->source ?: "", b->source ?: "") ?: a->line - b->line ?: strcmp(a->text, b->text);
}

static json_t *describe(const struct finding *finding)
{
    return json_pack("{ss ss so so so so so}", "severity", severities[finding->severity].name, "kind",
                     finding->kind, "file", json_of_text(finding->source), "line",
                     finding->line ? json_integer(finding->line) : json_null(), "name",
                     json_of_text(finding->name), "suggestion", json_of_text(finding->suggestion), "message",
                     json_of_text(finding->text));
}

static void print_finding(const struct finding *finding)
{
    bool in_colour = output_takes_colour();
    AUTO_BUFFER struct buffer text = {0};
    text_add_harmless(&text, bytes_of_text(finding->text));
    (void)printf("%s%s:%s %s\n", in_colour ? severities[finding->severity].colour : "",
                 severities[finding->severity].name, in_colour ? "\033[0m" : "", buffer_text(&text));
}

static void print_counts(const int counts[SEVERITY_COUNT])
{
    if (!counts[SEVERITY_ERROR] && !counts[SEVERITY_WARNING] && !counts[SEVERITY_NOTE]) {
        (void)puts("The configuration is in order.");
        return;
    }
    for (int i = SEVERITY_COUNT - 1; i >= 0; i--)
        (void)printf("%d %s%s%s", counts[i], severities[i].name, counts[i] == 1 ? "" : "s", i ? ", " : ".\n");
}

static int report(const struct findings *findings, bool as_json)
{
    int counts[SEVERITY_COUNT] = {0};
    json_t *list = json_array();
    VEC_FOREACH (finding, findings) {
        /* Most are found once for each daemon. */
        if (finding != findings->items && !by_place(finding - 1, finding))
            continue;
        counts[finding->severity]++;
        if (as_json)
            (void)json_array_append_new(list, describe(finding));
        else
            print_finding(finding);
    }
    json_auto_t *all = json_pack("{si si si so}", "errors", counts[SEVERITY_ERROR], "warnings",
                                 counts[SEVERITY_WARNING], "notes", counts[SEVERITY_NOTE], "findings", list);
    if (as_json)
        json_show(all);
    else
        print_counts(counts);
    return counts[SEVERITY_ERROR] ? 1 : counts[SEVERITY_WARNING] ? EXIT_WARNINGS : 0;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct request request = {0};
    struct error err;
    if (!options_parse(&parser, argc, argv, &request, &err))
        return command_fail(&err);
    AUTO_FINDINGS struct findings findings = {0};
    for (enum role role = ROLE_MASTER; role <= ROLE_EXECUTE; role++)
        examine(request.file, role, &findings);
    if (findings.count)
        qsort(findings.items, findings.count, sizeof *findings.items, by_place);
    return report(&findings, request.as_json);
}

const struct command command_check = {
    .name = "check",
    .summary = "Find mistakes in the configuration",
    .run = run,
};
