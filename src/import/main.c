/* kuntur-import, which 'kuntur import' runs: a program apart, so that no other command loads SQLite. */
#include "client/json_text.h"
#include "import/import.h"

/* An option that was not given is an empty argument. */
enum argument {
    ARGUMENT_SOURCE = 1,
    ARGUMENT_QUEUE_LOG,
    ARGUMENT_HISTORY,
    ARGUMENT_DRY_RUN,
    ARGUMENT_JSON,
    ARGUMENT_COUNT
};

enum {
    EXIT_WITH_LOSSES = 2,
    FINDINGS_SHOWN = 100,
    RANGES_SHOWN = 8
};

static json_t *json_of_findings(const struct findings *findings)
{
    json_t *list = json_array();
    VEC_FOREACH (finding, &findings->all) {
        json_t *jobs = json_array();
        VEC_FOREACH (range, &(*finding)->jobs) {
            AUTO_BUFFER struct buffer text = {0};
            job_range_print(range, &text);
            json_array_append_new(jobs, json_of_text(buffer_text(&text)));
        }
        json_array_append_new(list,
                              json_pack("{so so}", "text", json_of_text((*finding)->text), "jobs", jobs));
    }
    return list;
}

static void print_json(const struct import *import)
{
    json_t *report =
        json_pack("{sb sI sI sI sI sI sI so so}", "dry_run", import->is_dry_run, "jobs",
                  (json_int_t)import->jobs, "dags", (json_int_t)import->dags, "jobs_to_come",
                  (json_int_t)import->to_come, "file_bytes", (json_int_t)import->file_bytes, "history",
                  (json_int_t)import->finished, "accounts", (json_int_t)import->accounts, "not_carried",
                  json_of_findings(&import->losses), "notes", json_of_findings(&import->notes));
    json_show(report);
    json_decref(report);
}

static void add_findings(const char *heading, const struct findings *findings, struct buffer *out)
{
    if (findings->all.count)
        buffer_printf(out, "\n%s:\n", heading);
    for (size_t i = 0; i < MIN(findings->all.count, (size_t)FINDINGS_SHOWN); i++) {
        const struct finding *finding = findings->all.items[i];
        buffer_add_text(out, "  ");
        for (size_t j = 0; j < MIN(finding->jobs.count, (size_t)RANGES_SHOWN); j++) {
            buffer_add_text(out, j ? ", " : "");
            job_range_print(&finding->jobs.items[j], out);
        }
        if (finding->jobs.count)
            buffer_add_text(out, finding->jobs.count > RANGES_SHOWN ? " and more: " : ": ");
        text_add_harmless(out, bytes_of_text(finding->text));
        buffer_add_char(out, '\n');
    }
    if (findings->all.count > FINDINGS_SHOWN)
        buffer_printf(out, "  and %zu more, which --dry-run --json lists\n",
                      findings->all.count - FINDINGS_SHOWN);
}

static void print_text(const struct import *import)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out,
                  "Queued jobs:    %zu\n  DAGs:         %zu\nJobs to come:   %zu\nSpooled files:  %.1f MB\n"
                  "Finished jobs:  %zu\nAccounts:       %zu\n",
                  import->jobs, import->dags, import->to_come, (double)import->file_bytes / 1e6,
                  import->finished, import->accounts);
    add_findings("Not carried", &import->losses, &out);
    add_findings("Notes", &import->notes, &out);
    if (import->is_dry_run)
        buffer_add_text(&out, "\nThis was a dry run: nothing was imported.\n");
    (void)fputs(buffer_text(&out), stdout);
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT) {
        (void)fputs("kuntur-import is started by 'kuntur import'\n", stderr);
        return EXIT_FAILURE;
    }
    struct error err;
    CLEANUP(config_free) struct config *config = config_load("SCHEDD", &err);
    struct import import = {.config = config,
                            .source = argv[ARGUMENT_SOURCE],
                            .queue_log = *argv[ARGUMENT_QUEUE_LOG] ? argv[ARGUMENT_QUEUE_LOG] : NULL,
                            .history = *argv[ARGUMENT_HISTORY] ? argv[ARGUMENT_HISTORY] : NULL,
                            .is_dry_run = *argv[ARGUMENT_DRY_RUN]};
    int status = EXIT_FAILURE;
    if (config && import_site(&import, &err)) {
        (*argv[ARGUMENT_JSON] ? print_json : print_text)(&import);
        status = import.losses.all.count ? EXIT_WITH_LOSSES : EXIT_SUCCESS;
    } else {
        (void)fprintf(stderr, "ERROR: %s\nNothing was imported.\n", err.text);
    }
    findings_release(&import.losses);
    findings_release(&import.notes);
    return status;
}
