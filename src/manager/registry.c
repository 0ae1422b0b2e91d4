#include "manager/registry.h"

#include <sys/queue.h>

#include "base/map.h"
#include "base/text.h"
#include "manager/journal.h"

static const struct ad_type {
    const char *name;
    enum role role;
    bool is_per_advertiser; /* several may use the same name */
} types[] = {
    {"Collector", ROLE_MANAGER, false},   {"Negotiator", ROLE_MANAGER, false},
    {"DaemonMaster", ROLE_MASTER, false}, {"Scheduler", ROLE_ACCESS, false},
    {"Submitter", ROLE_ACCESS, true},     {"Machine", ROLE_EXECUTE, false},
};

TAILQ_HEAD(entries, entry);

struct entry {
    char *key;
    struct shelf *shelf;
    struct advertiser *owner;
    struct classad *ad;
    struct entry *parent;
    struct entries children;
    TAILQ_ENTRY(entry) link; /* in its parent's children, or else in its owner's entries */
    uint64_t stamp;
};

struct shelf {
    struct strmap by_key;
    struct journal parentless;
};

struct registry {
    struct shelf shelves[COUNT_OF(types)];
};

struct advertiser {
    struct registry *registry;
    enum role role;
    char *name;
    struct entries entries;
};

struct registry *registry_new(void)
{
    struct registry *registry = NEW(struct registry);
    for (size_t type = 0; type < COUNT_OF(types); type++)
        registry->shelves[type].by_key.ignore_case = !types[type].is_per_advertiser;
    return registry;
}

void registry_free(struct registry *registry)
{
    if (!registry)
        return;
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        strmap_release(&registry->shelves[type].by_key);
        journal_release(&registry->shelves[type].parentless);
    }
    free(registry);
}

struct advertiser *advertiser_new(struct registry *registry, enum role role, const char *name)
{
    struct advertiser *advertiser = NEW(struct advertiser);
    *advertiser = (struct advertiser){.registry = registry, .role = role, .name = xstrdup(name)};
    TAILQ_INIT(&advertiser->entries);
    return advertiser;
}

static struct entries *list_of(struct entry *entry)
{
    return entry->parent ? &entry->parent->children : &entry->owner->entries;
}

static void entry_free(struct entry *entry)
{
    while (!TAILQ_EMPTY(&entry->children))
        entry_free(TAILQ_FIRST(&entry->children));
    TAILQ_REMOVE(list_of(entry), entry, link);
    journal_remove(&entry->shelf->parentless, &entry->stamp);
    strmap_remove(&entry->shelf->by_key, entry->key);
    classad_unref(entry->ad);
    free(entry->key);
    free(entry);
}

void advertiser_free(struct advertiser *advertiser)
{
    if (!advertiser)
        return;
    while (!TAILQ_EMPTY(&advertiser->entries))
        entry_free(TAILQ_FIRST(&advertiser->entries));
    free(advertiser->name);
    free(advertiser);
}

/* COUNT_OF(types) if there is none of that name. */
static size_t find_type(const char *name)
{
    size_t type = 0;
    while (type < COUNT_OF(types) && !text_equal_nocase(types[type].name, name))
        type++;
    return type;
}

enum role registry_role_of(const char *ad_type)
{
    size_t type = find_type(ad_type);
    return type < COUNT_OF(types) ? types[type].role : ROLE_COUNT;
}

bool registry_has(const struct registry *registry, const char *ad_type, const char *name)
{
    size_t type = find_type(ad_type);
    return type < COUNT_OF(types) && strmap_get(&registry->shelves[type].by_key, name);
}

static char *make_key(const struct advertiser *advertiser, size_t type, const char *name)
{
    if (!types[type].is_per_advertiser)
        return xstrdup(name);
    return xasprintf("%zu %s%s", strlen(advertiser->name), advertiser->name, name);
}

static struct entry *find_entry(const struct advertiser *advertiser, size_t type, const char *name)
{
    AUTO_FREE char *key = make_key(advertiser, type, name);
    return strmap_get(&advertiser->registry->shelves[type].by_key, key);
}

static struct entry *entry_new(struct advertiser *advertiser, size_t type, const char *name,
                               struct entry *parent)
{
    struct entry *entry = NEW(struct entry);
    entry->key = make_key(advertiser, type, name);
    entry->shelf = &advertiser->registry->shelves[type];
    entry->owner = advertiser;
    entry->parent = parent;
    TAILQ_INIT(&entry->children);
    TAILQ_INSERT_TAIL(list_of(entry), entry, link);
    strmap_put(&entry->shelf->by_key, entry->key, entry);
    if (!parent)
        entry->stamp = journal_add(&entry->shelf->parentless, entry);
    return entry;
}

static void replace_ad(struct entry *entry, struct classad *ad)
{
    classad_ref(ad);
    classad_unref(entry->ad);
    entry->ad = ad;
    if (entry->parent)
        classad_set_parent(ad, entry->parent->ad);
    struct entry *child;
    TAILQ_FOREACH (child, &entry->children, link)
        classad_set_parent(child->ad, ad);
}

static struct entry *find_or_add(struct advertiser *advertiser, size_t type,
                                 const struct msg_advertise *message, struct error *err)
{
    struct entry *entry = find_entry(advertiser, type, message->name);
    struct entry *parent = *message->parent ? find_entry(advertiser, type, message->parent) : NULL;
    if (entry && entry->owner != advertiser)
        error_set(err, ERROR_DENIED, "%s already advertises '%s'; give one of them another name",
                  entry->owner->name, message->name);
    else if (*message->parent && (!parent || parent->owner != advertiser || parent->parent))
        error_set(err, ERROR_INVALID, "'%s' cannot be the parent of '%s'", message->parent, message->name);
    else if (entry && entry->parent != parent)
        error_set(err, ERROR_INVALID, "'%s' cannot change its parent without being withdrawn", message->name);
    else
        return entry ? entry : entry_new(advertiser, type, message->name, parent);
    return NULL;
}

struct classad *advertiser_put(struct advertiser *advertiser, const struct msg_advertise *message,
                               struct error *err)
{
    size_t type = find_type(message->ad_type);
    if (type == COUNT_OF(types) || types[type].role != advertiser->role || !*message->name) {
        error_set(err, ERROR_DENIED, "%s may not advertise a '%s' named '%s'", advertiser->name,
                  message->ad_type, message->name);
        return NULL;
    }
    struct entry *entry = find_or_add(advertiser, type, message, err);
    if (!entry)
        return NULL;
    if (!entry->ad || message->replace)
        replace_ad(entry, message->ad);
    else
        classad_update(entry->ad, message->ad);

    /* Clients find daemons by these two, so an ad may not say otherwise than its key. */
    classad_set_string(entry->ad, ATTR("Name"), message->name);
    if (!text_equal(classad_get_string(entry->ad, ATTR("MyType"), ""), types[type].name))
        classad_set_string(entry->ad, ATTR("MyType"), types[type].name);
    return entry->ad;
}

void advertiser_withdraw(struct advertiser *advertiser, const char *ad_type, const char *name)
{
    size_t type = find_type(ad_type);
    struct entry *entry = type < COUNT_OF(types) ? find_entry(advertiser, type, name) : NULL;
    if (entry && entry->owner == advertiser)
        entry_free(entry);
}

static void begin_type(const struct registry *registry, struct registry_cursor *cursor, size_t type)
{
    cursor->type = type;
    cursor->after = 0;
    cursor->until = type < COUNT_OF(types) ? registry->shelves[type].parentless.last_stamp : 0;
}

struct registry_cursor registry_cursor_of(const struct registry *registry, const char *ad_type)
{
    struct registry_cursor cursor;
    begin_type(registry, &cursor, *ad_type ? find_type(ad_type) : 0);
    cursor.end_type = *ad_type ? MIN(cursor.type + 1, COUNT_OF(types)) : COUNT_OF(types);
    return cursor;
}

static struct entry *advance(const struct registry *registry, struct registry_cursor *cursor)
{
    for (; cursor->type < cursor->end_type; begin_type(registry, cursor, cursor->type + 1)) {
        const struct journal *journal = &registry->shelves[cursor->type].parentless;
        size_t at = journal_after(journal, cursor->after);
        struct entry *entry = journal_next(journal, &at);
        if (entry && entry->stamp <= cursor->until) {
            cursor->after = entry->stamp;
            return entry;
        }
    }
    return NULL;
}

bool registry_visit_next(struct registry *registry, struct registry_cursor *cursor, int64_t now,
                         classad_visitor *visit, void *context)
{
    struct entry *entry = advance(registry, cursor);
    if (!entry)
        return false;
    classad_set_int(entry->ad, ATTR("LastHeardFrom"), now);
    bool goes_on = visit(entry->ad, context);
    for (struct entry *child = TAILQ_FIRST(&entry->children); goes_on && child;
         child = TAILQ_NEXT(child, link))
        goes_on = visit(child->ad, context);
    return true;
}
