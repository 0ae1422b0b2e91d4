/* kuntur-import, which 'kuntur import' runs: a program apart, so that no other command loads SQLite. */
#include "client/json_text.h"
#include "import/import.h"

enum {
    EXIT_WITH_LOSSES = 2
};

static void print_json(const struct import *import)
{
    json_t *losses = json_array();
    VEC_FOREACH (loss, &import->losses)
        json_array_append_new(losses, json_of_text(*loss));
    json_t *report = json_pack("{sI sI sI sI so}", "jobs", (json_int_t)import->jobs, "spooled",
                               (json_int_t)import->spooled, "history", (json_int_t)import->finished,
                               "accounts", (json_int_t)import->accounts, "not_carried", losses);
    (void)json_dumpf(report, stdout, JSON_INDENT(2));
    (void)putchar('\n');
    json_decref(report);
}

static void print_text(const struct import *import)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out,
                  "Queued jobs:   %zu (%zu with spooled files)\nFinished jobs: %zu\nAccounts:      %zu\n",
                  import->jobs, import->spooled, import->finished, import->accounts);
    VEC_FOREACH (loss, &import->losses) {
        buffer_add_text(&out, "Not carried: ");
        text_add_harmless(&out, bytes_of_text(*loss));
        buffer_add_char(&out, '\n');
    }
    (void)fputs(buffer_text(&out), stdout);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("kuntur-import is started by 'kuntur import'\n", stderr);
        return EXIT_FAILURE;
    }
    struct error err;
    struct import import = {.source = argv[2]};
    CLEANUP(config_free) struct config *config = config_load("SCHEDD", &err);
    int status = EXIT_FAILURE;
    if (config && import_site(&import, config, &err)) {
        (text_equal(argv[1], "json") ? print_json : print_text)(&import);
        status = import.losses.count ? EXIT_WITH_LOSSES : EXIT_SUCCESS;
    } else {
        (void)fprintf(stderr, "ERROR: %s\nNothing was imported.\n", err.text);
    }
    strings_release(&import.losses);
    return status;
}
