#include "execute/machine/plugins.h"

#include "base/file.h"
#include "base/log.h"
#include "classad/reader.h"
#include "execute/cron/cron_process.h"
#include "execute/slots/slots.h"
#include "transfer/plugin.h"

enum {
    QUERY_MS = 20 * 1000
};

struct query {
    struct plugins *plugins;
    char *program;
    struct cron_process *process; /* NULL once it has ended */
    struct classad *answer;       /* NULL unless it is a working plugin */
};

struct plugins {
    struct execute *execute;
    VEC(struct query *) queries;
    size_t unanswered;
    bool is_known;
    struct buffer list;
    struct attr_set published; /* by the plugins' StartdAttrs */
};

struct plugins *plugins_new(struct execute *execute)
{
    struct plugins *plugins = NEW(struct plugins);
    plugins->execute = execute;
    return plugins;
}

static void drop_queries(struct plugins *plugins)
{
    VEC_FOREACH (query, &plugins->queries) {
        cron_process_free((*query)->process);
        classad_unref((*query)->answer);
        free((*query)->program);
        free(*query);
    }
    VEC_RELEASE(&plugins->queries);
    plugins->unanswered = 0;
}

void plugins_free(struct plugins *plugins)
{
    drop_queries(plugins);
    attr_set_release(&plugins->published);
    buffer_release(&plugins->list);
    free(plugins);
}

static void add_plugin(struct plugins *plugins, const char *supported, const char *program, bool takes_many,
                       struct strings *methods)
{
    AUTO_STRINGS struct strings own = {0};
    strings_split(&own, supported, LIST_SEPARATORS ";=");
    VEC_FOREACH (method, &own)
        if (!strings_contain_nocase(methods, *method))
            strings_add(methods, *method);
    strings_join(&own, ",", &plugins->list);
    buffer_add_char(&plugins->list, '=');
    if (!takes_many)
        buffer_add_char(&plugins->list, PLUGIN_SINGLE_FILE_MARK);
    for (const char *c = program; *c; c++)
        buffer_printf(&plugins->list, *c == ';' ? "\\%c" : "%c", *c);
    buffer_add_char(&plugins->list, ';');
}

/* A plugin adds attributes, and replaces none of the machine's. */
static void publish_attributes(struct plugins *plugins, const struct classad *answer)
{
    struct classad *ad = plugins->execute->ad;
    AUTO_ATTR_SET struct attr_set wanted = {0};
    attr_set_add_list(&wanted, classad_get_string(answer, ATTR("StartdAttrs"), ""));
    VEC_FOREACH (attr, &wanted)
        if (!classad_has(ad, *attr) && classad_copy_attr(ad, *attr, answer, *attr))
            attr_set_add(&plugins->published, *attr);
}

static void publish(struct plugins *plugins)
{
    struct execute *execute = plugins->execute;
    VEC_FOREACH (attr, &plugins->published)
        classad_inherit(execute->ad, *attr);
    attr_set_release(&plugins->published);
    buffer_truncate(&plugins->list, 0);

    AUTO_STRINGS struct strings methods = {0};
    AUTO_FREE char *own = path_beside_program(PLUGIN_OWN_PROGRAM);
    if (config_bool(execute->service->config, KNOB_ENABLE_URL_TRANSFERS))
        add_plugin(plugins, PLUGIN_OWN_METHODS, own, true, &methods);
    VEC_FOREACH (query, &plugins->queries) {
        const struct classad *answer = (*query)->answer;
        if (!answer)
            continue;
        add_plugin(plugins, classad_get_string(answer, ATTR("SupportedMethods"), ""), (*query)->program,
                   classad_get_bool(answer, ATTR("MultipleFileSupport"), false), &methods);
        publish_attributes(plugins, answer);
    }
    AUTO_BUFFER struct buffer text = {0};
    strings_join(&methods, ",", &text);
    classad_set_string(execute->ad, ATTR("HasFileTransferPluginMethods"), buffer_text(&text));
    classad_set_bool(execute->ad, ATTR("HasJobTransferPlugins"), true);
    classad_set_bool(execute->ad, ATTR("HasSelfCheckpointTransfers"), true);
    plugins->is_known = !plugins->unanswered;
}

static bool keep_answer(struct classad *ad, void *context)
{
    if (*classad_get_string(ad, ATTR("SupportedMethods"), ""))
        ((struct query *)context)->answer = classad_ref(ad);
    return false;
}

static void warn(const char *program, const char *why)
{
    log_warning("FILETRANSFER_PLUGINS: '%s' is not used: %s", program, why);
}

static void on_end(const struct cron_ending *ending, void *context)
{
    struct query *query = context;
    struct plugins *plugins = query->plugins;
    struct bytes output = ending->output;
    struct error err;
    if (ending->failure)
        warn(query->program, ending->failure);
    else if (!classad_read_all(output, classad_guess_format(output), "its answer to -classad", keep_answer,
                               query, &err))
        warn(query->program, err.text);
    else if (!query->answer)
        warn(query->program, "its answer to -classad has no SupportedMethods");
    cron_process_free(TAKE(query->process));
    if (--plugins->unanswered)
        return;
    publish(plugins);
    slots_settle_all(plugins->execute);
}

static void start_query(struct plugins *plugins, const char *program)
{
    static const struct cron_handler handler = {.on_end = on_end};
    struct query *query = NEW(struct query);
    *query = (struct query){.plugins = plugins, .program = xstrdup(program)};
    VEC_PUSH(&plugins->queries, query);

    struct cron_command command = {.timeout_ms = QUERY_MS};
    strings_add(&command.argv, program);
    strings_add(&command.argv, "-classad");
    struct error err;
    if (*program == '/' || error_set(&err, ERROR_INVALID, "give its full path"))
        query->process = cron_process_start(plugins->execute->service->loop, &command, &handler, query, &err);
    cron_command_release(&command);
    if (query->process)
        plugins->unanswered++;
    else
        warn(program, err.text);
}

void plugins_discover(struct plugins *plugins)
{
    const struct config *config = plugins->execute->service->config;
    drop_queries(plugins);
    AUTO_STRINGS struct strings programs = {0};
    if (config_bool(config, KNOB_ENABLE_URL_TRANSFERS))
        strings_split(&programs, config_string(config, KNOB_FILETRANSFER_PLUGINS), LIST_SEPARATORS);
    VEC_FOREACH (program, &programs)
        start_query(plugins, *program);
    if (!plugins->unanswered || !plugins->is_known)
        publish(plugins);
}

bool plugins_are_unknown(const struct plugins *plugins)
{
    return !plugins->is_known;
}

const char *plugins_list(const struct plugins *plugins)
{
    return buffer_text(&plugins->list);
}
