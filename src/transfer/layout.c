/* layout.c: the names of a job's executable and standard streams, read from its ad. */
#include "transfer/layout.h"

#include "base/file.h"
#include "base/text.h"
#include "classad/eval.h"
#include "protocol/parcel.h"
#include "transfer/url.h"

bool layout_needs_transfer(const struct classad *job, const char *slot_filesystem_domain)
{
    const char *should = classad_get_string(job, ATTR("ShouldTransferFiles"), "IF_NEEDED");
    if (text_equal_nocase(should, "YES"))
        return true;
    if (text_equal_nocase(should, "NO"))
        return false;
    if (classad_has(job, ATTR("WantTransferPluginMethods")) || classad_has(job, ATTR("TransferPlugins")))
        return true;
    const char *domain = classad_get_string(job, ATTR("FileSystemDomain"), "");
    return !*domain || !text_equal_nocase(domain, slot_filesystem_domain);
}

/* A transferred file is called "sandbox_name" in the sandbox, or with NULL keeps its own name. */
static struct layout_file place(const struct classad *job, attr_id attr, bool transferred,
                                const char *sandbox_name)
{
    const char *given = classad_get_string(job, attr, "");
    if (!*given || text_equal(given, NULL_FILE))
        return (struct layout_file){.path = xstrdup(NULL_FILE)};
    if (!transferred)
        return (struct layout_file){.path = xstrdup(given)};

    const char *iwd = classad_get_string(job, ATTR("Iwd"), "/");
    return (struct layout_file){.path = sandbox_name ? xstrdup(sandbox_name) : url_last_name(given),
                                .origin = url_resolve(iwd, given)};
}

static bool is_same_file(const struct layout_file *a, const struct layout_file *b, const char *directory)
{
    if (a->origin || b->origin)
        return a->origin && b->origin && text_equal(a->origin, b->origin);
    AUTO_FREE char *first = path_join(directory, a->path);
    AUTO_FREE char *second = path_join(directory, b->path);
    return text_equal(first, second);
}

struct layout layout_of_job(const struct classad *job, bool transfers)
{
    bool executable = transfers && classad_get_bool(job, ATTR("TransferExecutable"), true);
    bool input = transfers && classad_get_bool(job, ATTR("TransferIn"), true);
    bool output = transfers && classad_get_bool(job, ATTR("TransferOut"), true);
    bool error = transfers && classad_get_bool(job, ATTR("TransferErr"), true);
    struct layout layout = {
        .transfers = transfers,
        .executable = place(job, ATTR("Cmd"), executable, NULL),
        .input = place(job, ATTR("In"), input, NULL),
        .output = place(job, ATTR("Out"), output, SANDBOX_STDOUT),
        .error = place(job, ATTR("Err"), error, SANDBOX_STDERR),
    };
    const char *directory = transfers ? "" : classad_get_string(job, ATTR("Iwd"), "/");
    layout.error_joins_output = is_same_file(&layout.output, &layout.error, directory);
    if (layout.error_joins_output) {
        free(layout.error.path);
        free(layout.error.origin);
        layout.error = (struct layout_file){.path = xstrdup(layout.output.path)};
    }
    return layout;
}

void layout_release_files(struct layout *layout)
{
    struct layout_file *files[] = {&layout->executable, &layout->input, &layout->output, &layout->error};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        free(files[i]->path);
        free(files[i]->origin);
    }
    *layout = (struct layout){0};
}

bool layout_is_spooled(const struct classad *job)
{
    return classad_get_int(job, ATTR("StageInFinish"), 0) > 0;
}

bool layout_takes_checkpoints(const struct classad *job)
{
    return classad_has(job, ATTR("SuccessCheckpointExitCode"));
}

bool layout_saves_on_eviction(const struct classad *job)
{
    return text_equal_nocase(classad_get_string(job, ATTR("WhenToTransferOutput"), ""), "ON_EXIT_OR_EVICT");
}

bool layout_asks_for_streams(const struct classad *job)
{
    return classad_get_bool(job, ATTR("StreamOut"), false) || classad_get_bool(job, ATTR("StreamErr"), false);
}

bool layout_is_reserved(const char *name)
{
    static const char *const reserved[] = {SANDBOX_JOB_AD,      SANDBOX_MACHINE_AD, SANDBOX_TMP,
                                           SANDBOX_STDOUT,      SANDBOX_STDERR,     SPOOLED_EVENTS,
                                           SANDBOX_CHIRP_CONFIG};
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (text_equal(name, reserved[i]))
            return true;
    return false;
}
