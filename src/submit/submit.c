/* Reads a description, and walks through the items of each queue statement. */
#include "submit/submit.h"

#include <time.h>

#include "config/condition.h"
#include "config/statement.h"
#include "submit/factory.h"
#include "submit/queue.h"
#include "submit/typos.h"

enum counter {
    COUNTER_PROCESS,
    COUNTER_STEP,
    COUNTER_ITEM,
    COUNTER_COUNT,
};

static const struct {
    const char *name;
    enum counter counter;
} counter_names[] = {{"Process", COUNTER_PROCESS},
                     {"ProcId", COUNTER_PROCESS},
                     {"Step", COUNTER_STEP},
                     {"ItemIndex", COUNTER_ITEM},
                     {"Row", COUNTER_ITEM}};

struct submit {
    struct submit_options options;
    struct submit_sink sink;
    struct macros *macros;
    size_t built_in_macros;
    struct strings warnings;

    struct macro *counter_macros[COUNT_OF(counter_names)];
    struct buffer counters[COUNTER_COUNT];

    struct factory *factory; /* NULL until there is a job */
    uint64_t jobs, max_jobs;
    size_t statements;
    bool has_begun, appending;
    /* An error that names its own place, where the reader would put the queue statement's before it. */
    bool has_placed_error;
    struct error placed_error;
};

static void define(struct submit *submit, const char *name, const char *value)
{
    struct error ignored;
    (void)macros_set(submit->macros, name, value ? value : "", (struct macro_origin){"<Built in>", 0},
                     &ignored);
}

static void define_built_ins(struct submit *submit)
{
    static const char *const from_configuration[] = {"ARCH",     "OPSYS",         "OPSYSANDVER",
                                                     "OPSYSVER", "OPSYSMAJORVER", "SPOOL"};
    static const char *const dates[][2] = {
        {"Year", "%Y"}, {"Month", "%m"}, {"Day", "%d"}, {"SUBMIT_TIME", "%s"}};
    for (size_t i = 0; !submit->options.sealed_items && i < COUNT_OF(from_configuration); i++)
        define(submit, from_configuration[i], config_lookup(submit->options.config, from_configuration[i]));
    struct tm today = {0};
    (void)localtime_r(&(time_t){submit->options.now}, &today);
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        char text[32] = "";
        (void)strftime(text, sizeof text, dates[i][1], &today);
        define(submit, dates[i][0], text);
    }
    define(submit, "SUBMIT_FILE", submit->options.file_name);
    define(submit, "IsLinux", "1");
    define(submit, "IsWindows", "0");
    define(submit, "ClusterId", "");
    define(submit, "Cluster", "$(ClusterId)");
    define(submit, "JobId", "$(ClusterId).$(ProcId)");
    for (size_t i = 0; i < COUNT_OF(counter_names); i++)
        (submit->counter_macros[i] = macros_define_live(submit->macros, counter_names[i].name))->value = "0";
    while (macros_next(submit->macros, &submit->built_in_macros))
        continue;
}

struct submit *submit_new(const struct submit_options *options, const struct submit_sink *sink)
{
    struct submit *submit = NEW(struct submit);
    submit->options = *options;
    submit->sink = *sink;
    const struct macro_scope sealed = {.is_sealed = true, .directory = options->directory};
    submit->macros = macros_new(options->sealed_items ? &sealed : NULL);
    define_built_ins(submit);
    return submit;
}

void submit_free(struct submit *submit)
{
    if (!submit)
        return;
    factory_free(submit->factory);
    macros_free(submit->macros);
    strings_release(&submit->warnings);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        buffer_release(&submit->counters[i]);
    free(submit);
}

static void set_counter(struct submit *submit, enum counter counter, uint64_t value)
{
    struct buffer *text = &submit->counters[counter];
    buffer_truncate(text, 0);
    buffer_add_int(text, (long long)value);
    for (size_t i = 0; i < COUNT_OF(counter_names); i++)
        if (counter_names[i].counter == counter && submit->counter_macros[i] &&
            submit->counter_macros[i]->live)
            submit->counter_macros[i]->value = text->data;
}

static bool keep_place(struct submit *submit, const struct error *err)
{
    submit->placed_error = *err;
    submit->has_placed_error = true;
    return false;
}

static bool reserve_cluster(struct submit *submit, struct error *err)
{
    struct submit_reservation reservation = {0};
    if (!submit->sink.reserve(submit->sink.context, &reservation, err))
        return keep_place(submit, err);
    AUTO_FREE char *id = xasprintf("%d", reservation.cluster);
    define(submit, "ClusterId", id);
    submit->max_jobs = reservation.max_jobs;
    submit->factory = factory_new(&submit->options, &reservation, submit->macros, &submit->warnings);
    return true;
}

static bool check_limits(const struct submit *submit, const struct queue_statement *queue, struct error *err)
{
    const struct {
        uint64_t most;
        const char *name;
    } limits[] = {
        {submit->options.max_jobs ? submit->options.max_jobs : UINT64_MAX, "-maxjobs"},
        {(uint64_t)config_int(submit->options.config, KNOB_SUBMIT_MAX_PROCS_IN_CLUSTER) ?: UINT64_MAX,
         "SUBMIT_MAX_PROCS_IN_CLUSTER"},
        {submit->max_jobs, "MAX_JOBS_PER_SUBMISSION"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].most != UINT64_MAX &&
            (uint64_t)queue->count > (limits[i].most - submit->jobs) / queue_selected_items(queue))
            return error_set(err, ERROR_LIMIT,
                             "that is too many jobs: %s sets the limit at %llu; submit them in parts",
                             limits[i].name, (unsigned long long)limits[i].most);
    return true;
}

static bool queue_job(struct submit *submit, struct error *err)
{
    const struct submit_sink *sink = &submit->sink;
    set_counter(submit, COUNTER_PROCESS, submit->jobs);
    AUTO_AD struct classad *job = factory_next_job(submit->factory, err);
    if (!job && submit->options.warn_of_unused)
        typos_report(submit->macros, submit->built_in_macros, true, &submit->warnings);
    if (!job || (!submit->jobs && !sink->cluster(sink->context, classad_parent(job), err)) ||
        !sink->job(sink->context, job, err))
        return keep_place(submit, err);
    submit->jobs++;
    return true;
}

static bool queue_item(struct submit *submit, const struct queue_statement *queue, size_t index,
                       struct macro **variables, struct error *err)
{
    char *item = queue->items.items[index];
    bool unit_separated = strchr(item, '\x1f');
    for (size_t i = 0; i < queue->variables.count; i++)
        variables[i]->value = queue_take_value(&item, i + 1 == queue->variables.count, unit_separated);
    set_counter(submit, COUNTER_ITEM, index);
    for (int64_t step = 0; step < queue->count; step++) {
        set_counter(submit, COUNTER_STEP, (uint64_t)step);
        if (!queue_job(submit, err))
            return false;
    }
    return true;
}

static bool queue_items(struct submit *submit, const struct queue_statement *queue,
                        struct macro_origin origin, struct error *err)
{
    AUTO_FREE struct macro **variables = xcalloc(queue->variables.count + 1, sizeof *variables);
    for (size_t i = 0; i < queue->variables.count; i++) {
        /* Set first, so that the variable has the statement's place. */
        if (!macros_set(submit->macros, queue->variables.items[i], "", origin, err))
            return false;
        variables[i] = macros_define_live(submit->macros, queue->variables.items[i]);
        variables[i]->used |=
            text_equal_nocase(variables[i]->name, "Item"); /* the user may not have named it */
        for (size_t k = 0; k < COUNT_OF(counter_names); k++)
            if (submit->counter_macros[k] == variables[i])
                submit->counter_macros[k] = NULL;
    }
    factory_start_statement(submit->factory, origin);
    bool queued = true;
    for (size_t i = 0; queued && i < queue_selected_items(queue); i++)
        queued = queue_item(submit, queue, queue->first + i * queue->step, variables, err);
    for (size_t i = 0; i < queue->variables.count; i++)
        variables[i]->value = "";
    return queued;
}

static bool override_name(struct submit *submit, const char *name, const char *value, struct error *err)
{
    return !value ||
           macros_set(submit->macros, name, value, (struct macro_origin){"the command line", 0}, err);
}

static bool apply_settings(struct submit *submit, bool late_ones, struct error *err)
{
    const struct submit_settings none = {0};
    const struct submit_settings *settings = submit->options.settings ?: &none;
    VEC_FOREACH (setting, settings) {
        if (setting->is_late != late_ones)
            continue;
        if (!macros_set(submit->macros, setting->name, setting->value, (struct macro_origin){"the DAG", 0},
                        err))
            return false;
        macros_find(submit->macros, setting->name)->used = true;
    }
    return true;
}

static bool read_appended(struct submit *submit, struct error *err)
{
    const struct strings *appended = submit->options.appended;
    submit->appending = true;
    for (size_t i = 0; appended && i < appended->count; i++) {
        AUTO_SOURCE struct source source = {0};
        if (!source_from_text(&source, "-append", bytes_of_text(appended->items[i]), err) ||
            !submit_read(submit, &source, err))
            return keep_place(submit, err);
    }
    submit->appending = false;
    return apply_settings(submit, true, err) &&
           override_name(submit, "batch_name", submit->options.batch_name, err) &&
           override_name(submit, "batch_id", submit->options.batch_id, err);
}

static void warn_of_items(struct submit *submit, const struct queue_statement *queue,
                          struct macro_origin origin)
{
    const char *row = queue_selected_items(queue) ? queue->items.items[queue->first] : NULL, *doubt = NULL;
    if (!row)
        doubt = "this queues no job, since it finds no item";
    else if (!queue->count)
        doubt = "this queues no job, since its count is 0";
    else if (queue->variables.count > 1 && row[strcspn(row, "; \t")] == ';' && !strpbrk(row, ",\x1f"))
        doubt = "the items seem to be separated by semicolons, but only commas and blanks separate values";
    if (doubt) {
        AUTO_FREE char *place = macro_origin_text(origin);
        VEC_PUSH(&submit->warnings, xasprintf("%s: %s", place, doubt));
    }
}

static bool read_queue(struct submit *submit, const char *arguments, struct source *source, struct error *err)
{
    struct macro_origin origin = source_origin(source);
    if (submit->appending)
        return error_set(err, ERROR_INVALID, "a queue statement cannot be appended here: use -queue");
    if (submit->statements++ && config_bool(submit->options.config, KNOB_SUBMIT_PREVENT_MULTI_QUEUE))
        return error_set(
            err, ERROR_INVALID,
            "SUBMIT_PREVENT_MULTI_QUEUE allows one queue statement: use 'queue NAMES from LIST'");
    AUTO_BUFFER struct buffer expanded = {0};
    AUTO_QUEUE struct queue_statement queue = {.sealed_items = submit->options.sealed_items};
    if (!read_appended(submit, err) || !macros_expand(submit->macros, arguments, &expanded, NULL, err) ||
        !queue_parse(&queue, buffer_text(&expanded), source, err))
        return false;
    warn_of_items(submit, &queue, origin);
    if (!queue.count || !queue_selected_items(&queue))
        return true;
    return (submit->factory || reserve_cluster(submit, err)) && check_limits(submit, &queue, err) &&
           queue_items(submit, &queue, origin, err);
}

static bool read_other(void *context, char *statement, struct source *source, struct error *err)
{
    const char *arguments = after_word(statement, "queue");
    if (arguments)
        return read_queue(context, arguments, source, err);
    AUTO_FREE char *word = xstrndup(statement, MIN(strcspn(statement, " \t:"), (size_t)100));
    return error_set(err, ERROR_INVALID, "'%.200s' is not understood: %s", statement,
                     text_distance(word, "queue") <= 2
                         ? "did you mean queue?"
                         : "write 'NAME = value' or 'queue', or start a comment with '#'");
}

static const char *find_template(void *context, const char *category, const char *name)
{
    const struct submit *submit = context;
    AUTO_FREE char *knob = xasprintf("SUBMIT_TEMPLATE_%s", name);
    return !submit->options.sealed_items && text_equal_nocase(category, "template")
               ? macros_raw(config_macros(submit->options.config), knob)
               : NULL;
}

bool submit_read(struct submit *submit, struct source *source, struct error *err)
{
    const struct statement_reader reader = {.macros = submit->macros,
                                            .warnings = &submit->warnings,
                                            .plus_sets_attribute = true,
                                            .other = read_other,
                                            .keyword = "queue",
                                            .template = find_template,
                                            .context = submit};
    bool is_first = !submit->has_begun;
    submit->has_begun = true;
    if ((!is_first || apply_settings(submit, false, err)) && statements_read(&reader, source, err))
        return true;
    if (submit->has_placed_error)
        *err = submit->placed_error;
    return false;
}

bool submit_finish(struct submit *submit, struct error *err)
{
    const char *name = submit->options.file_name;
    if (!submit->statements)
        return error_set(err, ERROR_INVALID,
                         "%s has no queue statement, so there is no job: end it with 'queue'",
                         name ? name : "the description");
    if (submit->options.warn_of_unused && submit->jobs)
        typos_report(submit->macros, submit->built_in_macros, false, &submit->warnings);
    return true;
}

size_t submit_queue_statements(const struct submit *submit)
{
    return submit->statements;
}

const struct strings *submit_warnings(const struct submit *submit)
{
    return &submit->warnings;
}
