/* Finds the settings that nothing reads, and what they were meant to be. */
#include <fnmatch.h>

#include "config/checking.h"
#include "config/defaults.h"

/* Names that are made up of parts. The last ones lie within wider families, which would hide a slip. */
static const char *const patterns[] = {
#define KNOB(name, type, fallback, help)
#define KNOB_FAMILY(pattern, type, help) pattern,
#include "config/knobs/all.def"
    "STARTD_CRON_*_EXECUTABLE", "STARTD_CRON_*_ARGS",      "STARTD_CRON_*_MODE",    "STARTD_CRON_*_PERIOD",
    "STARTD_CRON_*_PREFIX",     "STARTD_CRON_*_CONDITION", "STARTD_CRON_*_METRICS",
};

/* Tries each pattern with each part of the name for its '*'. */
static void consider_patterns(struct guess *guess, const char *beginning)
{
    enum {
        LONGEST_NAME = 200
    };
    AUTO_STRINGS struct strings parts = {0};
    if (strlen(guess->typed) <= LONGEST_NAME)
        strings_split(&parts, guess->typed, "_");
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const char *pattern = patterns[i], *star = strchr(pattern, '*');
        if (!star || star != strrchr(pattern, '*') || !text_after(pattern, beginning) ||
            fnmatch(pattern, guess->typed, FNM_CASEFOLD) == 0)
            continue;
        VEC_FOREACH (part, &parts) {
            AUTO_FREE char *name = xasprintf("%.*s%s%s", (int)(star - pattern), pattern, *part, star + 1);
            guess_consider(guess, name);
        }
    }
}

static char *nearest_knob(const char *name, enum knob_support support)
{
    if (default_value(name) || (support == KNOB_NOT_NEEDED && !strchr(name, '_')))
        return NULL;
    struct guess guess = guess_begin(name);
    /* Of HTCondor's own, many differ in a few letters: STARTER_LOG is no slip for STARTD_LOG. */
    if (support == KNOB_NOT_NEEDED || text_after_nocase(name, "STARTER_") ||
        text_after_nocase(name, "CREDD_"))
        guess.most_slips = MIN(guess.most_slips, 1);
    if (support != KNOB_SUPPORTED) {
        for (enum knob_id id = 0; id < KNOB_COUNT; id++)
            guess_consider(&guess, knob_get(id)->name);
        consider_patterns(&guess, "");
    } else if (text_after_nocase(name, "STARTD_CRON_")) {
        consider_patterns(&guess, "STARTD_CRON_*");
    } else if (name_without_slot(name) != name) {
        consider_patterns(&guess, "SLOT_TYPE_*");
    }
    return guess.nearest;
}

static bool is_read_by_kuntur(const char *name)
{
    bool is_concurrency_limit = fnmatch("*_LIMIT", name, FNM_CASEFOLD) == 0;
    return knob_find(name) ||
           (knob_support_of(name) == KNOB_UNKNOWN && (is_concurrency_limit || default_value(name)));
}

static void check_name(const struct macro *macro, struct findings *findings)
{
    const char *name = name_without_daemon(macro->name);
    if (is_read_by_kuntur(name))
        return;
    enum knob_support support = knob_support_of(name);
    AUTO_FREE char *nearest = nearest_knob(name, support);
    if (nearest)
        findings_blame(findings, macro, SEVERITY_WARNING, "mistyped", nearest, "is not a knob of Kuntur's");
    else if (support == KNOB_NOT_SUPPORTED)
        findings_blame(findings, macro, SEVERITY_WARNING, "not-supported", NULL,
                       "is not supported, and has no effect");
    else if (support == KNOB_NOT_NEEDED)
        findings_blame(findings, macro, SEVERITY_NOTE, "not-needed", NULL,
                       "is not needed, and can be removed");
    else if (support == KNOB_UNKNOWN)
        findings_blame(findings, macro, SEVERITY_NOTE, "unused", NULL,
                       "is not a knob, and nothing in the configuration uses it");
}

/* Expanding a value marks the macros that it refers to. Lists such as STARTD_ATTRS name theirs plainly. */
static void find_uses(const struct config *config, struct strmap *listed)
{
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));) {
        AUTO_BUFFER struct buffer value = {0};
        (void)macros_expand(config->macros, macro->value, &value, NULL, &(struct error){0});
        if (strcasestr(macro->name, "_ATTRS") || strcasestr(macro->name, "_EXPRS"))
            words_collect(listed, buffer_text(&value));
        if (strcasestr(macro->name, "JOB_TRANSFORM_"))
            words_collect(listed, macro->value);
    }
}

void check_names(const struct config *config, struct findings *findings)
{
    struct strmap listed = {.ignore_case = true};
    find_uses(config, &listed);
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));) {
        const char *name = name_without_daemon(macro->name);
        bool is_our_own = !macro->origin.line && (strstr(macro->origin.source, ", use ") ||
                                                  text_equal(macro->origin.source, "<Detected>"));
        bool is_used = macro->used || strmap_get(&listed, name_without_slot(name));
        if (*macro->value && !is_our_own && !is_used)
            check_name(macro, findings);
    }
    strmap_release(&listed);
}
