/* Rank, and Requirements: the user's own, and a condition for each need that those do not speak of. */
#include "classad/eval.h"
#include "classad/print.h"
#include "classad/references.h"
#include "submit/rules/rules.h"

#define SAME_FILE_SYSTEM "(TARGET.FileSystemDomain == MY.FileSystemDomain)"

struct conditions {
    struct draft *draft;
    const struct classad *job;
    const struct attr_set *mentioned; /* the machine's attributes that the user tests */
    struct buffer *text;
};

bool requirements_read(attr_id attr)
{
    const char *name = attr_name(attr);
    return text_after_nocase(name, "Request") || text_after_nocase(name, "Require");
}

static bool is_vanilla(enum submit_feature_id universe)
{
    return universe == FEATURE_VANILLA || universe == FEATURE_CONTAINER || universe == FEATURE_DOCKER;
}

void rule_rank(struct draft *draft)
{
    bool vanilla = is_vanilla(universe_of(draft));
    const char *own = draft_text_or(draft, CMD_rank, vanilla ? KNOB_DEFAULT_RANK_VANILLA : KNOB_DEFAULT_RANK);
    const char *added = config_string(draft->config, vanilla ? KNOB_APPEND_RANK_VANILLA : KNOB_APPEND_RANK);
    struct setting *setting = draft_setting(draft, CMD_rank);
    AUTO_FREE char *sum =
        own && *added && draft_parse(draft, setting, own) ? xasprintf("(%s) + (%s)", own, added) : NULL;
    draft_set_expr(draft, ATTR("Rank"), setting, sum ? sum : own ? own : *added ? added : "0.0");
}

static void add(const struct conditions *conditions, const char *condition)
{
    if (conditions->text->size)
        buffer_add_text(conditions->text, " && ");
    buffer_add_text(conditions->text, condition);
}

static bool mentions(const struct conditions *conditions, attr_id attr)
{
    return attr_set_contains(conditions->mentioned, attr);
}

static void add_same_as_here(const struct conditions *conditions, const char *name)
{
    const char *here = config_lookup(conditions->draft->config, name);
    add(conditions, "(TARGET.");
    buffer_add_text(conditions->text, name);
    buffer_add_text(conditions->text, " == ");
    value_print((struct value){.type = VALUE_STRING, .string = here ? here : ""}, CLASSAD_OLD,
                conditions->text);
    buffer_add_char(conditions->text, ')');
}

static void add_platform(const struct conditions *conditions, enum submit_feature_id universe)
{
    if (!mentions(conditions, ATTR("Arch")))
        add_same_as_here(conditions, "Arch");
    if (universe == FEATURE_DOCKER) {
        add(conditions, "TARGET.HasDocker");
    } else if (universe == FEATURE_CONTAINER) {
        add(conditions, "TARGET.HasContainer");
        add(conditions, classad_has(conditions->job, ATTR("WantDockerImage")) ? "TARGET.HasDockerURL"
                        : classad_has(conditions->job, ATTR("WantSIF"))       ? "TARGET.HasSIF"
                                                                              : "TARGET.HasSandboxImage");
    } else {
        const attr_id names[] = {ATTR("OpSys"),         ATTR("OpSysAndVer"),    ATTR("OpSysName"),
                                 ATTR("OpSysLongName"), ATTR("OpSysShortName"), ATTR("OpSysLegacy")};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (mentions(conditions, names[i]))
                return;
        add_same_as_here(conditions, "OpSys");
    }
}

/* Whether the request is more than every slot has. */
static bool exceeds(const struct classad *job, attr_id request, double least)
{
    return classad_has(job, request) &&
           (!classad_is_literal(job, request) || classad_get_real(job, request, 0) > least);
}

static void add_custom_resource(const struct conditions *conditions, attr_id request)
{
    const char *name = attr_name(request), *resource = name + strlen("Request");
    const char *pattern = classad_get_string(conditions->job, request, "");
    if ((!*pattern && !exceeds(conditions->job, request, 0)) || mentions(conditions, attr_find(resource)))
        return;
    AUTO_FREE char *require = xasprintf("Require%s", resource);
    attr_id properties = attr_find(require);
    add(conditions, "");
    if (*pattern)
        buffer_printf(conditions->text, "regexp(%s, TARGET.%s)", name, resource);
    else if (properties && classad_has(conditions->job, properties))
        buffer_printf(conditions->text, "(countMatches(MY.%s, TARGET.Available%s) >= %s)", require, resource,
                      name);
    else
        buffer_printf(conditions->text, "(TARGET.%s >= %s)", resource, name);
}

static void add_resources(const struct conditions *conditions)
{
    if (exceeds(conditions->job, ATTR("RequestDisk"), 0))
        add(conditions, "(TARGET.Disk >= RequestDisk)");
    if (exceeds(conditions->job, ATTR("RequestMemory"), 1))
        add(conditions, "(TARGET.Memory >= RequestMemory)");
    if (exceeds(conditions->job, ATTR("RequestCpus"), 1) && !mentions(conditions, ATTR("Cpus")))
        add(conditions, "(TARGET.Cpus >= RequestCpus)");
    bool all = config_bool(conditions->draft->config, KNOB_SUBMIT_GENERATE_CUSTOM_RESOURCE_REQUIREMENTS);
    VEC_FOREACH (request, &conditions->draft->requests)
        if (all || attr_key(*request) == attr_key(ATTR("RequestGPUs")))
            add_custom_resource(conditions, *request);
    if (classad_has(conditions->job, ATTR("CUDAVersion")))
        add(conditions, "CUDAVersion <= TARGET.CUDAMaxSupportedVersion");
}

static void add_files(const struct conditions *conditions)
{
    enum transfer_mode mode = transfer_mode_of(conditions->draft);
    bool may_share = mode != TRANSFER_YES && !mentions(conditions, ATTR("FileSystemDomain"));
    if (mode == TRANSFER_NO && may_share)
        add(conditions, SAME_FILE_SYSTEM);
    if (mode == TRANSFER_NO || mentions(conditions, ATTR("HasFileTransfer")))
        return;
    add(conditions,
        may_share ? "(" SAME_FILE_SYSTEM " || (TARGET.HasFileTransfer" : "(TARGET.HasFileTransfer");
    AUTO_STRINGS struct strings methods = {0};
    if (!mentions(conditions, ATTR("HasFileTransferPluginMethods")))
        strings_split(&methods, classad_get_string(conditions->job, ATTR("WantTransferPluginMethods"), ""),
                      ",");
    VEC_FOREACH (method, &methods)
        buffer_printf(conditions->text, " && stringListIMember(\"%s\", TARGET.HasFileTransferPluginMethods)",
                      *method);
    buffer_add_text(conditions->text, may_share ? "))" : ")");
}

static void add_stated(const struct conditions *conditions, const char *text, struct references *references)
{
    struct draft *draft = conditions->draft;
    struct expr *expr =
        text && *text ? draft_parse(draft, draft_setting(draft, CMD_requirements), text) : NULL;
    if (!expr)
        return;
    references_of_expr(references, expr, NULL);
    if (attr_set_contains(&references->my, ATTR("Requirements")))
        draft_fail(draft, CMD_requirements,
                   "it refers to itself: write $(requirements) for its earlier value");
    add(conditions, "(");
    buffer_add_text(conditions->text, text);
    buffer_add_char(conditions->text, ')');
}

void rule_requirements(struct draft *draft)
{
    const char *own = draft_text(draft, CMD_requirements);
    if (attr_set_contains(&draft->forced, ATTR("Requirements"))) {
        if (own)
            draft_warn(draft, CMD_requirements, "+Requirements overrides this: remove one of the two");
        return;
    }
    AUTO_REFERENCES struct references references = {0};
    const struct conditions conditions = {draft, draft->ad, &references.target, &draft->scratch};
    enum submit_feature_id universe = universe_of(draft);
    buffer_truncate(conditions.text, 0);
    add_stated(&conditions, own, &references);
    add_stated(&conditions,
               config_string(draft->config,
                             is_vanilla(universe) ? KNOB_APPEND_REQ_VANILLA : KNOB_APPEND_REQUIREMENTS),
               &references);
    add_platform(&conditions, universe);
    add_resources(&conditions);
    if (universe != FEATURE_LOCAL && universe != FEATURE_SCHEDULER)
        add_files(&conditions);
    draft_set_expr(draft, ATTR("Requirements"), draft_setting(draft, CMD_requirements),
                   conditions.text->size ? buffer_text(conditions.text) : "true");
}
