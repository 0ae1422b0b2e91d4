#include "submit/factory.h"

#include "classad/eval.h"
#include "submit/rules/rules.h"

enum role {
    ROLE_ALONE,
    ROLE_NEED,         /* sets what the requirements read */
    ROLE_REQUIREMENTS, /* varies when a need does */
};

/* In order. Commands that are only copied come after the defaults, and custom attributes before all. */
static const struct {
    void (*apply)(struct draft *draft);
    enum role role;
} rules[] = {
    {rule_universe, ROLE_NEED},     {rule_directory, ROLE_ALONE},    {rule_executable, ROLE_ALONE},
    {rule_arguments, ROLE_ALONE},   {rule_environment, ROLE_ALONE},  {rule_transfer_mode, ROLE_ALONE},
    {rule_input, ROLE_ALONE},       {rule_output, ROLE_ALONE},       {rule_error, ROLE_ALONE},
    {rule_input_files, ROLE_ALONE}, {rule_output_files, ROLE_ALONE}, {rule_url_methods, ROLE_NEED},
    {rule_sizes, ROLE_ALONE},       {rule_cpus, ROLE_NEED},          {rule_memory, ROLE_NEED},
    {rule_disk, ROLE_NEED},         {rule_gpus, ROLE_NEED},          {rule_hold, ROLE_ALONE},
    {rule_retries, ROLE_ALONE},     {rule_retry_sizes, ROLE_ALONE},  {rule_deferral, ROLE_ALONE},
    {rule_lease, ROLE_ALONE},       {rule_notification, ROLE_ALONE}, {rule_accounting, ROLE_ALONE},
    {rule_concurrency, ROLE_ALONE}, {rule_rank, ROLE_ALONE},         {rule_requirements, ROLE_REQUIREMENTS},
};

/* +Attr or request_NAME. */
struct custom {
    struct setting setting;
    attr_id attr;
    bool is_request;
};

/* A rule, a custom setting, or else a command. */
struct step {
    void (*rule)(struct draft *draft);
    struct custom *custom;
    enum submit_command_id command;
    enum role role;
};

struct factory {
    struct draft draft;
    size_t macros_seen;
    VEC(struct custom *) customs;
    struct classad *cluster;

    /* Of the present queue statement. */
    VEC(struct step) varying;
    bool needs_vary;
    struct classad *fixed;      /* what the other steps set; NULL until the first job */
    struct classad *departures; /* the part of that which differs from the cluster */
    struct classad *remainder;  /* the cluster's other attributes, which each job must repeat or delete */
};

struct factory *factory_new(const struct submit_options *options,
                            const struct submit_reservation *reservation, struct macros *macros,
                            struct strings *warnings)
{
    struct factory *factory = NEW(struct factory);
    struct draft *draft = &factory->draft;
    draft->options = options;
    draft->config = options->config;
    draft->macros = macros;
    draft->warnings = warnings;
    draft->owner = xstrdup(reservation->owner);
    draft->files = (struct files){.is_blind = options->sealed_items != NULL,
                                  .as_other = reservation->checks_as_owner,
                                  .uid = reservation->uid,
                                  .gid = reservation->gid};
    attr_set_add(&draft->requests, ATTR("RequestGPUs"));
    return factory;
}

static void end_statement(struct factory *factory)
{
    classad_unref(TAKE(factory->fixed));
    classad_unref(TAKE(factory->departures));
    classad_unref(TAKE(factory->remainder));
    factory->varying.count = 0;
    factory->needs_vary = false;
}

void factory_free(struct factory *factory)
{
    if (!factory)
        return;
    end_statement(factory);
    VEC_RELEASE(&factory->varying);
    VEC_FOREACH (custom, &factory->customs) {
        buffer_release(&(*custom)->setting.storage);
        free(*custom);
    }
    VEC_RELEASE(&factory->customs);
    classad_unref(factory->cluster);
    draft_release(&factory->draft);
    free(factory);
}

static bool is_custom_resource(const char *resource)
{
    static const char *const others[] = {"cpus", "cpu", "gpu", "memory", "disk", "gpu_memory", "gpus_memory"};
    if (!resource || strlen(resource) < 2 || *resource == '_' || !text_is_name(resource))
        return false;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (text_equal_nocase(resource, others[i]))
            return false;
    return true;
}

const char *custom_resource_of(const char *name)
{
    const char *resource = text_after_nocase(name, "request_");
    return is_custom_resource(resource) ? resource : NULL;
}

static void add_custom(struct factory *factory, struct macro *macro, const char *name, bool is_request)
{
    struct draft *draft = &factory->draft;
    attr_id attr = text_is_name(name) ? attr_of(name) : 0;
    if (!attr) {
        draft_fail_at(
            draft, &(struct setting){.chosen = macro, .text = macro->value},
            "that cannot name an attribute: use up to %d letters, digits and '_', and no digit first",
            ATTR_LONGEST_NAME);
        return;
    }
    struct custom *custom = NEW(struct custom);
    *custom = (struct custom){{.names = {macro}, .is_named = true}, attr, is_request};
    VEC_PUSH(&factory->customs, custom);
    if (!is_request)
        attr_set_add(&draft->forced, attr);
    /* "Requested..." is an ordinary word, as in +RequestedChroot. */
    const char *resource = text_after_nocase(name, "Request");
    if (is_custom_resource(resource) && (is_request || !text_after(resource, "ed")))
        attr_set_add(&draft->requests, attr);
}

static void classify(struct factory *factory, struct macro *macro)
{
    enum submit_command_id id;
    int rank;
    const char *attribute = text_after_nocase(macro->name, "MY."), *resource = NULL;
    if (attribute) {
        add_custom(factory, macro, attribute, false);
    } else if (submit_command_find(macro->name, &id, &rank)) {
        factory->draft.commands[id].names[rank] = macro;
        factory->draft.commands[id].is_named = true;
    } else if ((resource = custom_resource_of(macro->name))) {
        AUTO_FREE char *name = xasprintf("Request%s", resource);
        add_custom(factory, macro, name, true);
    }
}

void factory_start_statement(struct factory *factory, struct macro_origin statement)
{
    end_statement(factory);
    factory->draft.statement = statement;
    factory->draft.statement_job = factory->draft.job + 1;
    for (struct macro *macro; (macro = macros_next(factory->draft.macros, &factory->macros_seen));)
        classify(factory, macro);
}

static void run_step(struct draft *draft, const struct step *step)
{
    if (step->rule)
        step->rule(draft);
    else if (!step->custom)
        rule_command(draft, step->command);
    else if (step->custom->is_request)
        rule_custom_request(draft, &step->custom->setting, step->custom->attr);
    else
        rule_custom_attribute(draft, &step->custom->setting, step->custom->attr);
}

/* Runs a step for a statement's first job, and files what it set by whether it varies. */
static void try_step(struct factory *factory, struct classad *job, struct step step)
{
    struct draft *draft = &factory->draft;
    if (draft->failed)
        return;
    AUTO_AD struct classad *result = draft->ad = classad_new(job);
    draft->varies = step.role == ROLE_REQUIREMENTS && factory->needs_vary;
    run_step(draft, &step);
    classad_update(draft->varies ? job : factory->fixed, result);
    if (draft->varies) {
        VEC_PUSH(&factory->varying, step);
        factory->needs_vary |= step.role == ROLE_NEED;
    }
}

static void try_all_steps(struct factory *factory, struct classad *job)
{
    VEC_FOREACH (custom, &factory->customs)
        try_step(factory, job,
                 (struct step){.custom = *custom,
                               .role = requirements_read((*custom)->attr) ? ROLE_NEED : ROLE_ALONE});
    try_step(factory, job, (struct step){.rule = rule_defaults});
    for (enum submit_command_id id = 0; id < SUBMIT_COMMAND_COUNT; id++)
        if (factory->draft.commands[id].is_named)
            try_step(factory, job, (struct step){.command = id});
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        try_step(factory, job, (struct step){.rule = rules[i].apply, .role = rules[i].role});
}

static void compare_statement_with_cluster(struct factory *factory)
{
    AUTO_AD struct classad *common = classad_new(NULL);
    factory->remainder = classad_new(NULL);
    attr_id attr;
    for (size_t at = 0; (attr = classad_next(factory->cluster, &at));)
        classad_copy_attr(classad_has(factory->fixed, attr) ? common : factory->remainder, attr,
                          factory->cluster, attr);
    factory->departures = classad_difference(factory->fixed, common);
}

struct classad *factory_next_job(struct factory *factory, struct error *err)
{
    struct draft *draft = &factory->draft;
    bool is_first = !factory->fixed;
    if (is_first)
        factory->fixed = classad_new(NULL);
    AUTO_AD struct classad *job = draft->ad = classad_new(factory->fixed);
    draft->job++;
    if (is_first) {
        try_all_steps(factory, job);
    } else {
        VEC_FOREACH (step, &factory->varying)
            run_step(draft, step);
    }
    if (draft->failed) {
        *err = draft->error;
        return NULL;
    }
    if (!factory->cluster)
        factory->cluster = classad_flat_copy(job);
    if (is_first)
        compare_statement_with_cluster(factory);

    classad_set_parent(job, NULL);
    AUTO_AD struct classad *own = classad_difference(job, factory->remainder);
    classad_set_parent(own, factory->cluster);
    if (!classad_own_count(factory->departures))
        return TAKE(own);
    struct classad *both = classad_new(factory->cluster);
    classad_update(both, factory->departures);
    classad_update(both, own);
    return both;
}
