/* FILE.condor.sub, the description of a DAG's own job, and the checks that come before it is written. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/version.h"
#include "base/words.h"
#include "config/source.h"
#include "dag/options.h"

#define USUAL_VARIABLES                                                                             \
    "CONDOR_CONFIG,_CONDOR_*,KUNTUR_*,XDG_STATE_HOME,PATH,PYTHONPATH,PERL*,PEGASUS_*,TZ,HOME,USER," \
    "LANG,LC_ALL,ASAN_OPTIONS,LSAN_OPTIONS,BEARER_TOKEN,BEARER_TOKEN_FILE"

static const char *const run_suffixes[] = {".condor.sub", ".lib.out", ".lib.err", ".dagman.log"};

static const char *const throttle_options[THROTTLE_COUNT] = {
    [THROTTLE_NODES] = "-MaxJobs",        [THROTTLE_IDLE_JOBS] = "-MaxIdle",
    [THROTTLE_PRE_SCRIPTS] = "-MaxPre",   [THROTTLE_POST_SCRIPTS] = "-MaxPost",
    [THROTTLE_HOLD_SCRIPTS] = "-MaxHold",
};

struct writer {
    const struct dag_options *options;
    const struct dag_settings *settings;
    const char *program;
    struct buffer *out;
    struct error *err;
};

/* So that no macro is expanded in it. */
static void add_literally(const char *text, struct buffer *out)
{
    for (; *text; text++) {
        size_t name_length = 0;
        while (*text == '$' &&
               (isalnum((unsigned char)text[1 + name_length]) || text[1 + name_length] == '_'))
            name_length++;
        if (*text == '$' && text[1 + name_length] == '(')
            buffer_add_text(out, "$(DOLLAR)");
        else
            buffer_add_char(out, *text);
    }
}

/* What is left has no escape: "$$(" is expanded when the job starts. */
static bool can_be_written(const char *text)
{
    return !strpbrk(text, "\r\n") && !strstr(text, "$$(");
}

static bool add_command(struct writer *writer, const char *name, const char *value)
{
    if (!can_be_written(value))
        return error_set(
            writer->err, ERROR_INVALID,
            "a submit file cannot hold a line break or '$$(' as text: take it out of %s = %.500s", name,
            value);
    buffer_printf(writer->out, "%s = ", name);
    add_literally(value, writer->out);
    buffer_add_char(writer->out, '\n');
    return true;
}

static bool add_words(struct writer *writer, const char *name, const struct strings *words)
{
    AUTO_BUFFER struct buffer value = {0};
    words_print_setting(words, &value);
    return add_command(writer, name, buffer_text(&value));
}

static bool add_run_file(struct writer *writer, const char *name, const char *suffix)
{
    const char *primary = writer->options->files.items[0];
    AUTO_FREE char *path = xasprintf("%s%s%s", isspace((unsigned char)*primary) ? "./" : "", primary, suffix);
    return add_command(writer, name, path);
}

/* The quotes keep blanks and a backslash at the end. */
static bool add_label(struct writer *writer, const char *name, const char *label)
{
    if (!label)
        return true;
    size_t length = strlen(label);
    bool is_quoted = length > 1 && *label == '"' && label[length - 1] == '"';
    AUTO_FREE char *quoted = is_quoted ? xstrdup(label) : xasprintf("\"%s\"", label);
    return add_command(writer, name, quoted);
}

static void add_all(struct strings *list, const struct strings *more)
{
    VEC_FOREACH (item, more)
        strings_add(list, *item);
}

static void list_imported_names(const struct writer *writer, struct buffer *out)
{
    AUTO_STRINGS struct strings names = {0};
    add_all(&names, &writer->options->deep.imported_names);
    add_all(&names, &writer->settings->preamble.imported_names);
    strings_join(&names, ",", out);
}

static void list_own_variables(const struct writer *writer, struct strings *variables)
{
    add_all(variables, &writer->options->deep.environment);
    add_all(variables, &writer->settings->preamble.environment);
}

static bool add_getenv(struct writer *writer)
{
    const char *configured = config_string(writer->settings->config, KNOB_DAGMAN_MANAGER_JOB_APPEND_GETENV);
    if (text_equal_nocase(configured, "true"))
        return add_command(writer, "getenv", "true");
    AUTO_BUFFER struct buffer names = {0};
    list_imported_names(writer, &names);
    AUTO_FREE char *all = xasprintf(USUAL_VARIABLES "%s%s%s%s", names.size ? "," : "", buffer_text(&names),
                                    *configured ? "," : "", configured);
    return add_command(writer, "getenv", all);
}

static void add_knob(struct strings *variables, enum knob_id knob, const char *value)
{
    struct buffer variable = {0};
    buffer_printf(&variable, "_CONDOR_%s=", knob_get(knob)->name);
    add_literally(value, &variable);
    VEC_PUSH(variables, buffer_take(&variable));
}

static bool add_environment(struct writer *writer)
{
    AUTO_STRINGS struct strings variables = {0};
    for (char **variable = environ; writer->options->deep.imports_environment && *variable; variable++)
        if (**variable != '=' && strchr(*variable, '=') && can_be_written(*variable))
            strings_add(&variables, *variable);
    list_own_variables(writer, &variables);
    AUTO_FREE char *log = dag_debug_log_name(writer->options);
    add_knob(&variables, KNOB_DAGMAN_LOG, isspace((unsigned char)*log) ? writer->settings->debug_log : log);
    if (writer->settings->config_file)
        add_knob(&variables, KNOB_DAGMAN_CONFIG_FILE, writer->settings->config_file);
    environment_merge_repeats(&variables);
    return add_words(writer, "environment", &variables);
}

static void pass_flag(struct strings *arguments, const char *option, bool is_given)
{
    if (is_given)
        strings_add(arguments, option);
}

static void pass_text(struct strings *arguments, const char *option, const char *text)
{
    if (!text)
        return;
    strings_add(arguments, option);
    strings_add(arguments, text);
}

static void pass_number(struct strings *arguments, const char *option, bool is_given, int64_t number)
{
    AUTO_FREE char *text = is_given ? xasprintf("%lld", (long long)number) : NULL;
    pass_text(arguments, option, text);
}

static void pass_choice(struct strings *arguments, const char *yes, const char *no, enum dag_choice choice)
{
    pass_flag(arguments, choice == CHOICE_YES ? yes : no, choice != CHOICE_AS_CONFIGURED);
}

/* Those of the file that is about to be replaced. */
static void read_old_arguments(const struct dag_settings *settings, struct strings *arguments)
{
    AUTO_FREE char *path = xasprintf("%s.condor.sub", settings->primary);
    AUTO_SOURCE struct source source = {0};
    struct error ignored;
    if (!source_from_file(&source, path, &ignored))
        return;
    for (char *value; (value = source_next_statement(&source));) {
        char *name = strsep(&value, "=");
        if (value && text_equal_nocase(text_trim(name), "arguments"))
            (void)words_parse_setting(text_trim(value), arguments, &ignored);
    }
}

static void pass_throttles(const struct writer *writer, struct strings *arguments)
{
    AUTO_STRINGS struct strings old = {0};
    if (writer->options->updates_submit)
        read_old_arguments(writer->settings, &old);
    for (size_t i = 0; i < THROTTLE_COUNT; i++) {
        struct dag_number throttle = writer->options->throttles[i];
        for (size_t at = 1; !throttle.is_given && at < old.count; at++)
            if (text_equal_nocase(old.items[at - 1], throttle_options[i]))
                throttle.is_given = text_to_int(old.items[at], &throttle.value);
        pass_number(arguments, throttle_options[i], throttle.is_given, throttle.value);
    }
}

static void pass_inheritance(const struct writer *writer, struct strings *arguments)
{
    const struct dag_inheritance *deep = &writer->options->deep;
    pass_text(arguments, "-notification", deep->notification);
    pass_text(arguments, "-dagman", writer->program);
    pass_flag(arguments, "-UseDagDir", deep->uses_dag_dir);
    /* In full, since a sub-DAG may run in another directory. */
    AUTO_FREE char *log = xstrdup(writer->settings->debug_log);
    pass_text(arguments, "-outfile_dir", deep->log_directory ? dirname(log) : NULL);
    pass_number(arguments, "-AutoRescue", deep->auto_rescues != CHOICE_AS_CONFIGURED,
                deep->auto_rescues == CHOICE_YES);
    pass_flag(arguments, "-import_env", deep->imports_environment);
    AUTO_BUFFER struct buffer names = {0}, settings = {0};
    list_imported_names(writer, &names);
    pass_text(arguments, "-include_env", names.size ? buffer_text(&names) : NULL);
    AUTO_STRINGS struct strings variables = {0};
    list_own_variables(writer, &variables);
    words_print_setting(&variables, &settings);
    pass_text(arguments, "-insert_env", variables.count ? buffer_text(&settings) : NULL);
    pass_flag(arguments, "-do_recurse", deep->recurses);
    pass_choice(arguments, "-suppress_notification", "-dont_suppress_notification",
                deep->suppresses_notification);
    pass_flag(arguments, "-force", deep->forces);
}

/* HTCondor's condor_dagman takes these too. */
static bool add_arguments(struct writer *writer)
{
    const struct dag_options *options = writer->options;
    AUTO_STRINGS struct strings arguments = {0};
    words_parse_plain("-p 0 -f -l .", &arguments);
    pass_number(&arguments, "-Debug", options->verbosity.is_given, options->verbosity.value);
    AUTO_FREE char *usual_lock = xasprintf("%s.lock", options->files.items[0]);
    pass_text(&arguments, "-Lockfile", options->lock_file ?: usual_lock);
    VEC_FOREACH (file, &options->files)
        pass_text(&arguments, "-Dag", *file);
    pass_throttles(writer, &arguments);
    pass_choice(&arguments, "-AlwaysRunPost", "-DontAlwaysRunPost", options->always_runs_post);
    pass_flag(&arguments, "-DoRecov", options->recovers);
    pass_text(&arguments, "-CsdVersion", CONDOR_VERSION_STRING);
    pass_number(&arguments, "-Priority", options->priority != 0, options->priority);
    pass_text(&arguments, "-load_save", options->save_file);
    pass_text(&arguments, "-RescueFile", options->rescue_file);
    pass_number(&arguments, "-DoRescueFrom", options->rescue_number != 0, options->rescue_number);
    pass_inheritance(writer, &arguments);
    return add_words(writer, "arguments", &arguments);
}

/* These are written in the submit language, macros and all. */
static bool add_users_commands(struct writer *writer)
{
    const char *inserted = writer->options->inserted_file
                               ?: config_string(writer->settings->config, KNOB_DAGMAN_INSERT_SUB_FILE);
    AUTO_SOURCE struct source source = {0};
    if (*inserted && !source_from_file(&source, inserted, writer->err))
        return error_prefix(writer->err, "%s",
                            writer->options->inserted_file ? "-insert_sub_file" : "DAGMAN_INSERT_SUB_FILE");
    for (const char *line; *inserted && (line = source_next_statement(&source));)
        buffer_printf(writer->out, "%s\n", line);
    VEC_FOREACH (attribute, &writer->settings->preamble.job_attrs)
        buffer_printf(writer->out, "My.%s\n", *attribute);
    VEC_FOREACH (command, &writer->options->appended)
        buffer_printf(writer->out, "%s\n", *command);
    return true;
}

static bool describe(struct writer *writer)
{
    const struct dag_options *options = writer->options;
    buffer_add_text(writer->out,
                    "# The job that runs a DAG, written by condor_submit_dag.\nuniverse = scheduler\n");
    if (!add_command(writer, "executable", writer->program) || !add_getenv(writer) ||
        !add_run_file(writer, "output", ".lib.out") || !add_run_file(writer, "error", ".lib.err") ||
        !add_run_file(writer, "log", ".dagman.log") ||
        !add_label(writer, "batch_name", options->batch_name) ||
        !add_label(writer, "batch_id", options->batch_id))
        return false;
    buffer_printf(writer->out,
                  "remove_kill_sig = SIGUSR1\n"
                  "My.OtherJobRemoveRequirements = \"DAGManJobId =?= $(cluster)\"\n"
                  "on_exit_remove = %s\n",
                  config_string(writer->settings->config, KNOB_DAGMAN_ON_EXIT_REMOVE));
    if (!add_arguments(writer) || !add_environment(writer) ||
        (options->deep.notification && !add_command(writer, "notification", options->deep.notification)) ||
        !add_users_commands(writer))
        return false;
    buffer_add_text(writer->out, "queue\n");
    return true;
}

static bool check_not_running(const struct dag_options *options, const struct dag_settings *settings,
                              struct error *err)
{
    if (!config_bool(settings->config, KNOB_DAGMAN_ABORT_DUPLICATES))
        return true;
    AUTO_FD int lock = open(settings->lock_file, O_RDONLY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    return error_set(
        err, ERROR_INVALID,
        "%s is already running, and holds the lock '%s': wait for it to end, or find it with condor_q "
        "and remove it with condor_rm",
        options->files.items[0], settings->lock_file);
}

static bool check_start(const struct dag_settings *settings, struct error *err)
{
    AUTO_FREE char *numbered =
        settings->rescue_number ? dag_rescue_path(settings, settings->rescue_number) : NULL;
    const char *start = settings->rescue_file ?: numbered;
    return !start || access(start, R_OK) == 0 || error_from_errno(err, "cannot resume from '%s'", start);
}

static bool check_log_directory(const struct dag_options *options, struct error *err)
{
    const char *directory = options->deep.log_directory;
    return !directory || access(directory, W_OK) == 0 ||
           error_from_errno(err, "-outfile_dir: cannot write in '%s'", directory);
}

static bool check_first_run(const struct dag_options *options, const struct dag_settings *settings,
                            struct error *err)
{
    if (settings->forces || options->updates_submit || settings->recovers || settings->rescue_number ||
        settings->rescue_file || (settings->auto_rescues && dag_last_rescue(settings)))
        return true;
    AUTO_BUFFER struct buffer found = {0};
    for (size_t i = 0; i < COUNT_OF(run_suffixes); i++) {
        AUTO_FREE char *path = xasprintf("%s%s", options->files.items[0], run_suffixes[i]);
        if (access(path, F_OK) == 0)
            buffer_printf(&found, "\"%s\" already exists.\n       ", path);
    }
    return !found.size || error_set(err, ERROR_INVALID,
                                    "%sThe DAG has been submitted before: -force starts it afresh, and "
                                    "-update_submit keeps its logs.",
                                    buffer_text(&found));
}

static bool remove_file(const char *path, struct error *err)
{
    return unlink(path) == 0 || errno == ENOENT || error_from_errno(err, "cannot remove '%s'", path);
}

static bool clear_earlier_run(const struct dag_settings *settings, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(run_suffixes); i++) {
        AUTO_FREE char *path = xasprintf("%s%s", settings->primary, run_suffixes[i]);
        if (!remove_file(path, err))
            return false;
    }
    /* A lock file that was left behind would have the run resume from its log. */
    if (!settings->recovers && !remove_file(settings->lock_file, err))
        return false;
    /* A file that was named may be one of the numbered ones. */
    return settings->rescue_file || dag_retire_rescues(settings, settings->rescue_number, err);
}

static bool write_description(const struct dag_settings *settings, const struct buffer *text,
                              struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s.condor.sub", settings->primary);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return (fd >= 0 && fd_write_all(fd, text->data, text->size) && close(fd_take(&fd)) == 0) ||
           error_from_errno(err, "cannot write '%s'", path);
}

bool dag_prepare(const struct dag_options *options, const struct dag_settings *settings, struct error *err)
{
    AUTO_FREE char *usual_program = path_beside_program("condor_dagman");
    AUTO_BUFFER struct buffer text = {0};
    struct writer writer = {options, settings, options->deep.program ?: usual_program, &text, err};
    return check_not_running(options, settings, err) && check_start(settings, err) &&
           check_log_directory(options, err) && check_first_run(options, settings, err) &&
           describe(&writer) && remove_file(settings->halt_file, err) &&
           (!settings->forces || clear_earlier_run(settings, err)) && write_description(settings, &text, err);
}

struct dag_options dag_options_of_subdag(const struct dag_options *outer, char **file, int64_t priority)
{
    return (struct dag_options){.files = {.items = file, .count = 1},
                                .priority = priority,
                                .updates_submit = true,
                                .deep = outer->deep};
}

bool dag_prepare_subdag(const struct dag_options *outer, const char *file, int64_t priority, bool is_retry,
                        struct error *err)
{
    AUTO_FREE char *name = xstrdup(file);
    struct dag_options options = dag_options_of_subdag(outer, &name, priority);
    options.deep.forces &= !is_retry;
    CLEANUP(dag_settings_free) struct dag_settings *settings = dag_settings_load(&options, err);
    return settings && dag_prepare(&options, settings, err);
}
