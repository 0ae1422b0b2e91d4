/* url_files.c: each method's files go to its plugin in one run. */
#include "transfer/url_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "transfer/manifest.h"
#include "transfer/name.h"
#include "transfer/remaps.h"
#include "transfer/url.h"
#include "transfer/volumes.h"

struct batch {
    char *method;
    VEC(struct plugin_file) files;
};

struct batches {
    VEC(struct batch) of;
    struct strmap urls; /* the values mean nothing */
};

static void batches_release(struct batches *batches)
{
    VEC_FOREACH (batch, &batches->of) {
        VEC_FOREACH (file, &batch->files) {
            free(file->url);
            free(file->path);
        }
        VEC_RELEASE(&batch->files);
        free(batch->method);
    }
    VEC_RELEASE(&batches->of);
    strmap_release(&batches->urls);
}
#define AUTO_BATCHES __attribute__((cleanup(batches_release)))

static void batches_add(struct batches *batches, const char *url, const char *path)
{
    if (strmap_put(&batches->urls, url, batches))
        return;
    AUTO_FREE char *method = url_method(url);
    size_t index = 0;
    while (index < batches->of.count && !text_equal(batches->of.items[index].method, method))
        index++;
    if (index == batches->of.count)
        VEC_PUSH(&batches->of, (struct batch){.method = TAKE(method)});
    VEC_PUSH(&batches->of.items[index].files, (struct plugin_file){xstrdup(url), xstrdup(path)});
}

/* The last one listed for the method, or NULL. The caller owns the result. */
static char *find_plugin(const char *plugins, const char *method)
{
    AUTO_STRINGS struct strings pairs = {0};
    remaps_parse(plugins, &pairs);
    for (size_t i = pairs.count; i; i -= 2) {
        AUTO_STRINGS struct strings methods = {0};
        strings_split(&methods, pairs.items[i - 2], LIST_SEPARATORS);
        if (strings_contain_nocase(&methods, method))
            return xstrdup(pairs.items[i - 1]);
    }
    return NULL;
}

static void count_batch(const struct sandbox *sandbox, const struct batch *batch)
{
    struct volume volume = {.protocol = batch->method};
    VEC_FOREACH (file, &batch->files) {
        struct stat st;
        volume.files++;
        volume.bytes += stat(file->path, &st) == 0 && S_ISREG(st.st_mode) ? st.st_size : 0;
    }
    volumes_add(sandbox->volumes, volume);
}

static bool run_batches(const struct sandbox *sandbox, const struct plan *plan, const struct url_site *site,
                        const struct batches *batches, struct error *err)
{
    struct transfer *transfer = sandbox->transfer;
    for (size_t i = 0; i < batches->of.count && !transfer_is_futile(transfer); i++) {
        const struct batch *batch = &batches->of.items[i];
        AUTO_FREE char *own = find_plugin(plan->plugins, batch->method);
        AUTO_FREE char *program =
            own ? path_join(sandbox->path, basename(own)) : find_plugin(site->plugins, batch->method);
        if (!program) {
            error_set(err, ERROR_UNSUPPORTED,
                      "the machine has no plugin for %s:// URLs; bring one with transfer_plugins",
                      batch->method);
            transfer_note_trouble(transfer, err);
            continue;
        }
        const struct plugin_run run = {program, sandbox->path, site->limits, batch->files.items,
                                       batch->files.count};
        if (!plugin_run(transfer, &run, err))
            return false;
        if (!transfer->has_trouble)
            count_batch(sandbox, batch);
    }
    return true;
}

/* The files at the top of the sandbox that are not in its manifest. */
static struct listing list_unrecorded(const struct sandbox *sandbox)
{
    char nothing[] = "";
    struct plan_item changes = {ITEM_CHANGES, nothing, nothing};
    const struct plan plan = {.items = {&changes, 1, 1}, .executable = nothing};
    return listing_make(sandbox->transfer, &plan, sandbox->path, buffer_bytes(sandbox->manifest));
}

/* A plugin may bring more than it was asked for, as when it unpacks an archive. */
static void record_arrivals(const struct sandbox *sandbox, const struct strmap *saved)
{
    AUTO_LISTING struct listing arrivals = list_unrecorded(sandbox);
    VEC_FOREACH (entry, &arrivals.entries) {
        AUTO_FD int fd =
            strmap_get(saved, entry->name) ? -1 : open(entry->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
        if (fd >= 0)
            (void)manifest_add(sandbox->manifest, entry->name, fd);
    }
    manifest_seal(sandbox->manifest);
}

static void list_downloads(const struct sandbox *sandbox, const struct plan *plan, const struct strmap *saved,
                           struct batches *batches)
{
    VEC_FOREACH (item, &plan->urls) {
        struct error trouble;
        AUTO_FREE char *path = path_join(sandbox->path, item->name);
        if (!name_check(item->name, &trouble))
            transfer_note_trouble(sandbox->transfer, &trouble);
        else if (!strmap_get(saved, item->name))
            batches_add(batches, item->source, path);
    }
}

bool url_files_download(const struct sandbox *sandbox, const struct plan *plan, const struct url_site *site,
                        struct error *err)
{
    if (!plan->urls.count)
        return true;
    struct strmap saved = {0};
    AUTO_LISTING struct listing restored = list_unrecorded(sandbox);
    VEC_FOREACH (entry, &restored.entries)
        strmap_put(&saved, entry->name, entry);
    AUTO_BATCHES struct batches batches = {0};
    list_downloads(sandbox, plan, &saved, &batches);
    bool has_run = run_batches(sandbox, plan, site, &batches, err);
    record_arrivals(sandbox, &saved);
    strmap_release(&saved);

    VEC_FOREACH (item, &plan->urls) {
        AUTO_FREE char *path = path_join(sandbox->path, item->name);
        if (item->kind == ITEM_EXECUTABLE)
            (void)chmod(path, 0755);
    }
    return has_run;
}

/* NULL if it does not belong at a URL. */
static char *url_of_output(const struct plan *plan, const char *name)
{
    const char *rest = "";
    AUTO_FREE char *place = plan_place_output(plan, name, &rest, &(struct error){0});
    return place && url_is(place) ? url_join(place, rest) : NULL;
}

static bool names_a_url(const struct plan *plan)
{
    const char *place = plan->home;
    for (size_t at = 0; place && !url_is(place);)
        place = strmap_next(&plan->destinations, &at, NULL);
    return place;
}

struct listing url_files_take_uploads(const struct plan *plan, struct listing *listing)
{
    struct listing uploads = {0};
    if (!names_a_url(plan))
        return uploads;
    size_t kept = 0;
    VEC_FOREACH (entry, &listing->entries) {
        AUTO_FREE char *url = url_of_output(plan, entry->name);
        if (url)
            VEC_PUSH(&uploads.entries, *entry);
        else
            listing->entries.items[kept++] = *entry;
    }
    listing->entries.count = kept;
    return uploads;
}

bool url_files_upload(const struct sandbox *sandbox, const struct plan *plan, const struct url_site *site,
                      const struct listing *uploads, struct error *err)
{
    AUTO_BATCHES struct batches batches = {0};
    VEC_FOREACH (entry, &uploads->entries) {
        AUTO_FREE char *url = S_ISREG(entry->mode) ? url_of_output(plan, entry->name) : NULL;
        if (url)
            batches_add(&batches, url, entry->path);
    }
    return run_batches(sandbox, plan, site, &batches, err);
}
