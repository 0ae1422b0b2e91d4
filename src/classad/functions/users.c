/* Functions that look users up, and the maps that they use.
 *
 * A line of a map is "* key result". The key is a name or a /pattern/, and the first line that fits wins.
 */
#include <pthread.h>
#include <pwd.h>

#include "base/file.h"
#include "base/text.h"
#include "classad/function.h"
#include "classad/regex.h"
#include "classad/site.h"

enum {
    LARGEST_MAP = 64 << 20
};

struct rule {
    size_t line;
    char *pattern; /* NULL for a plain name */
    bool ignores_case;
    char result[];
};

struct user_map {
    struct strmap names;
    VEC(struct rule *) patterns;
};

struct classad_site {
    bool allows_user_home;
    struct strmap maps;
};

static void user_map_free(struct user_map *map)
{
    if (!map)
        return;

    VEC_FOREACH (pattern, &map->patterns) {
        free((*pattern)->pattern);
        free(*pattern);
    }
    strmap_release_with_values(&map->names);
    VEC_RELEASE(&map->patterns);
    free(map);
}

void classad_site_free(struct classad_site *site)
{
    if (!site)
        return;
    struct user_map *map = NULL;
    for (size_t at = 0; (map = strmap_next(&site->maps, &at, NULL));)
        user_map_free(map);
    strmap_release(&site->maps);
    free(site);
}

/* A word, or text between a pair of one of "quotes". The caller owns the result. */
static char *take_field(const char **cursor, const char *quotes)
{
    const char *text = *cursor + strspn(*cursor, " \t");
    char close = (char)(*text && strchr(quotes, *text) ? *text++ : '\0');
    struct buffer field = {0};
    for (; *text && *text != close && (close || !strchr(" \t", *text)); text++) {
        text += close && text[0] == '\\' && text[1] == close;
        buffer_add_char(&field, *text);
    }
    *cursor = text + (close && *text);
    return buffer_take(&field);
}

static bool add_rule(struct user_map *map, struct evaluator *checker, const char *text, size_t line,
                     struct error *err)
{
    AUTO_FREE char *method = take_field(&text, "\"");
    bool is_pattern = text[strspn(text, " \t")] == '/';
    AUTO_FREE char *key = take_field(&text, "\"/");
    bool ignores_case = is_pattern && *text == 'i';
    text += ignores_case;
    AUTO_FREE char *result = take_field(&text, "\"");
    if (!*key || !*result)
        return error_set(err, ERROR_INVALID, "expected '* name result' or '* /pattern/ result'");
    checker->budget = WORK_BUDGET;
    if (is_pattern && !regex_get(checker, key, ""))
        return error_set(err, ERROR_INVALID, "/%.100s/ is not a valid regular expression", key);
    if (!text_equal(method, "*") || (!is_pattern && strmap_get(&map->names, key)))
        return true;

    size_t size = strlen(result) + 1;
    struct rule *rule = xmalloc(sizeof *rule + size);
    *rule = (struct rule){line, is_pattern ? TAKE(key) : NULL, ignores_case};
    memcpy(rule->result, result, size);
    if (is_pattern)
        VEC_PUSH(&map->patterns, rule);
    else
        strmap_put(&map->names, key, rule);
    return true;
}

static bool add_rules(struct user_map *map, char *text, const char *source, struct error *err)
{
    CLEANUP(evaluator_free) struct evaluator *checker = evaluator_new();
    text += text_without_mark(text) - text;
    for (size_t line = 1; text; line++) {
        const char *rule = text_trim(strsep(&text, "\n"));
        if (*rule && *rule != '#' && !add_rule(map, checker, rule, line, err))
            return error_prefix(err, "%s, line %zu", source, line);
    }
    return true;
}

static bool load_map(struct user_map *map, const char *name, classad_site_lookup *lookup, void *context,
                     struct error *err)
{
    AUTO_FREE char *file_knob = xasprintf("CLASSAD_USER_MAPFILE_%s", name);
    AUTO_FREE char *data_knob = xasprintf("CLASSAD_USER_MAPDATA_%s", name);
    const char *path = lookup(context, file_knob);
    if (path && *path) {
        AUTO_BUFFER struct buffer contents = {0};
        return file_read(path, LARGEST_MAP, &contents, err) &&
               (!contents.size || add_rules(map, contents.data, path, err));
    }
    AUTO_FREE char *data = xstrdup(lookup(context, data_knob) ?: "");
    return add_rules(map, data, data_knob, err);
}

struct classad_site *classad_site_load(classad_site_lookup *lookup, void *context, struct error *err)
{
    CLEANUP(classad_site_free) struct classad_site *site = NEW(struct classad_site);
    site->maps.ignore_case = true;
    const char *allowed = lookup(context, "CLASSAD_ENABLE_USER_HOME");
    site->allows_user_home = allowed && (text_equal_nocase(allowed, "true") || text_equal(allowed, "1"));

    const char *list = lookup(context, "CLASSAD_USER_MAP_NAMES");
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, list ? list : "", LIST_SEPARATORS);
    VEC_FOREACH (name, &names) {
        struct user_map *map = NEW(struct user_map);
        user_map_free(strmap_put(&site->maps, *name, map));
        if (!load_map(map, *name, lookup, context, err))
            return NULL;
    }
    return TAKE(site);
}

/* An expression must mean the same to every evaluator of a process, on whatever thread. */
static struct {
    pthread_mutex_t mutex;
    struct classad_site *site;
} installed = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void classad_site_install(struct classad_site *site)
{
    pthread_mutex_lock(&installed.mutex);
    classad_site_free(installed.site);
    installed.site = site;
    pthread_mutex_unlock(&installed.mutex);
}

static bool allows_user_home(void)
{
    pthread_mutex_lock(&installed.mutex);
    bool allows = installed.site && installed.site->allows_user_home;
    pthread_mutex_unlock(&installed.mutex);
    return allows;
}

static struct value find_user(struct evaluator *evaluator, const struct user_map *map, const char *user)
{
    const struct rule *named = strmap_get(&map->names, user);
    for (size_t i = 0; i < map->patterns.count; i++) {
        const struct rule *rule = map->patterns.items[i];
        if (named && named->line < rule->line)
            break;
        const struct regex *regex = regex_get(evaluator, rule->pattern, rule->ignores_case ? "i" : "");
        if (regex && value_to_bool(regex_matches(evaluator, regex, bytes_of_text(user)), false))
            return regex_rewrite(evaluator, regex, user, rule->result, 0);
    }
    return named ? evaluator_string(evaluator, bytes_of_text(named->result)) : UNDEFINED_VALUE;
}

static struct value map_user(struct evaluator *evaluator, const char *map_name, const char *user)
{
    pthread_mutex_lock(&installed.mutex);
    const struct user_map *map = installed.site ? strmap_get(&installed.site->maps, map_name) : NULL;
    struct value mapped = map ? find_user(evaluator, map, user) : UNDEFINED_VALUE;
    pthread_mutex_unlock(&installed.mutex);
    return mapped;
}

/* userMap(map, user [, preferred [, otherwise]]): with a preference, one item of the user's list. */
BODY(user_map)
{
    if (call->args[0].type == VALUE_ERROR || call->args[1].type == VALUE_ERROR)
        return ERROR_VALUE;
    struct value result = call->count == 4 ? call->args[3] : UNDEFINED_VALUE, mapped = UNDEFINED_VALUE;
    if (call->args[0].type == VALUE_STRING && call->args[1].type == VALUE_STRING)
        mapped = map_user(call->evaluator, call->args[0].string, call->args[1].string);
    if (mapped.type != VALUE_STRING || call->count == 2)
        return mapped.type == VALUE_STRING ? mapped : result;

    struct pieces pieces = pieces_of(call->evaluator, mapped.string, ", ");
    struct bytes piece;
    for (size_t i = 0; pieces_next(&pieces, &piece); i++) {
        struct value item = evaluator_string(call->evaluator, piece);
        if (item.type == VALUE_STRING && text_equal_nocase(item.string, call_string_or(call, 2, "")))
            return item;
        if (i == 0)
            result = item;
    }
    return result;
}

BODY(user_home)
{
    enum {
        STEPS_PER_LOOKUP = 10000
    };
    struct evaluator *evaluator = call->evaluator;
    struct value user = call->args[0];
    struct passwd entry, *found = NULL;
    char storage[4096];
    if (user.type == VALUE_STRING && allows_user_home() && evaluator_spend(evaluator, STEPS_PER_LOOKUP))
        (void)getpwnam_r(user.string, &entry, storage, sizeof storage, &found);
    if (found)
        return evaluator_string(evaluator, bytes_of_text(found->pw_dir));
    if (*call_string_or(call, 1, ""))
        return call->args[1];
    return user.type == VALUE_STRING || user.type == VALUE_UNDEFINED ? UNDEFINED_VALUE : ERROR_VALUE;
}
