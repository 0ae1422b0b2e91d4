/* condor_config_val: shows settings, and where they come from. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/spelling.h"
#include "cli/settings/show.h"
#include "client/client.h"
#include "config/snapshot.h"
#include "net/role.h"

static const char usage[] =
    "Usage: %s [options] NAME...\n"
    "       %s use [CATEGORY[:TEMPLATE]]\n"
    "Prints the settings in this host's configuration.\n"
    "  -verbose             also say where each was set, and its unexpanded form\n"
    "  -raw, -expand        leave macros as they are (the default with -dump), or expand them\n"
    "  -evaluate            expand them, and evaluate the result as a ClassAd expression\n"
    "  -default             show defaults in place of settings\n"
    "  -dump [PATTERN...]   every setting, or those whose names match a regular expression\n"
    "  -summary[:detected]  what differs from the defaults, file by file\n"
    "  -writeconfig[:upgrade] FILE  write the settings as one file; - is standard output\n"
    "  -config              list the files that were read\n"
    "  -macro[:path]        expand the arguments as text, as in '$(LOG)/old'; :path drops doubled slashes\n"
    "  -subsystem NAME, -local-name NAME  see the configuration as that daemon does\n"
    "  -root-config FILE    read this file in place of CONDOR_CONFIG\n"
    "  -master, -schedd, -startd, -collector, -negotiator  ask that daemon what it runs with\n"
    "  -name NAME, -address ADDRESS, -pool HOST  ask a daemon elsewhere; the master unless one is chosen\n";

struct request {
    struct config_options source;
    struct setting_view view;
    bool raw, expand, evaluate, dump, files, help, version, without_effect;
    const char *summary, *write, *macro; /* the modifiers of those options */
    const char *write_to;
    const char *daemon, *name, *pool;
    struct strings names;
};

static bool refuse_option(const char *argument, struct error *err)
{
    static const char *const changes[] = {"set", "unset", "rset", "runset"};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (option_is(argument, changes[i], 1))
            return error_set(err, ERROR_UNSUPPORTED,
                             "%s is not supported: edit the configuration, and run condor_reconfig",
                             argument);
    return error_set(err, ERROR_UNSUPPORTED, "%s is not supported: -help lists the options", argument);
}

static bool choose_daemon(struct request *request, const char *argument)
{
    static const char *const daemons[] = {"master", "schedd", "startd", "collector", "negotiator"};
    for (size_t i = 0; i < COUNT_OF(daemons); i++) {
        if (option_is(argument, daemons[i], 2)) {
            request->daemon = daemons[i];
            return true;
        }
    }
    return false;
}

static bool take_option(struct request *request, char ***argv, struct error *err)
{
    const struct {
        const char *name;
        size_t shortest;
        bool *flag;
        const char **modifiers, **value;
    } options[] = {
        {"help", 1, .flag = &request->help},
        {"verbose", 1, .flag = &request->view.verbose},
        {"version", 4, .flag = &request->version},
        {"raw", 3, .flag = &request->raw},
        {"expanded", 2, .flag = &request->expand},
        {"evaluate", 2, .flag = &request->evaluate},
        {"default", 3, .flag = &request->view.defaults},
        {"dump", 1, .flag = &request->dump},
        {"config", 3, .flag = &request->files},
        {"macro", 3, .modifiers = &request->macro},
        {"mixedcase", 3, .flag = &request->without_effect}, /* names always keep their case */
        {"summary", 3, .modifiers = &request->summary},
        {"writeconfig", 3, .modifiers = &request->write, .value = &request->write_to},
        {"subsystem", 3, .value = &request->source.subsystem},
        {"local-name", 1, .value = &request->source.local_name},
        {"root-config", 4, .value = &request->source.root_file},
        {"name", 1, .value = &request->name},
        {"address", 1, .value = &request->name},
        {"pool", 1, .value = &request->pool},
    };
    const char *argument = **argv;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *modifiers = option_modifiers(argument, options[i].name, options[i].shortest);
        if (!modifiers || (*modifiers && !options[i].modifiers))
            continue;
        if (options[i].flag)
            *options[i].flag = true;
        if (options[i].modifiers)
            *options[i].modifiers = modifiers;
        if (options[i].value && !(*options[i].value = *++*argv))
            return error_set(err, ERROR_INVALID, "%s needs a value after it", argument);
        return true;
    }
    return choose_daemon(request, argument) || refuse_option(argument, err);
}

static bool parse(struct request *request, char **argv, struct error *err)
{
    for (argv++; *argv; argv++) {
        if (**argv != '-')
            strings_add(&request->names, *argv);
        else if (!take_option(request, &argv, err))
            return false;
    }
    bool listing = request->dump || request->summary || request->write;
    if (request->evaluate)
        request->view.form = SETTING_EVALUATED;
    else if (request->raw || (listing && !request->expand))
        request->view.form = SETTING_RAW;
    if (listing || request->names.count || request->files || request->help || request->version)
        return true;
    return error_set(err, ERROR_INVALID,
                     "name a setting, or use -dump to list them all; -help explains more");
}

static bool show_texts(const struct request *request, struct error *err)
{
    VEC_FOREACH (text, &request->names) {
        AUTO_BUFFER struct buffer expanded = {0};
        if (!macros_expand(config_macros(request->view.config), *text, &expanded, NULL, err))
            return false;
        for (const char *at = expanded.data; *at; at++)
            if (!*request->macro || at[0] != '/' || at[1] != '/')
                (void)putchar(*at);
        (void)putchar('\n');
    }
    return true;
}

static bool show(const struct request *request, bool *all_defined, struct error *err)
{
    const struct setting_view *view = &request->view;
    const struct strings *names = &request->names;
    if (request->files)
        settings_show_files(view->config);
    if (request->write)
        return settings_write(view, *request->write, request->write_to, err);
    if (request->summary)
        return settings_show_summary(view, *request->summary, names, err);
    if (request->dump)
        return settings_dump(view, names, err);
    if (request->macro)
        return show_texts(request, err);
    if (names->count && text_equal_nocase(names->items[0], "use"))
        return settings_show_template(names->count > 1 ? names->items[1] : NULL, err);
    VEC_FOREACH (name, names)
        if (!settings_show_one(view, *name, all_defined, err))
            return false;
    return true;
}

static int show_all(struct request *request, const struct config *config)
{
    struct error err;
    request->view.config = config;
    bool all_defined = true;
    return show(request, &all_defined, &err) ? !all_defined : command_fail(&err);
}

static int ask_daemon(struct request *request, const struct config *ours)
{
    struct error err;
    const char *daemon = request->daemon ? request->daemon : "master";
    enum role role = role_of_subsystem(daemon);
    bool is_relayed = (role == ROLE_MASTER || role == ROLE_EXECUTE) && request->name && *request->name != '<';
    AUTO_CHANNEL struct channel *channel =
        is_relayed ? client_open_manager(ours, request->pool, &err)
                   : client_open_daemon(ours, role, request->pool, request->name, &err);
    struct msg_ask_settings question = {.role = role, .target = is_relayed ? request->name : NULL};
    const struct message *answer =
        channel ? client_call(channel, MSG_FROM(ask_settings, question), MSG_SETTINGS, &err) : NULL;
    CLEANUP(config_free)
    struct config *config = answer ? config_from_snapshot(answer->settings.snapshot, &err) : NULL;
    if (!config)
        return command_fail(&err);
    AUTO_FREE char *title = xasprintf("%s on %s %s", daemon, answer->settings.name, answer->settings.address);
    request->view.daemon = title;
    return show_all(request, config);
}

static int answer(struct request *request, char **argv)
{
    struct error err;
    if (!parse(request, argv, &err))
        return command_fail(&err);
    if (request->help)
        return printf(usage, argv[0], argv[0]) < 0;
    if (request->version) {
        command_print_version();
        return 0;
    }
    CLEANUP(config_free) struct config *config = config_load_with(&request->source, &err);
    if (!config)
        return command_fail(&err);
    VEC_FOREACH (warning, config_warnings(config))
        (void)fprintf(stderr, "WARNING: %s\n", *warning);
    return request->daemon || request->name || request->pool ? ask_daemon(request, config)
                                                             : show_all(request, config);
}

static int run(int argc, char **argv)
{
    (void)argc;
    struct request request = {.source.subsystem = "TOOL"};
    int status = answer(&request, argv);
    strings_release(&request.names);
    return status;
}

const struct command command_config_val = {
    .name = "config_val",
    .htcondor_name = "condor_config_val",
    .summary = "Show settings, and where they come from",
    .run = run,
};
