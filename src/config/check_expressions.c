/* Finds the attributes that a configuration's expressions name and nothing publishes. */
#include <fnmatch.h>

#include "classad/references.h"
#include "config/checking.h"

/* The knobs that a slot evaluates against a job. Each is also an attribute of the slot. */
#define SLOT_POLICY                                                                              \
    "START RANK IS_OWNER WANT_SUSPEND SUSPEND CONTINUE PREEMPT KILL WANT_HOLD WANT_HOLD_REASON " \
    "WANT_HOLD_SUBCODE WANT_VACATE CLAIM_WORKLIFE MaxJobRetirementTime MachineMaxVacateTime SLOT_WEIGHT"
/* Attributes whose names are put together as they are published. */
#define COMPOSED                                                                                 \
    "MachineAttr* MATCH_* Chirp* Child* DAG_* DAGMan_* has_avx* has_ss* DeviceGPUs* CUDA* OCL* " \
    "Slot[0-9]*_* "                                                                              \
    "TotalTime* *JobBusyTime* *JobDuration* RemoteUser[PR]* Remote*Group* Submitter[UG]* "       \
    "COLLECTOR_HOST_STRING"
/* Signs that the author knows that an attribute may be missing. */
#define GUARDS "*=[?!]=* *[?]:* *undefined* *isString* *isInteger* *isBoolean* *isReal*"

static const char *const built_in[] = {
#include "config/attributes.def"
};

struct published {
    struct strmap names;
    struct strings patterns;
    bool has_open_probe; /* one with no prefix, which may publish any name */
};

static bool matches_any(const struct strings *patterns, const char *name)
{
    VEC_FOREACH (pattern, patterns)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool matches(const char *patterns, const char *name)
{
    AUTO_STRINGS struct strings list = {0};
    strings_split(&list, patterns, " ");
    return matches_any(&list, name);
}

static void add_resource(struct published *published, const char *resource)
{
    AUTO_FREE char *names = xasprintf(
        "%1$s Total%1$s TotalSlot%1$s Detected%1$s Assigned%1$s Available%1$s Offline%1$s Request%1$s "
        "Require%1$s Consumption%1$s %1$sProvisioned %1$sUsage %1$sAverageUsage %1$sMemoryUsage",
        resource);
    words_collect(&published->names, names);
    VEC_PUSH(&published->patterns, xasprintf("%s_*", resource));
}

static void add_probes(struct published *published, const struct config *config)
{
    AUTO_STRINGS struct strings probes = {0};
    strings_split(&probes, config_string(config, KNOB_STARTD_CRON_JOBLIST), LIST_SEPARATORS);
    VEC_FOREACH (probe, &probes) {
        AUTO_FREE char *knob = xasprintf("STARTD_CRON_%s_PREFIX", *probe);
        const char *prefix = config_lookup(config, knob);
        if (prefix)
            VEC_PUSH(&published->patterns, xasprintf("%s*", prefix));
        else if (!text_equal_nocase(*probe, "GPUs_MONITOR"))
            published->has_open_probe = true;
    }
}

/* The name in "SET Name value", "COPY From Name" and "set_Name = value". */
static void add_transformed(struct published *published, const char *rules)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, rules, WHITE_SPACE "=;[]\"");
    for (size_t i = 0; i + 1 < words.count; i++) {
        const char *word = words.items[i];
        const char *name = text_after_nocase(word, "set_") ?: text_after_nocase(word, "eval_set_");
        if (matches("SET EVALSET DEFAULT EVALDEFAULT copy_*", word))
            name = words.items[i + 1];
        else if (matches("COPY RENAME", word) && i + 2 < words.count)
            name = words.items[i + 2];
        words_collect(&published->names, name ?: "");
    }
}

static void add_setting(struct published *published, const struct config *config, const struct macro *macro)
{
    const char *name = name_without_slot(name_without_daemon(macro->name));
    const char *resource = text_after_nocase(name, "MACHINE_RESOURCE_INVENTORY_")
                               ?: text_after_nocase(name, "MACHINE_RESOURCE_");
    if (resource)
        add_resource(published, resource);
    if (text_after_nocase(name, "JOB_TRANSFORM_"))
        add_transformed(published, macro->value);
    if (!matches("*STARTD_ATTRS STARTD_*EXPRS STARTD_JOB_ATTRS SUBMIT_ATTRS SCHEDD_ATTRS", name))
        return;
    AUTO_STRINGS struct strings listed = {0};
    strings_split(&listed, config_lookup(config, macro->name) ?: "", LIST_SEPARATORS "+");
    VEC_FOREACH (item, &listed) {
        AUTO_FREE char *latched = xasprintf("%1$s %1$sValue %1$sTime", *item);
        words_collect(&published->names, text_equal_nocase(name, "STARTD_LATCH_EXPRS") ? latched : *item);
    }
}

static void find_published(struct published *published, const struct config *config)
{
    static const char *const resources[] = {"Cpus", "Memory", "Disk", "GPUs"};
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        strmap_put(&published->names, built_in[i], published);
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        add_resource(published, resources[i]);
    words_collect(&published->names, SLOT_POLICY);
    strings_split(&published->patterns, COMPOSED, " ");
    add_probes(published, config);
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));)
        add_setting(published, config, macro);
}

/* One setting that is an expression. */
struct subject {
    const struct config *config;
    const struct published *published;
    const struct macro *macro;
    const char *knob, *text;
    struct references references;
    struct findings *findings;
    bool is_knob; /* rather than an attribute of the site's */
};

static char *nearest_attribute(const struct published *published, const char *name)
{
    struct guess guess = guess_begin(name);
    const char *known = NULL;
    for (size_t at = 0; strmap_next(&published->names, &at, &known);)
        guess_consider(&guess, known);
    return guess.nearest;
}

static void check_attribute(const struct subject *subject, attr_id attr)
{
    const char *name = attr_name(attr);
    const struct published *published = subject->published;
    if (strmap_get(&published->names, name) || matches_any(&published->patterns, name) ||
        matches("CurrentTime MY TARGET parent", name))
        return;
    bool may_be_mine = attr_set_contains(&subject->references.my, attr);
    bool may_be_targets = attr_set_contains(&subject->references.target, attr);
    /* Jobs bring attributes of their own, and so do other hosts' machines. */
    bool may_come_from_elsewhere = matches(SLOT_POLICY, subject->knob)
                                       ? may_be_targets && (!may_be_mine || matches(GUARDS, subject->text))
                                       : subject->is_knob || !may_be_mine;
    AUTO_FREE char *nearest = nearest_attribute(published, name);
    if (may_be_mine && macros_find(subject->config->macros, name))
        findings_blame(subject->findings, subject->macro, SEVERITY_WARNING, "unpublished", NULL,
                       "names %s, which is a macro and not an attribute: write $(%s), or publish it with "
                       "STARTD_ATTRS or SUBMIT_ATTRS",
                       name, name);
    else if (published->has_open_probe && !nearest)
        return;
    else if (may_come_from_elsewhere && !nearest)
        findings_blame(subject->findings, subject->macro, SEVERITY_NOTE, "unpublished", NULL,
                       "names %s, which is undefined unless a job or another host sets it", name);
    else
        findings_blame(subject->findings, subject->macro, SEVERITY_WARNING, "unpublished", nearest,
                       "names %s, which nothing publishes", name);
}

/* A knob that does not parse is an error, which is reported with those of other types. */
static void check_expression(struct subject *subject, bool is_typed)
{
    struct error err;
    AUTO_EXPR struct expr *expr = expr_parse(subject->text, CLASSAD_OLD, &err);
    if (!expr) {
        if (!is_typed)
            findings_blame(subject->findings, subject->macro, SEVERITY_WARNING, "invalid", NULL,
                           "is not an expression (a string needs quotes): %s", err.text);
        return;
    }
    struct references *references = &subject->references;
    references_of_expr(references, expr, NULL);
    VEC_FOREACH (attr, &references->my)
        check_attribute(subject, *attr);
    VEC_FOREACH (attr, &references->target)
        if (!attr_set_contains(&references->my, *attr))
            check_attribute(subject, *attr);
    references_release(references);
}

void check_expressions(const struct config *config, struct findings *findings)
{
    struct published published = {.names.ignore_case = true};
    struct strmap exported = {.ignore_case = true};
    words_collect(&exported, config_string(config, KNOB_STARTD_ATTRS));
    words_collect(&exported, config_string(config, KNOB_STARTD_EXPRS));
    words_collect(&exported, config_string(config, KNOB_SUBMIT_ATTRS));
    AUTO_STRINGS struct strings names = {0};
    config_names(config, "", &names);
    VEC_FOREACH (name, &names) {
        const char *plain = name_without_slot(*name);
        const struct knob *knob = knob_find(plain) ?: knob_find_family(plain);
        bool is_expression = knob ? knob->type == KNOB_TYPE_EXPRESSION : strmap_get(&exported, plain) != NULL;
        /* That one is about a token's claims. */
        if (!is_expression || knob == knob_get(KNOB_SEC_TOKEN_REVOCATION_EXPR) ||
            !config_lookup(config, *name))
            continue;
        if (!MAP_COUNT(&published.names))
            find_published(&published, config);
        check_expression(&(struct subject){config, &published, macros_find(config->macros, *name), plain,
                                           config_lookup(config, *name), .findings = findings,
                                           .is_knob = knob != NULL},
                         knob && plain == *name);
    }
    strmap_release(&exported);
    strmap_release(&published.names);
    strings_release(&published.patterns);
}
