/* listing.c: walking the sources of a transfer. */
#include "transfer/listing.h"

#include <errno.h>

#include "base/file.h"
#include "transfer/layout.h"
#include "transfer/manifest.h"
#include "transfer/name.h"

struct walk {
    struct transfer *transfer;
    const struct plan *plan;
    struct bytes manifest;
    struct listing listing;
    const struct plan_item *item;
    bool is_over;
    struct error err; /* here rather than on the stack of each level */
};

/* The directories that are being walked, from the innermost out. */
struct ancestor {
    const struct stat *st;
    const struct ancestor *outer;
};

static void note_errno(struct walk *walk, int os_errno, const char *path)
{
    errno = os_errno;
    error_from_errno(&walk->err, "cannot read '%s'", path);
    transfer_note_trouble(walk->transfer, &walk->err);
}

static bool goes_on(struct walk *walk)
{
    return !walk->is_over && !transfer_is_futile(walk->transfer) &&
           transfer_advance(walk->transfer, &walk->err);
}

static bool add_entry(struct walk *walk, const char *path, const char *name, const struct stat *st)
{
    walk->is_over = !transfer_count_name(walk->transfer, name, &walk->err);
    if (walk->is_over || !name_check(name, &walk->err)) {
        transfer_note_trouble(walk->transfer, &walk->err);
        return false;
    }
    bool is_file = S_ISREG(st->st_mode);
    VEC_PUSH(&walk->listing.entries,
             (struct listing_entry){.path = xstrdup(path),
                                    .name = xstrdup(name),
                                    .mode = st->st_mode | (walk->item->kind == ITEM_EXECUTABLE ? 0555 : 0),
                                    .size = is_file ? st->st_size : 0,
                                    .is_saved = walk->item->kind == ITEM_SAVED});
    return true;
}

/* In a fixed order, so that a repeated transfer stages each file under the same name. */
static struct strings read_directory(struct walk *walk, const char *path)
{
    struct strings names = {0};
    if (!directory_list(path, &names))
        note_errno(walk, errno, path);
    return names;
}

static bool is_shelf(const struct plan_item *item)
{
    return item->kind == ITEM_SPOOLED || item->kind == ITEM_SAVED;
}

static void add_directory(struct walk *walk, const char *path, const char *name, const struct ancestor *self)
{
    for (const struct ancestor *outer = self->outer; outer; outer = outer->outer) {
        if (outer->st->st_dev == self->st->st_dev && outer->st->st_ino == self->st->st_ino) {
            note_errno(walk, ELOOP, path);
            return;
        }
    }
    if (*name && !add_entry(walk, path, name, self->st))
        return;

    AUTO_STRINGS struct strings children = read_directory(walk, path);
    for (size_t i = 0; i < children.count && goes_on(walk); i++) {
        AUTO_FREE char *child_path = path_join(path, children.items[i]);
        AUTO_FREE char *child_name = path_join(name, children.items[i]);
        struct stat st;
        if (layout_is_reserved(child_name) && !is_shelf(walk->item))
            continue;
        if (stat(child_path, &st) < 0)
            note_errno(walk, errno, child_path);
        else if (S_ISDIR(st.st_mode))
            add_directory(walk, child_path, child_name, &(struct ancestor){&st, self});
        else if (S_ISREG(st.st_mode))
            (void)add_entry(walk, child_path, child_name, &st);
    }
}

static void add_changes(struct walk *walk, const char *sandbox)
{
    AUTO_STRINGS struct strings names = read_directory(walk, sandbox);
    for (size_t i = 0; i < names.count && goes_on(walk); i++) {
        const char *name = names.items[i];
        if (layout_is_reserved(name) || text_equal(name, walk->plan->executable))
            continue;
        AUTO_FREE char *path = path_join(sandbox, name);
        struct stat st;
        if (stat(path, &st) < 0) {
            bool is_broken_link = errno == ENOENT || errno == ELOOP || errno == ENOTDIR || errno == EACCES;
            if (!is_broken_link)
                note_errno(walk, errno, path);
        } else if (S_ISREG(st.st_mode) && !manifest_has(walk->manifest, name, &st)) {
            (void)add_entry(walk, path, name, &st);
        }
    }
}

static void add_item(struct walk *walk, const struct plan_item *item, const char *path)
{
    struct stat st;
    if (item->kind == ITEM_CHANGES) {
        add_changes(walk, path);
    } else if (stat(path, &st) < 0) {
        if ((item->kind != ITEM_STREAM && item->kind != ITEM_OPTIONAL) || errno != ENOENT)
            note_errno(walk, errno, path);
    } else if (S_ISREG(st.st_mode)) {
        (void)add_entry(walk, path, item->name, &st);
    } else if (!S_ISDIR(st.st_mode)) {
        error_set(&walk->err, ERROR_INVALID, "'%s' is neither a regular file nor a directory", path);
        transfer_note_trouble(walk->transfer, &walk->err);
    } else if (item->kind != ITEM_EXECUTABLE && item->kind != ITEM_STREAM) {
        add_directory(walk, path, item->name, &(struct ancestor){&st, NULL});
    } else {
        note_errno(walk, EISDIR, path);
    }
}

static void drop_overridden(struct listing *listing)
{
    struct strmap last = {0};
    VEC_FOREACH (entry, &listing->entries)
        strmap_put(&last, entry->name, entry);
    size_t kept = 0;
    VEC_FOREACH (entry, &listing->entries) {
        const struct listing_entry *winner = strmap_get(&last, entry->name);
        if (winner == entry || !S_ISREG(entry->mode) || !S_ISREG(winner->mode)) {
            listing->entries.items[kept++] = *entry;
        } else {
            free(entry->path);
            free(entry->name);
        }
    }
    listing->entries.count = kept;
    strmap_release(&last);
}

struct listing listing_make(struct transfer *transfer, const struct plan *plan, const char *sandbox,
                            struct bytes manifest)
{
    struct walk walk = {.transfer = transfer, .plan = plan, .manifest = manifest};
    for (size_t i = 0; i < plan->items.count && goes_on(&walk); i++) {
        walk.item = &plan->items.items[i];
        AUTO_FREE char *path = path_join(sandbox, walk.item->source);
        add_item(&walk, walk.item, path);
    }
    drop_overridden(&walk.listing);
    return walk.listing;
}

int64_t listing_bytes(const struct listing *listing)
{
    int64_t bytes = 0;
    VEC_FOREACH (entry, &listing->entries)
        bytes += MIN(entry->size, INT64_MAX - bytes);
    return bytes;
}

void listing_release_entries(struct listing *listing)
{
    VEC_FOREACH (entry, &listing->entries) {
        free(entry->path);
        free(entry->name);
    }
    VEC_RELEASE(&listing->entries);
}
