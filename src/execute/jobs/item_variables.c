#include "execute/jobs/item_variables.h"

#define CUDA_VARIABLE "CUDA_VISIBLE_DEVICES"
#define NVIDIA_VARIABLE "NVIDIA_VISIBLE_DEVICES"

struct variable {
    size_t resource;
    char *name;
    struct classad *rewrite; /* its Result is its Id, changed by a pattern; NULL leaves ids as they are */
    char *unassigned;        /* NULL leaves it unset in a slot with no items */
};

struct item_variables {
    VEC(struct variable) all;
    bool sets_uuids;
};

static struct value rewritten(struct evaluator *evaluator, struct classad *rewrite, const char *id)
{
    classad_set_string(rewrite, ATTR("Id"), id);
    return eval_attr(evaluator, ATTR("Result"), rewrite, NULL);
}

/* "/pattern/replacement/", where any character may stand for the slash. Returns what follows, or NULL. */
static const char *read_rewrite(struct evaluator *evaluator, const char *text, struct classad *rewrite)
{
    const char *middle = *text ? strchr(text + 1, *text) : NULL,
               *end = middle ? strchr(middle + 1, *text) : NULL;
    if (!end)
        return NULL;
    AUTO_FREE char *pattern = xstrndup(text + 1, (size_t)(middle - text - 1));
    AUTO_FREE char *replacement = xstrndup(middle + 1, (size_t)(end - middle - 1));
    classad_set_string(rewrite, ATTR("Pattern"), pattern);
    classad_set_string(rewrite, ATTR("Replacement"), replacement);
    struct error err;
    (void)classad_set_parsed(rewrite, ATTR("Result"),
                             "regexp(Pattern, Id) ? replace(Pattern, Id, Replacement) : Id", &err);
    return rewritten(evaluator, rewrite, "").type == VALUE_STRING ? end + 1 : NULL;
}

static struct variable *add(struct item_variables *variables, size_t resource, const char *name,
                            const char *unassigned)
{
    VEC_FOREACH (variable, &variables->all)
        if (text_equal(variable->name, name) && variable->resource == resource)
            return variable;
    VEC_PUSH(&variables->all,
             (struct variable){resource, xstrdup(name), NULL, unassigned ? xstrdup(unassigned) : NULL});
    return &variables->all.items[variables->all.count - 1];
}

static bool read_resource(struct item_variables *variables, const struct execute *execute, size_t index,
                          struct error *err)
{
    const struct config *config = execute->service->config;
    const char *attribute = attr_name(execute->inventory.items[index].assigned);
    AUTO_FREE char *knob = xasprintf("ENVIRONMENT_FOR_%s", attribute),
                   *own = xasprintf("_CONDOR_%s", attribute);
    AUTO_FREE char *other_knob = xasprintf("ENVIRONMENT_VALUE_FOR_Un%s", attribute);
    const char *at = config_lookup(config, knob),
               *unassigned = at ? config_lookup(config, other_knob) ?: "" : NULL;
    add(variables, index, own, unassigned);
    while (at && *(at += strspn(at, LIST_SEPARATORS))) {
        AUTO_FREE char *name = xstrndup(at, strcspn(at, LIST_SEPARATORS "="));
        struct variable *variable = add(variables, index, name, unassigned);
        at += strlen(name);
        bool has_rewrite = *at == '=';
        if (has_rewrite || text_equal(name, CUDA_VARIABLE)) {
            variable->rewrite = variable->rewrite ?: classad_new(NULL);
            const char *rest =
                read_rewrite(execute->evaluator, has_rewrite ? at + 1 : "/^CUDA//", variable->rewrite);
            at = has_rewrite ? rest : at;
        }
        if (!at || !*name) {
            error_fill(err, ERROR_INVALID, "write '%s' as NAME or NAME=/pattern/replacement/", name);
            return config_blame(config, knob, err);
        }
    }
    return true;
}

struct item_variables *item_variables_new(const struct execute *execute, struct error *err)
{
    struct item_variables *variables = NEW(struct item_variables);
    for (size_t i = RESOURCE_GPUS; i < execute->inventory.count; i++) {
        if (execute->inventory.items[i].facts && !read_resource(variables, execute, i, err)) {
            item_variables_free(variables);
            return NULL;
        }
    }
    variables->sets_uuids = execute->inventory.items[RESOURCE_GPUS].facts &&
                            config_bool(execute->service->config, KNOB_AUTO_SET_NVIDIA_VISIBLE_DEVICES);
    return variables;
}

void item_variables_free(struct item_variables *variables)
{
    if (!variables)
        return;
    VEC_FOREACH (variable, &variables->all) {
        free(variable->name);
        classad_unref(variable->rewrite);
        free(variable->unassigned);
    }
    VEC_RELEASE(&variables->all);
    free(variables);
}

/* Each GPU once, by its whole UUID, which means the same to every program. Empty if one is not known. */
static void list_uuids(const struct slot *slot, struct buffer *out)
{
    const struct resource *gpus = &slot->execute->inventory.items[RESOURCE_GPUS];
    AUTO_STRINGS struct strings uuids = {0};
    VEC_FOREACH (id, &slot->free[RESOURCE_GPUS].ids) {
        const struct classad *properties = strmap_get(&gpus->properties, *id);
        const char *uuid = properties ? classad_get_string(properties, ATTR("DeviceUuid"), NULL) : NULL;
        if (!uuid)
            return;
        AUTO_FREE char *whole =
            xasprintf("%s%s", text_after(uuid, "MIG-") || text_after(uuid, "GPU-") ? "" : "GPU-", uuid);
        if (!strings_contain(&uuids, whole))
            strings_add(&uuids, whole);
    }
    strings_join(&uuids, ",", out);
}

static void add_ids(const struct variable *variable, const struct slot *slot, struct buffer *list)
{
    const struct strings *ids = &slot->free[variable->resource].ids;
    for (size_t i = 0; i < ids->count; i++) {
        struct value value = variable->rewrite
                                 ? rewritten(slot->execute->evaluator, variable->rewrite, ids->items[i])
                                 : (struct value){0};
        buffer_printf(list, i ? ",%s" : "%s", value_to_string(value, ids->items[i]));
    }
}

/* A slot with a plain number of GPUs has none to name, and none may be hidden from it. */
void item_variables_list(const struct item_variables *variables, const struct slot *slot, struct buffer *list)
{
    AUTO_BUFFER struct buffer uuids = {0};
    if (variables->sets_uuids)
        list_uuids(slot, &uuids);
    bool sets_nvidia = uuids.size || (variables->sets_uuids && !slot->free[RESOURCE_GPUS].amount);
    if (sets_nvidia)
        buffer_printf(list, NVIDIA_VARIABLE "=%s%c", uuids.size ? uuids.data : "none", '\0');
    if (uuids.size)
        buffer_printf(list, CUDA_VARIABLE "=%s%c", uuids.data, '\0');
    VEC_FOREACH (variable, &variables->all) {
        const struct portion *portion = &slot->free[variable->resource];
        if ((!portion->ids.count && (portion->amount || !variable->unassigned)) ||
            (sets_nvidia && text_equal(variable->name, NVIDIA_VARIABLE)) ||
            (uuids.size && text_equal(variable->name, CUDA_VARIABLE)))
            continue;
        buffer_printf(list, "%s=", variable->name);
        if (portion->ids.count)
            add_ids(variable, slot, list);
        else
            buffer_add_text(list, variable->unassigned);
        buffer_add_char(list, '\0');
    }
}
