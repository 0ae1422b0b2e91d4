/* The job's standard streams, and the files that travel with it. */
#include <ctype.h>
#include <errno.h>

#include "base/file.h"
#include "base/job.h"
#include "classad/eval.h"
#include "submit/rules/rules.h"
#include "submit/size.h"

enum {
    WHEN_ON_EXIT,
    WHEN_ON_EXIT_OR_EVICT,
    WHEN_ON_SUCCESS,
};

static const char *const modes[] = {"YES", "NO", "IF_NEEDED", NULL};
static const char *const moments[] = {"ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS", NULL};

/* All of them fill TransferInput. */
static const enum submit_command_id input_lists[] = {CMD_transfer_input_files, CMD_public_input_files,
                                                     CMD_transfer_common_input};

static size_t moment_of(struct draft *draft)
{
    const char *text = draft_text(draft, CMD_when_to_transfer_output);
    return text && !text_equal_nocase(text, "NEVER")
               ? draft_choose(draft, CMD_when_to_transfer_output, text, moments)
               : WHEN_ON_EXIT;
}

enum transfer_mode transfer_mode_of(struct draft *draft)
{
    if (draft->options->spools)
        return TRANSFER_YES;
    const char *text =
        draft_text_or(draft, CMD_should_transfer_files, KNOB_SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES);
    if (text && (text_equal_nocase(text, "TRUE") || text_equal_nocase(text, "ALWAYS")))
        return TRANSFER_YES;
    if (text && (text_equal_nocase(text, "FALSE") || text_equal_nocase(text, "NEVER")))
        return TRANSFER_NO;
    size_t mode = text ? draft_choose(draft, CMD_should_transfer_files, text, modes) : TRANSFER_IF_NEEDED;
    if (mode == TRANSFER_IF_NEEDED && !draft_text(draft, CMD_should_transfer_files) &&
        moment_of(draft) == WHEN_ON_EXIT_OR_EVICT)
        return TRANSFER_YES;
    return (enum transfer_mode)mode;
}

static void refuse_without_transfer(struct draft *draft, enum submit_command_id command)
{
    draft_fail(draft, command,
               "should_transfer_files is NO, so nothing is transferred: remove one of the two");
}

void rule_transfer_mode(struct draft *draft)
{
    enum transfer_mode mode = transfer_mode_of(draft);
    size_t moment = moment_of(draft);
    const char *when = draft_text(draft, CMD_when_to_transfer_output);
    bool never = when && text_equal_nocase(when, "NEVER");
    draft_set_string(draft, ATTR("ShouldTransferFiles"), modes[mode]);
    if (mode != TRANSFER_YES)
        draft_set_string(draft, ATTR("FileSystemDomain"),
                         config_string(draft->config, KNOB_FILESYSTEM_DOMAIN));
    if (mode == TRANSFER_NO) {
        if (when && !never)
            refuse_without_transfer(draft, CMD_when_to_transfer_output);
        if (draft_text(draft, CMD_output_destination))
            refuse_without_transfer(draft, CMD_output_destination);
        if (draft_text(draft, CMD_output_directory))
            refuse_without_transfer(draft, CMD_output_directory);
        if (draft_bool(draft, CMD_transfer_executable, false))
            refuse_without_transfer(draft, CMD_transfer_executable);
        return;
    }
    if (draft_text(draft, CMD_output_destination) && draft_text(draft, CMD_output_directory))
        draft_fail(draft, CMD_output_directory,
                   "output_destination says where the output goes too: remove one of the two");
    if (never)
        draft_fail(draft, CMD_when_to_transfer_output, "that needs should_transfer_files = NO");
    if (moment == WHEN_ON_EXIT_OR_EVICT && mode == TRANSFER_IF_NEEDED)
        draft_fail(draft, CMD_when_to_transfer_output,
                   "that needs should_transfer_files = YES, not IF_NEEDED");
    draft_set_string(draft, ATTR("WhenToTransferOutput"), moments[moment]);
}

static bool is_local(const char *name)
{
    return !strstr(name, "://") && !strstr(name, "$$(");
}

static bool is_checked(struct draft *draft, const char *name)
{
    return !draft->options->skip_file_checks && is_local(name) &&
           !draft_bool(draft, CMD_skip_filechecks, false);
}

static bool is_lenient(struct draft *draft)
{
    return config_bool(draft->config, KNOB_SUBMIT_SKIP_FILECHECKS) &&
           draft_bool(draft, CMD_skip_filechecks, true);
}

static void report(struct draft *draft, enum submit_command_id command, struct file_facts *facts,
                   const char *verb, const char *path)
{
    if (!facts->problem || facts->reported)
        return;
    facts->reported = true;
    AUTO_FREE char *trouble =
        xasprintf("%s%scannot %s '%s': %s", draft->files.as_other ? draft->owner : "",
                  draft->files.as_other ? " " : "", verb, path, strerror(facts->problem));
    if (is_lenient(draft))
        draft_warn(draft, command, "%s; the job will be held unless that is put right in time", trouble);
    else
        draft_fail(draft, command, "%s; put that right, or set skip_filechecks = true", trouble);
}

static void check_input(struct draft *draft, enum submit_command_id command, const char *name)
{
    if (!is_checked(draft, name))
        return;
    const char *path = draft_path(draft, name);
    report(draft, command, files_examine(&draft->files, path), "read", path);
}

/* Output that is transferred gets the directories that it needs. */
static bool makes_directories(struct draft *draft)
{
    return transfer_mode_of(draft) == TRANSFER_YES &&
           !universe_is_local(classad_get_int(draft->ad, ATTR("JobUniverse"), 0));
}

static void check_output(struct draft *draft, enum submit_command_id command, const char *name)
{
    if (!is_checked(draft, name) || text_after(name, "/dev/") ||
        (command != CMD_log && draft_text(draft, CMD_output_directory)))
        return;
    const char *slash = strrchr(name, '/');
    AUTO_FREE char *above = slash ? xstrndup(name, (size_t)(slash - name) + 1) : NULL;
    const char *directory = above ? draft_path(draft, above) : draft_directory(draft);
    struct file_facts *facts = files_examine_destination(&draft->files, directory);
    if (!facts->problem || facts->reported)
        return;
    if (facts->problem == ENOENT && command != CMD_log && is_lenient(draft) && makes_directories(draft))
        return;
    AUTO_FREE char *path = path_join(draft_directory(draft), name);
    if (!files_may_overwrite(&draft->files, path))
        report(draft, command, facts, "write", path);
}

/* Where a warning is enough, the access point gives it, since it tries to write the log. */
void check_log(struct draft *draft, const char *name)
{
    if (!is_lenient(draft))
        check_output(draft, CMD_log, name);
}

struct stream {
    enum submit_command_id file, transfer, stream;
    attr_id file_attr, transfer_attr, stream_attr;
    void (*check)(struct draft *draft, enum submit_command_id command, const char *name);
};

static void set_stream(struct draft *draft, const struct stream *stream)
{
    const char *name = draft_text(draft, stream->file);
    bool transfers = draft_bool(draft, stream->transfer, true),
         streams = draft_bool(draft, stream->stream, false);
    draft_set_string(draft, stream->file_attr, name ? name : NULL_FILE);
    if (!name || text_equal(name, NULL_FILE) || !transfers) {
        draft_set_bool(draft, stream->transfer_attr, false);
        return;
    }
    draft_set_bool(draft, stream->stream_attr, streams);
    stream->check(draft, stream->file, name);
}

void rule_input(struct draft *draft)
{
    set_stream(draft, &(struct stream){CMD_input, CMD_transfer_input, CMD_stream_input, ATTR("In"),
                                       ATTR("TransferIn"), ATTR("StreamIn"), check_input});
}

void rule_output(struct draft *draft)
{
    set_stream(draft, &(struct stream){CMD_output, CMD_transfer_output, CMD_stream_output, ATTR("Out"),
                                       ATTR("TransferOut"), ATTR("StreamOut"), check_output});
}

void rule_error(struct draft *draft)
{
    set_stream(draft, &(struct stream){CMD_error, CMD_transfer_error, CMD_stream_error, ATTR("Err"),
                                       ATTR("TransferErr"), ATTR("StreamErr"), check_output});
}

/* Returns whether the command is set, which it may be to an empty list. */
static bool add_list(struct draft *draft, enum submit_command_id command, struct strings *names)
{
    const char *text = draft_text(draft, command);
    if (!text)
        return false;
    AUTO_FREE char *list = draft_unquoted(text);
    strings_split(names, list, ",\n");
    if (names->count && transfer_mode_of(draft) == TRANSFER_NO)
        refuse_without_transfer(draft, command);
    return true;
}

static void set_list(struct draft *draft, attr_id attr, const struct strings *names)
{
    buffer_truncate(&draft->scratch, 0);
    strings_join(names, ",", &draft->scratch);
    draft_set_string(draft, attr, buffer_text(&draft->scratch));
}

void rule_input_files(struct draft *draft)
{
    AUTO_STRINGS struct strings names = {0};
    for (size_t i = 0, checked = 0; i < COUNT_OF(input_lists); i++)
        for (add_list(draft, input_lists[i], &names); checked < names.count; checked++)
            check_input(draft, input_lists[i], names.items[checked]);
    AUTO_FREE char *image = image_to_transfer(draft);
    if (image) {
        check_input(draft, CMD_container_image, image);
        strings_add(&names, image);
    }
    add_proxy(draft, &names);
    if (names.count)
        set_list(draft, ATTR("TransferInput"), &names);
}

void rule_output_files(struct draft *draft)
{
    AUTO_STRINGS struct strings names = {0};
    if (add_list(draft, CMD_transfer_output_files, &names))
        set_list(draft, ATTR("TransferOutput"), &names);
    AUTO_STRINGS struct strings saved = {0};
    if (add_list(draft, CMD_transfer_checkpoint_files, &saved))
        set_list(draft, ATTR("TransferCheckpoint"), &saved);
}

static bool brings_plugin(struct draft *draft, const char *method)
{
    const char *text = draft_text(draft, CMD_transfer_plugins);
    AUTO_FREE char *bare = draft_unquoted(text ? text : "");
    AUTO_STRINGS struct strings plugins = {0}, methods = {0};
    strings_split(&plugins, bare, ";");
    VEC_FOREACH (plugin, &plugins) {
        char *equals = strchr(*plugin, '=');
        if (!equals) {
            draft_fail(draft, CMD_transfer_plugins, "write each plugin as METHOD,METHOD = PATH");
            break;
        }
        *equals = '\0';
        strings_split(&methods, *plugin, LIST_SEPARATORS);
    }
    return strings_contain_nocase(&methods, method);
}

static void add_url_methods(struct draft *draft, enum submit_command_id command, struct strings *methods)
{
    const char *text = draft_text(draft, command);
    for (const char *end = text; end && (end = strstr(end, "://")); end++) {
        const char *start = end;
        while (start > text && (isalnum((unsigned char)start[-1]) || strchr("-.", start[-1])))
            start--;
        AUTO_FREE char *method = xstrndup(start, (size_t)(end - start));
        if (*method && !strings_contain_nocase(methods, method) && !brings_plugin(draft, method))
            strings_add(methods, method);
    }
}

void rule_url_methods(struct draft *draft)
{
    AUTO_STRINGS struct strings methods = {0};
    for (size_t i = 0; i < COUNT_OF(input_lists); i++)
        add_url_methods(draft, input_lists[i], &methods);
    static const enum submit_command_id places[] = {
        CMD_transfer_output_remaps, CMD_output_destination, CMD_executable, CMD_input, CMD_output, CMD_error};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        add_url_methods(draft, places[i], &methods);
    AUTO_FREE char *image = image_to_transfer(draft);
    if (image)
        add_url_methods(draft, CMD_container_image, &methods);
    if (methods.count)
        set_list(draft, ATTR("WantTransferPluginMethods"), &methods);
}

static int64_t measure_kib(struct draft *draft, const char *name)
{
    return is_local(name) ? files_measure_kib(&draft->files, draft_path(draft, name)) : 0;
}

static int64_t stated_kib(struct draft *draft, enum submit_command_id command, int64_t measured)
{
    const char *text = draft_text(draft, command);
    struct size size = {measured, false};
    const char *rest = text ? size_read(text, SIZE_KIB, &size) : "";
    if (!rest || *rest)
        draft_fail(draft, command, "write a size, such as 500 MB");
    return size.amount;
}

/* As in HTCondor, one job's files stand for those of the others, so that they all ask for the same disk. */
void rule_sizes(struct draft *draft)
{
    const struct classad *job = draft->ad;
    const char *executable = classad_get_string(job, ATTR("Cmd"), "");
    int64_t program = *executable == '/' ? measure_kib(draft, executable) : 0;
    int64_t total = classad_get_bool(job, ATTR("TransferExecutable"), true) ? program : 0;
    if (classad_get_bool(job, ATTR("TransferIn"), true))
        total += measure_kib(draft, classad_get_string(job, ATTR("In"), NULL_FILE));
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, classad_get_string(job, ATTR("TransferInput"), ""), ",");
    VEC_FOREACH (name, &names)
        total += measure_kib(draft, *name);
    draft_set_int(draft, ATTR("ExecutableSize"), program);
    draft_set_int(draft, ATTR("TransferInputSizeMB"), (total + 1023) / 1024);
    draft->varies = false;
    draft_set_int(draft, ATTR("ImageSize"), stated_kib(draft, CMD_image_size, program));
    draft_set_int(draft, ATTR("DiskUsage"), stated_kib(draft, CMD_disk_usage, total));
}
