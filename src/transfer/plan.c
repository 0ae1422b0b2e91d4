/* plan.c: reading the transfer attributes of a job. */
#include "transfer/plan.h"

#include "base/file.h"
#include "classad/eval.h"
#include "transfer/layout.h"
#include "transfer/name.h"
#include "transfer/remaps.h"

static bool refuse_url(const char *entry, struct error *err)
{
    if (!name_is_url(entry))
        return true;
    return error_set(err, ERROR_UNSUPPORTED,
                     "cannot transfer '%s': URLs are not supported; name a file on the access point", entry);
}

/* NULL if the attribute is not a string. The caller owns the result. */
static char *copy_string(const struct classad *job, attr_id attr)
{
    const char *text = classad_get_string(job, attr, NULL);
    if (text || !classad_has(job, attr))
        return text ? xstrdup(text) : NULL;
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct value value = eval_attr(evaluator, attr, job, NULL);
    return value.type == VALUE_STRING ? xstrdup(value.string) : NULL;
}

static struct plan *plan_new(const struct classad *job)
{
    struct plan *plan = NEW(struct plan);
    plan->max_bytes = INT64_MAX;
    plan->iwd = xstrdup(classad_get_string(job, ATTR("Iwd"), "/"));
    return plan;
}

static void add_item(struct plan *plan, enum item_kind kind, const char *source, const char *name)
{
    VEC_PUSH(&plan->items, (struct plan_item){kind, xstrdup(source), xstrdup(name)});
}

static bool add_list(struct plan *plan, const struct classad *job, const char *list, const char *directory,
                     struct error *err)
{
    bool preserve = classad_get_bool(job, ATTR("PreserveRelativePaths"), false);
    AUTO_STRINGS struct strings entries = {0};
    strings_split(&entries, list, ",");
    VEC_FOREACH (entry, &entries) {
        if (!refuse_url(*entry, err))
            return false;
        AUTO_FREE char *source = path_join(directory, *entry);
        AUTO_FREE char *name = name_of_entry(*entry, preserve);
        if (!text_equal(source, NULL_FILE))
            add_item(plan, ITEM_LISTED, source, name);
    }
    return true;
}

/* It crosses only once, though users often list it as well. */
static bool add_own_input(struct plan *plan, enum item_kind kind, const struct layout_file *file,
                          struct error *err)
{
    if (!file->origin)
        return true;
    VEC_FOREACH (item, &plan->items) {
        if (text_equal(item->source, file->origin) && text_equal(item->name, file->path)) {
            item->kind = kind;
            return true;
        }
    }
    add_item(plan, kind, file->origin, file->path);
    return refuse_url(file->origin, err);
}

struct plan *plan_input(const struct classad *job, struct error *err)
{
    CLEANUP(plan_free) struct plan *plan = plan_new(job);
    AUTO_LAYOUT struct layout layout = layout_of_job(job, true);
    AUTO_FREE char *list = copy_string(job, ATTR("TransferInput"));
    if ((list && !add_list(plan, job, list, plan->iwd, err)) ||
        !add_own_input(plan, ITEM_LISTED, &layout.input, err) ||
        !add_own_input(plan, ITEM_EXECUTABLE, &layout.executable, err))
        return NULL;
    return TAKE(plan);
}

/* The first word on a name stands. */
static bool add_destination(struct plan *plan, const char *name, const char *path, struct error *err)
{
    if (!strmap_get(&plan->destinations, name))
        strmap_put(&plan->destinations, name, path_join(plan->iwd, path));
    return refuse_url(path, err);
}

static bool add_stream(struct plan *plan, const struct layout_file *stream, struct error *err)
{
    if (!stream->origin)
        return true;
    add_item(plan, ITEM_STREAM, stream->path, stream->path);
    return add_destination(plan, stream->path, stream->origin, err);
}

static bool add_remaps(struct plan *plan, const struct classad *job, struct error *err)
{
    AUTO_FREE char *text = copy_string(job, ATTR("TransferOutputRemaps"));
    AUTO_STRINGS struct strings pairs = {0};
    remaps_parse(text ? text : "", &pairs);
    for (size_t i = 0; i < pairs.count; i += 2)
        if (!add_destination(plan, pairs.items[i], pairs.items[i + 1], err))
            return false;
    return true;
}

static bool add_output_files(struct plan *plan, const struct classad *job, struct error *err)
{
    AUTO_FREE char *list = copy_string(job, ATTR("TransferOutput"));
    if (!list)
        add_item(plan, ITEM_CHANGES, "", "");
    return !list || add_list(plan, job, list, "", err);
}

static void note_logs(struct plan *plan, const struct classad *job)
{
    const attr_id attrs[] = {ATTR("UserLog"), ATTR("DAGManNodesLog")};
    for (size_t i = 0; i < COUNT_OF(attrs); i++) {
        const char *log = classad_get_string(job, attrs[i], "");
        if (*log)
            VEC_PUSH(&plan->logs, path_join(plan->iwd, log));
    }
}

struct plan *plan_output(const struct classad *job, bool job_failed, struct error *err)
{
    CLEANUP(plan_free) struct plan *plan = plan_new(job);
    AUTO_LAYOUT struct layout layout = layout_of_job(job, true);
    plan->executable = xstrdup(layout.executable.origin ? layout.executable.path : "");
    note_logs(plan, job);

    const char *when = classad_get_string(job, ATTR("WhenToTransferOutput"), "ON_EXIT");
    bool only_streams = job_failed && text_equal_nocase(when, "ON_SUCCESS");
    if (!refuse_url(classad_get_string(job, ATTR("OutputDestination"), ""), err) ||
        !add_stream(plan, &layout.output, err) || !add_stream(plan, &layout.error, err) ||
        !add_remaps(plan, job, err) || (!only_streams && !add_output_files(plan, job, err)))
        return NULL;

    VEC_FOREACH (item, &plan->items) {
        if (item->kind == ITEM_CHANGES)
            plan->takes_changes = true;
        else if (*item->name)
            strmap_put(&plan->listed, item->name, plan);
        else
            plan->takes_contents = true;
    }
    return TAKE(plan);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    VEC_FOREACH (item, &plan->items) {
        free(item->source);
        free(item->name);
    }
    VEC_RELEASE(&plan->items);
    char *path;
    for (size_t at = 0; (path = strmap_next(&plan->destinations, &at, NULL));)
        free(path);
    strmap_release(&plan->destinations);
    strmap_release(&plan->listed);
    strings_release(&plan->logs);
    free(plan->executable);
    free(plan->iwd);
    free(plan);
}

/* The value of the longest key that is the name or a directory above it, and that key's length. */
static const void *find_nearest(const struct strmap *map, const char *name, size_t *length)
{
    AUTO_FREE char *key = xstrdup(name);
    const void *value;
    while (!(value = strmap_get(map, key)) && name_cut_last(key))
        continue;
    *length = value ? strlen(key) : 0;
    return value;
}

static bool is_expected(const struct plan *plan, const char *name, size_t listed_length)
{
    AUTO_FREE char *top = xstrndup(name, strcspn(name, "/"));
    bool is_at_top = text_equal(top, name);
    if (layout_is_reserved(top))
        return is_at_top && listed_length;
    return listed_length || plan->takes_contents ||
           (plan->takes_changes && is_at_top && !text_equal(name, plan->executable));
}

char *plan_place_output(const struct plan *plan, const char *name, const char **rest, struct error *err)
{
    if (!name_check(name, err))
        return NULL;
    size_t listed_length, remapped_length;
    (void)find_nearest(&plan->listed, name, &listed_length);
    if (!is_expected(plan, name, listed_length)) {
        error_set(err, ERROR_INVALID, "the machine sent '%s', which is not among the job's output", name);
        return NULL;
    }

    const char *remapped = find_nearest(&plan->destinations, name, &remapped_length);
    size_t vouched = MAX(listed_length, remapped_length);
    *rest = name + vouched + (name[vouched] == '/');
    if (remapped)
        return xasprintf("%s%.*s", remapped, (int)(vouched - remapped_length), name + remapped_length);
    AUTO_FREE char *listed = xstrndup(name, vouched);
    return vouched ? path_join(plan->iwd, listed) : xstrdup(plan->iwd);
}
