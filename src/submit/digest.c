/* What our own rules make of a digest is incomplete, so only the differences between its jobs are used. */
#include "submit/digest.h"

#include "base/clock.h"
#include "classad/print.h"
#include "submit/quoting.h"

#define DIRECTORY_LINE "FACTORY.Iwd="

/* Commands that a digest leaves out, though the rules need them to make sense of others. The last one wins.
 */
static const struct {
    const char *command, *attribute;
} implied[] = {
    {"executable", "Cmd"},
    {"transfer_executable", "TransferExecutable"},
    {"should_transfer_files", "ShouldTransferFiles"},
    {"accounting_group", "AcctGroup"},
    {"accounting_group_user", "AcctGroupUser"},
    {"max_retries", "JobMaxRetries"},
    {"request_gpus", "RequestGPUs"},
    {"docker_image", "DockerImage"},
    {"container_image", "ContainerImage"},
    {"container_image", "ContainerImageFullPath"},
};

struct relay {
    const struct submit_sink *sink;
    struct classad *cluster;
};

static bool relay_reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    const struct relay *relay = context;
    return relay->sink->reserve(relay->sink->context, reservation, err);
}

static bool relay_cluster(void *context, struct classad *ours, struct error *err)
{
    const struct relay *relay = context;
    const attr_id of_each_job[] = {ATTR("JobStatus"), ATTR("HoldReason"), ATTR("HoldReasonCode")};
    for (size_t i = 0; i < COUNT_OF(of_each_job); i++)
        if (!classad_has(relay->cluster, of_each_job[i]))
            classad_copy_attr(relay->cluster, of_each_job[i], ours, of_each_job[i]);
    return relay->sink->cluster(relay->sink->context, relay->cluster, err);
}

static bool relay_job(void *context, struct classad *ours, struct error *err)
{
    const struct relay *relay = context;
    AUTO_AD struct classad *changes = classad_new(NULL);
    classad_update(changes, ours);
    classad_inherit(changes, ATTR("Requirements")); /* the digest never has the user's own */
    return relay->sink->job(relay->sink->context, changes, err);
}

static void add_implied(const struct classad *cluster, struct submit_settings *settings,
                        struct strings *values)
{
    for (size_t i = 0; i < COUNT_OF(implied); i++) {
        attr_id attr = attr_of(implied[i].attribute);
        const char *string = classad_get_string(cluster, attr, NULL);
        AUTO_BUFFER struct buffer value = {0};
        if (!string && !classad_print_attr(cluster, attr, CLASSAD_OLD, &value))
            continue;
        strings_add(values, string ?: buffer_text(&value));
        VEC_PUSH(settings,
                 (struct submit_setting){implied[i].command, values->items[values->count - 1], false});
    }
    /* The first job's environment stands in for the user's. */
    VEC_PUSH(settings, (struct submit_setting){"getenv", "*", true});
}

static char *directory_of(const struct digest *digest, const struct source *source)
{
    const char *text = buffer_text(&source->text), *line = strstr(text, "\n" DIRECTORY_LINE);
    const char *path = text_after(line ? line + 1 : text, DIRECTORY_LINE);
    return path ? xstrndup(path, strcspn(path, "\n"))
                : xstrdup(classad_get_string(digest->cluster, ATTR("Iwd"), ""));
}

bool digest_expand(const struct config *config, const struct digest *digest, const struct submit_sink *sink,
                   struct error *err)
{
    AUTO_SOURCE struct source source = {0};
    AUTO_STRINGS struct strings environment = {0}, values = {0};
    if (!source_from_text(&source, "the submit digest", digest->text, err) ||
        !environment_parse_quoted(classad_get_string(digest->cluster, ATTR("Environment"), ""), &environment,
                                  err))
        return false;
    VEC_PUSH(&environment, NULL);
    AUTO_FREE char *directory = directory_of(digest, &source);
    if (*directory != '/')
        return error_set(err, ERROR_INVALID, "the submit digest names no absolute directory");

    struct submit_settings settings = {0};
    add_implied(digest->cluster, &settings, &values);
    const struct submit_options options = {.config = config,
                                           .directory = directory,
                                           .environment = environment.items,
                                           .now = clock_wall_seconds(),
                                           .settings = &settings,
                                           .skip_file_checks = true,
                                           .sealed_items = &digest->items};
    struct relay relay = {sink, digest->cluster};
    struct submit *submit =
        submit_new(&options, &(struct submit_sink){relay_reserve, relay_cluster, relay_job, &relay});
    bool expanded = submit_read(submit, &source, err) && submit_finish(submit, err);
    submit_free(submit);
    VEC_RELEASE(&settings);
    return expanded;
}
