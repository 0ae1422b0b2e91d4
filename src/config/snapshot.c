#include "config/snapshot.h"

#include <fnmatch.h>

#include "base/pack.h"
#include "config/loaded.h"
#include "config/macro.h"

enum {
    SHORTEST_SECRET = 4 /* a shorter text turns up in other values by chance */
};

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns;
}

static bool is_secret(const struct macro *macro)
{
    static const char *const secret[] = {"*PASSW*", "*PASSPHRASE*", "*SECRET*", "*TOKEN*", "*CREDENTIAL*",
                                         "*_KEY",   "*_KEY)*",      "*APIKEY*", "*_PASS",  NULL};
    static const char *const harmless[] = {"*_FILE", "*_DIR", "*_DIRECTORY", "*_PATH", "SEC_TOKEN_*", NULL};
    const char *variable = strcasestr(macro->value, "$ENV(");
    return !knob_find(macro->name) && !matches_any(macro->name, harmless) &&
           (matches_any(macro->name, secret) || (variable && matches_any(variable, secret)));
}

static bool holds_any(const char *text, const struct strings *secrets)
{
    VEC_FOREACH (secret, secrets)
        if (strstr(text, *secret))
            return true;
    return false;
}

static const char *value_of(const struct config *config, const char *name)
{
    const char *value = config_lookup(config, name);
    return value ? value : "";
}

static void find_secrets(const struct config *config, struct strings *secrets)
{
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));) {
        const char *forms[] = {macro->value, is_secret(macro) ? value_of(config, macro->name) : NULL};
        for (size_t i = 0; forms[1] && i < COUNT_OF(forms); i++) {
            bool truth = false;
            if (strlen(forms[i]) >= SHORTEST_SECRET && !text_to_bool(forms[i], &truth))
                strings_add(secrets, forms[i]);
        }
    }
}

static void pack_setting(const struct config *config, const struct macro *macro,
                         const struct strings *secrets, struct buffer *out)
{
    const char *value = value_of(config, macro->name);
    bool is_withheld = is_secret(macro) || holds_any(value, secrets) || holds_any(macro->value, secrets);
    pack_text(out, macro->name);
    pack_text(out, is_withheld ? SNAPSHOT_WITHHELD : macro->value);
    pack_text(out, is_withheld ? SNAPSHOT_WITHHELD : value);
    pack_text(out, macro->origin.source);
    pack_int(out, macro->origin.line);
}

void config_snapshot(const struct config *config, struct buffer *out)
{
    AUTO_STRINGS struct strings secrets = {0}, detected = {0};
    find_secrets(config, &secrets);
    pack_text(out, config->subsystem);
    pack_uint(out, config->sources.count);
    VEC_FOREACH (source, &config->sources) /* a command's arguments may hold anything */
        pack_text(out, strchr(*source, '|') ? "<Command>" : *source);

    detected_names(&detected);
    VEC_FOREACH (name, &detected)
        if (!macros_find(config->macros, *name))
            pack_setting(config,
                         &(struct macro){*name, value_of(config, *name), .origin.source = "<Detected>"},
                         &secrets, out);
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));) {
        struct macro shown = *macro;
        shown.origin.source = strchr(macro->origin.source, '|') ? "<Command>" : macro->origin.source;
        pack_setting(config, &shown, &secrets, out);
    }
}

struct config *config_from_snapshot(struct bytes snapshot, struct error *err)
{
    struct unpacker in = unpacker_of(snapshot);
    CLEANUP(config_free) struct config *config = config_new_sealed(unpack_text(&in));
    for (uint64_t left = unpack_uint(&in); left && !in.failed; left--)
        strings_add(&config->sources, unpack_text(&in));
    while (unpacker_has_more(&in) && !in.failed) {
        const char *name = unpack_text(&in), *raw = unpack_text(&in), *value = unpack_text(&in);
        struct macro_origin origin = {.source = unpack_text(&in)};
        origin.line = (int)unpack_int(&in);
        if (!in.failed && !macros_set(config->macros, name, raw, origin, err))
            return NULL;
        free(strmap_put(&config->cache->lookups, name, xstrdup(value)));
        /* SCHEDD.X also answers for X, where there is no plain X. */
        const char *dot = strchr(name, '.');
        const struct macro *meant = dot ? macros_find(config->macros, dot + 1) : NULL;
        if (meant && text_equal_nocase(meant->name, name))
            free(strmap_put(&config->cache->lookups, dot + 1, xstrdup(value)));
    }
    if (in.failed) {
        error_set(err, ERROR_INVALID, "the daemon's configuration arrived damaged");
        return NULL;
    }
    return TAKE(config);
}
