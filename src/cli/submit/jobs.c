#include "cli/submit/jobs.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/submit/advice.h"
#include "cli/submit/delivery.h"

static bool read_text(struct submit *submit, const char *name, const char *text, struct error *err)
{
    AUTO_SOURCE struct source source = {0};
    return source_from_text(&source, name, bytes_of_text(text), err) && submit_read(submit, &source, err);
}

static bool read_description(struct submit *submit, const struct submit_request *request, struct error *err)
{
    if (request->text)
        return read_text(submit, "the options", request->text, err) && submit_finish(submit, err);
    VEC_FOREACH (setting, &request->settings)
        if (!read_text(submit, "the command line", *setting, err))
            return false;
    bool is_on_command_line = request->queue.size && (request->settings.count || request->appended.count);
    const char *file = request->file                                   ? request->file
                       : is_on_command_line || request->is_interactive ? NULL
                                                                       : "-";
    AUTO_SOURCE struct source source = {0};
    if (file && !(source_from_file(&source, file, err) && submit_read(submit, &source, err)))
        return false;
    if (request->queue.size && submit_queue_statements(submit))
        return error_set(err, ERROR_INVALID,
                         "%s has a queue statement, and so has the command line: keep one", source.name);
    if (request->queue.size)
        return read_text(submit, "-queue", buffer_text(&request->queue), err) && submit_finish(submit, err);
    /* As in HTCondor, a description that is piped in needs no queue statement. */
    bool implies_queue = (!request->file || request->is_interactive) && !submit_queue_statements(submit);
    return (!implies_queue || read_text(submit, source.name ?: "-interactive", "queue", err)) &&
           submit_finish(submit, err);
}

void submit_print_warnings(const struct strings *warnings)
{
    VEC_FOREACH (warning, warnings)
        (void)fprintf(stderr, "WARNING: %s\n", *warning);
}

bool submit_jobs(const struct submit_request *request, const struct config *config, int32_t *cluster,
                 struct error *err)
{
    AUTO_FREE char *directory = getcwd(NULL, 0);
    if (!directory)
        return error_from_errno(err, "cannot find the current directory");
    const struct submit_options options = {
        .config = config,
        .directory = directory,
        .file_name = request->file && !text_equal(request->file, "-") ? request->file : NULL,
        .environment = environ,
        .now = clock_wall_seconds(),
        .max_jobs = (uint64_t)MAX(request->max_jobs, 0),
        .appended = &request->appended,
        .batch_name = request->batch_name,
        .batch_id = request->batch_id,
        .allow_missing_features = request->ads_file != NULL,
        .spools = request->spools,
        .allow_crlf_script = request->allow_crlf_script || !request->ads_file,
        .is_interactive = request->is_interactive,
        .skip_file_checks = request->skip_file_checks,
        .warn_of_unused =
            config_bool(config, KNOB_WARN_ON_UNUSED_SUBMIT_FILE_MACROS) != request->toggle_unused,
    };
    CLEANUP(delivery_free) struct delivery *delivery = delivery_new(request, config);
    struct submit_sink sink = delivery_sink(delivery);
    CLEANUP(submit_free) struct submit *submit = submit_new(&options, &sink);
    AUTO_STRINGS struct strings from_pool = {0};
    bool queued = read_description(submit, request, err) && delivery_commit(delivery, &from_pool, err);
    delivery_clear_progress(delivery);
    submit_print_warnings(submit_warnings(submit));
    submit_print_warnings(&from_pool);
    if (queued && delivery_fit(delivery))
        (request->waits ? advice_give_and_return : advice_give)(delivery_fit(delivery), config,
                                                                request->pool);
    *cluster = delivery_cluster(delivery);
    return queued;
}
