/* plan.c: reading the transfer attributes of a job. */
#include "transfer/plan.h"

#include "base/file.h"
#include "classad/eval.h"
#include "transfer/layout.h"
#include "transfer/name.h"
#include "transfer/remaps.h"
#include "transfer/url.h"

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

struct plan *plan_new(const struct classad *job)
{
    struct plan *plan = NEW(struct plan);
    plan->max_bytes = INT64_MAX;
    plan->iwd = xstrdup(classad_get_string(job, ATTR("Iwd"), "/"));
    plan->plugins = xstrdup(classad_get_string(job, ATTR("TransferPlugins"), ""));
    plan->is_spooled = layout_is_spooled(job);
    return plan;
}

void plan_add_item(struct plan *plan, enum item_kind kind, const char *source, const char *name)
{
    VEC_PUSH(&plan->items, (struct plan_item){kind, xstrdup(source), xstrdup(name)});
}

static void add_input(struct plan *plan, enum item_kind kind, const char *source, const char *name)
{
    if (url_is(source))
        VEC_PUSH(&plan->urls, (struct plan_item){kind, xstrdup(source), xstrdup(name)});
    else if (!plan->is_spooled && !text_equal(source, NULL_FILE))
        plan_add_item(plan, kind, source, name);
}

static bool preserves_paths(const struct classad *job)
{
    return classad_get_bool(job, ATTR("PreserveRelativePaths"), false);
}

static void add_input_list(struct plan *plan, const struct classad *job)
{
    AUTO_FREE char *list = copy_string(job, ATTR("TransferInput"));
    AUTO_STRINGS struct strings entries = {0};
    strings_split(&entries, list ? list : "", ",");
    VEC_FOREACH (entry, &entries) {
        AUTO_FREE char *source = url_resolve(plan->iwd, *entry);
        AUTO_FREE char *name =
            url_is(*entry) ? url_last_name(*entry) : name_of_entry(*entry, preserves_paths(job));
        add_input(plan, ITEM_LISTED, source, name);
    }
}

static void add_plugins(struct plan *plan)
{
    AUTO_STRINGS struct strings pairs = {0};
    remaps_parse(plan->plugins, &pairs);
    for (size_t i = 1; i < pairs.count; i += 2) {
        AUTO_FREE char *source = path_join(plan->iwd, pairs.items[i]);
        add_input(plan, ITEM_EXECUTABLE, source, basename(source));
    }
}

struct plan *plan_input(const struct classad *job)
{
    struct plan *plan = plan_new(job);
    AUTO_LAYOUT struct layout layout = layout_of_job(job, true);
    plan->resumes = layout_takes_checkpoints(job) || layout_saves_on_eviction(job);
    add_input_list(plan, job);
    add_plugins(plan);
    if (layout.input.origin)
        add_input(plan, ITEM_LISTED, layout.input.origin, layout.input.path);
    if (layout.executable.origin)
        add_input(plan, ITEM_EXECUTABLE, layout.executable.origin, layout.executable.path);
    return plan;
}

/* The first word on a name stands. */
static void add_destination(struct plan *plan, const char *name, const char *directory, const char *path)
{
    if (!strmap_get(&plan->destinations, name))
        strmap_put(&plan->destinations, name, url_resolve(directory, path));
}

void plan_add_output(struct plan *plan, const char *name, const char *path)
{
    add_destination(plan, name, plan->iwd, path);
    strmap_put(&plan->listed, name, plan);
}

static void add_stream(struct plan *plan, const struct layout_file *stream, const char *given,
                       bool is_streamed, size_t index)
{
    static const char *const names[PLAN_STREAMS] = {SANDBOX_STDOUT, SANDBOX_STDERR};
    if (!stream->origin)
        return;
    AUTO_FREE char *place = !url_is(plan->home)             ? url_resolve(plan->home, given)
                            : text_equal(given, plan->home) ? url_join(plan->home, stream->path)
                                                            : xstrdup(stream->origin);
    /* HTCondor's own submit code gives a spooled job the sandbox's name, and the real one as a remap. */
    if (text_equal(given, stream->path))
        strmap_put(&plan->listed, stream->path, plan);
    else
        plan_add_output(plan, stream->path, place);
    if (is_streamed && !plan->is_spooled && !url_is(place))
        plan->streamed[index] = names[index];
    else
        plan_add_item(plan, ITEM_STREAM, stream->path, stream->path);
}

static void add_remaps(struct plan *plan, const struct classad *job)
{
    AUTO_FREE char *text = copy_string(job, ATTR("TransferOutputRemaps"));
    AUTO_STRINGS struct strings pairs = {0};
    remaps_parse(text ? text : "", &pairs);
    for (size_t i = 0; i < pairs.count; i += 2)
        add_destination(plan, pairs.items[i], plan->home, pairs.items[i + 1]);
}

/* Without a list, whatever is new or changed. */
static void add_output_list(struct plan *plan, const char *list, enum item_kind kind, bool preserve)
{
    plan->takes_changes = !list;
    if (!list)
        plan_add_item(plan, ITEM_CHANGES, "", "");
    AUTO_STRINGS struct strings entries = {0};
    strings_split(&entries, list ? list : "", ",");
    VEC_FOREACH (entry, &entries) {
        if (text_equal(*entry, NULL_FILE))
            continue;
        AUTO_FREE char *name = name_of_entry(*entry, preserve);
        plan_add_item(plan, kind, *entry, name);
        if (*name)
            strmap_put(&plan->listed, name, plan);
        else
            plan->takes_contents = true;
    }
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

static char *home_of_output(const struct classad *job, const char *iwd)
{
    AUTO_FREE char *destination = copy_string(job, ATTR("OutputDestination"));
    AUTO_FREE char *directory = copy_string(job, ATTR("OutputDirectory"));
    const char *given = destination && *destination ? destination : directory;
    return given && *given ? url_resolve(iwd, given) : xstrdup(iwd);
}

static struct plan *plan_streams(const struct classad *job)
{
    struct plan *plan = plan_new(job);
    AUTO_LAYOUT struct layout layout = layout_of_job(job, true);
    plan->executable = xstrdup(layout.executable.origin ? layout.executable.path : "");
    plan->home = home_of_output(job, plan->iwd);
    note_logs(plan, job);
    bool streams_error = classad_get_bool(job, ATTR("StreamErr"), false);
    add_stream(
        plan, &layout.output, classad_get_string(job, ATTR("Out"), ""),
        classad_get_bool(job, ATTR("StreamOut"), false) || (streams_error && layout.error_joins_output), 0);
    add_stream(plan, &layout.error, classad_get_string(job, ATTR("Err"), ""), streams_error, 1);
    return plan;
}

struct plan *plan_output(const struct classad *job, bool job_failed)
{
    struct plan *plan = plan_streams(job);
    add_remaps(plan, job);
    const char *when = classad_get_string(job, ATTR("WhenToTransferOutput"), "ON_EXIT");
    AUTO_FREE char *list = copy_string(job, ATTR("TransferOutput"));
    if (!job_failed || !text_equal_nocase(when, "ON_SUCCESS"))
        add_output_list(plan, list, ITEM_LISTED, preserves_paths(job));
    return plan;
}

static void release_items(struct plan_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(items[i].source);
        free(items[i].name);
    }
}

struct plan *plan_save(const struct classad *job, bool evicted)
{
    struct plan *plan = plan_streams(job);
    if (evicted && !layout_takes_checkpoints(job) &&
        classad_get_bool(job, ATTR("EraseOutputAndErrorOnRestart"), true)) {
        release_items(plan->items.items, plan->items.count);
        plan->items.count = 0;
    } else {
        for (size_t i = 0; i < PLAN_STREAMS; i++)
            if (plan->streamed[i])
                plan_add_item(plan, ITEM_STREAM, plan->streamed[i], plan->streamed[i]);
    }
    /* A job that is part of the way through has not made all its output. */
    AUTO_FREE char *checkpoint = copy_string(job, ATTR("TransferCheckpoint"));
    AUTO_FREE char *output = copy_string(job, ATTR("TransferOutput"));
    add_output_list(plan, checkpoint ? checkpoint : output, checkpoint ? ITEM_LISTED : ITEM_OPTIONAL, true);
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    release_items(plan->items.items, plan->items.count);
    release_items(plan->urls.items, plan->urls.count);
    VEC_RELEASE(&plan->items);
    VEC_RELEASE(&plan->urls);
    free(plan->plugins);
    free(plan->home);
    strmap_release_with_values(&plan->destinations);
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

bool plan_expects(const struct plan *plan, const char *name, struct error *err)
{
    size_t listed_length;
    (void)find_nearest(&plan->listed, name, &listed_length);
    return is_expected(plan, name, listed_length) ||
           error_set(err, ERROR_INVALID, "the machine sent '%s', which is not among the job's output", name);
}

char *plan_place_output(const struct plan *plan, const char *name, const char **rest, struct error *err)
{
    if (!name_check(name, err) || !plan_expects(plan, name, err))
        return NULL;
    size_t listed_length, remapped_length;
    (void)find_nearest(&plan->listed, name, &listed_length);
    const char *remapped = find_nearest(&plan->destinations, name, &remapped_length);
    size_t vouched = MAX(listed_length, remapped_length);
    *rest = name + vouched + (name[vouched] == '/');

    size_t placed = MIN(remapped_length + (remapped != NULL), vouched);
    AUTO_FREE char *below = xstrndup(name + placed, vouched - placed);
    return url_join(remapped ? remapped : plan->home, below);
}
