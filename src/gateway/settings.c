/* A daemon's configuration, from the snapshot that it gives to condor_config_val. */
#include "classad/eval.h"
#include "config/defaults.h"
#include "config/macro.h"
#include "config/snapshot.h"
#include "gateway/commands.h"
#include "gateway/pool/contact.h"

#define NOT_DEFINED "Not defined"

static struct config *fetch_settings(struct call *call, struct error *err)
{
    enum role role = ROLE_COUNT;
    AUTO_FREE char *name = contact_read(call->target, &role);
    bool is_relayed = role == ROLE_MASTER || role == ROLE_EXECUTE;
    struct channel *channel = call_channel(call, call_dialled(call), err);
    const struct message *answer =
        channel ? client_call(channel, MSG(ask_settings, .role = role, .target = is_relayed ? name : NULL),
                              MSG_SETTINGS, err)
                : NULL;
    return answer ? config_from_snapshot(answer->settings.snapshot, err) : NULL;
}

static void list_names(const struct config *config, struct strings *names)
{
    AUTO_STRINGS struct strings defaults = {0};
    config_names(config, "", names);
    default_names(&defaults);
    VEC_FOREACH (name, &defaults)
        if (!macros_find(config_macros(config), *name))
            strings_add(names, *name);
}

/* The pattern is PCRE's, and the ClassAd function keeps its cost within bounds. */
static void put_names(struct cedar *stream, const struct config *config, const char *pattern)
{
    AUTO_EXPR struct expr *test = expr_parse("regexp(Pattern, Name, \"i\")", CLASSAD_OLD, &(struct error){0});
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    AUTO_AD struct classad *ad = classad_new(NULL);
    AUTO_STRINGS struct strings names = {0};
    list_names(config, &names);
    classad_set_string(ad, ATTR("Pattern"), pattern);
    size_t count = 0;
    VEC_FOREACH (name, &names) {
        classad_set_string(ad, ATTR("Name"), *name);
        struct value verdict = eval_expr(evaluator, test, ad, NULL);
        if (verdict.type != VALUE_BOOL)
            break;
        if (value_to_bool(verdict, false)) {
            cedar_put_text(stream, *name);
            count++;
        }
    }
    if (!count)
        cedar_put_text(stream, NOT_DEFINED);
}

static void put_in_full(struct cedar *stream, const struct config *config, const char *name)
{
    const struct macros *macros = config_macros(config);
    const char *raw = macros_raw(macros, name);
    if (!raw) {
        cedar_put_text(stream, NULL);
        return;
    }
    const struct macro *macro = macros_find(macros, name);
    AUTO_FREE char *definition = xasprintf("%s = %s", macro ? macro->name : name, raw);
    AUTO_FREE char *origin = macro ? macro_origin_text(macro->origin) : xstrdup("<Default>");
    cedar_put_text(stream, config_lookup(config, name) ?: "");
    cedar_put_text(stream, definition);
    cedar_put_text(stream, origin);
    cedar_put_text(stream, macro ? NULL : raw); /* its default */
    cedar_put_text(stream, "0");                /* how often it has been used */
}

static void put_value(struct cedar *stream, const struct config *config, const char *name)
{
    cedar_put_text(stream, config_lookup(config, name) ?: NOT_DEFINED);
}

static void put_answer(struct cedar *stream, const struct config *config, const char *question)
{
    const char *rest = text_after_nocase(question, "?names");
    if (rest && (!*rest || *rest == ':'))
        put_names(stream, config, *rest ? rest + 1 : "");
    else if (*question == '?')
        cedar_put_text(stream, "!error:unsup:1: only ?names is supported");
    else
        put_in_full(stream, config, question);
}

static bool serve(struct call *call, void (*put)(struct cedar *, const struct config *, const char *),
                  struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *question = cedar_get_text(call->stream, &text);
    CLEANUP(config_free)
    struct config *config = cedar_finish(call->stream, err) ? fetch_settings(call, err) : NULL;
    if (!config)
        return false;
    put(call->stream, config, question);
    return cedar_send(call->stream, err);
}

bool serve_setting(struct call *call, struct error *err)
{
    return serve(call, put_value, err);
}

bool serve_setting_in_full(struct call *call, struct error *err)
{
    return serve(call, put_answer, err);
}
