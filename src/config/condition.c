#include "config/condition.h"

#include <ctype.h>

#include "base/version.h"
#include "config/macro.h"
#include "config/template.h"

char *after_word(char *text, const char *word)
{
    if (!text_after_nocase(text, word))
        return NULL;
    char *rest = text + strlen(word);
    return *rest && !isspace((unsigned char)*rest) ? NULL : rest + strspn(rest, " \t");
}

static bool read_truth(const char *text, bool *truth)
{
    if (text_to_bool(text, truth))
        return true;
    char *end = NULL;
    *truth = strtod(text, &end) != 0;
    return !*end && !isalpha((unsigned char)*text);
}

static bool test_defined(struct macros *macros, char *name, bool *holds, struct error *err)
{
    char *category = after_word(name, "use");
    if (category && *category) {
        char *template = category;
        category = text_trim(strsep(&template, ":"));
        *holds = template_find(category, template ? text_trim(template) : NULL);
        return true;
    }
    if (strpbrk(name, " \t"))
        return error_set(err, ERROR_INVALID, "'defined' takes one name, and '%.200s' is several words", name);
    struct macro *macro = macros_find(macros, name);
    if (macro)
        macro->used = true;
    const char *value = macros_raw(macros, name);
    bool truth = false;
    *holds = (value && *value) || (*name && read_truth(name, &truth));
    return true;
}

/* Compares as many parts as "wanted" has, so that 9.0.3 equals 9.0. */
static bool compare_version(const char *wanted, int *order)
{
    const char *ours = CONDOR_VERSION;
    *order = 0;
    wanted += *wanted == 'v' || *wanted == 'V';
    for (int part = 0; part < 3 && isdigit((unsigned char)*wanted); part++) {
        char *wanted_end = NULL, *ours_end = NULL;
        long a = strtol(ours, &ours_end, 10), b = strtol(wanted, &wanted_end, 10);
        if (!*order)
            *order = (a > b) - (a < b);
        if (*wanted_end != '.')
            return !*wanted_end;
        wanted = wanted_end + 1;
        ours = ours_end + (*ours_end == '.');
    }
    return false;
}

static bool test_version(const char *test, bool *holds, struct error *err)
{
    static const struct {
        const char *sign;
        bool older, same, newer;
    } comparisons[] = {{"==", false, true, false}, {"!=", true, false, true}, {"<=", true, true, false},
                       {">=", false, true, true},  {"<", true, false, false}, {">", false, false, true},
                       {"=", false, true, false}};
    test += strspn(test, " \t");
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        const char *version = text_after(test, comparisons[i].sign);
        int order = 0;
        if (version && compare_version(version + strspn(version, " \t"), &order)) {
            *holds = order < 0 ? comparisons[i].older : order ? comparisons[i].newer : comparisons[i].same;
            return true;
        }
    }
    return error_set(err, ERROR_INVALID, "'version %.200s' is not a comparison such as 'version >= 9.0.1'",
                     test);
}

static bool test_simple(struct macros *macros, char *test, bool *holds, struct error *err)
{
    char *name = after_word(test, "defined");
    if (name)
        return test_defined(macros, name, holds, err);
    const char *comparison = text_after_nocase(test, "version");
    if (comparison)
        return test_version(comparison, holds, err);
    return read_truth(test, holds) ||
           error_set(
               err, ERROR_INVALID,
               "'%.200s' is not a condition: use true, false, a number, 'defined NAME' or 'version >= X.Y', "
               "or put an expression in a macro and test $INT(NAME)",
               test);
}

bool condition_evaluate(struct macros *macros, const char *condition, bool *holds, struct error *err)
{
    if (!*condition)
        return error_set(err, ERROR_INVALID, "the condition is missing");
    AUTO_BUFFER struct buffer expanded = {0};
    if (!macros_expand(macros, condition, &expanded, NULL, err))
        return false;
    char *test = text_trim(expanded.data);
    bool negated = *test == '!';
    if (!test_simple(macros, text_trim(test + negated), holds, err))
        return false;
    *holds = *holds != negated;
    return true;
}
