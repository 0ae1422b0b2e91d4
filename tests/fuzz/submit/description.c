/* Any text as a submit file, with its jobs then held against a machine. */
#include <stdio.h>

#include "sink.h"
#include "submit/fit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool take_job(void *context, struct classad *ad, struct error *err)
{
    fit_add_job(context, ad);
    return true;
}

/* It could run a command, or read its way through the file system. */
static bool reaches_out(const char *text)
{
    bool may_queue_from = strcasestr(text, "from") || strchr(text, '$');
    return strcasestr(text, "include") || strcasestr(text, "$ENV") || strcasestr(text, "SPOOL") ||
           strchr(text, '/') || strstr(text, "..") || (may_queue_from && strchr(text, '|'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *input;
    if (!input)
        input = freopen("/dev/null", "r", stdin);
    struct error err;
    AUTO_FREE char *text = xasprintf("%.*s", (int)size, size ? (const char *)data : "");
    if (reaches_out(text))
        return -1;

    CLEANUP(fit_free) struct fit *fit = fit_new(1);
    const struct submit_options options = {.config = shared_config(),
                                           .directory = "/proc/sys/kernel/random",
                                           .environment = (char *[]){"A=1", "B=x y", NULL},
                                           .allow_missing_features = true,
                                           .warn_of_unused = true};
    CLEANUP(submit_free)
    struct submit *submit = submit_new(&options, &(struct submit_sink){reserve, take_cluster, take_job, fit});
    AUTO_FREE char *whole = xasprintf("executable = /bin/sh\n%s", text);
    AUTO_SOURCE struct source source = {0};
    if (source_from_text(&source, "job.sub", bytes_of_text(whole), &err) &&
        submit_read(submit, &source, &err) && submit_finish(submit, &err)) {
        AUTO_AD struct classad *machine = classad_new(NULL);
        (void)fit_add_machine(fit, machine);
        free(fit_explain(fit));
    }
    return 0;
}
