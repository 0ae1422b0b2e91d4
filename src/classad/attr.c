/* The table of names. Readers take no lock: names and outgrown tables are never changed or freed.
 *
 * An id is a key, which all spellings share, with the number of the spelling above it.
 */
#include "classad/attr.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/text.h"

enum {
    MOST_NAMES = (1 << ATTR_KEY_BITS) - 1,
    MOST_RATIONED = 100 * 1000,
    MOST_SPELLINGS = 64, /* further ones stand for the first */
    PAGE_KEYS = 1024,
    FIRST_SLOTS = 512,
    SET_SCANNED = 48,
};

struct name {
    const struct name *_Atomic respelled;
    uint32_t hash, length;
    attr_id id;
    char text[];
};

/* Holds the first spelling of each name, and is at most half full. */
struct name_index {
    const struct name_index *outgrown;
    size_t mask;
    struct name *_Atomic slots[];
};

static struct {
    pthread_mutex_t lock;
    struct name_index *_Atomic index;
    uint32_t keys, spellings, rationed;
    const struct name **pages[(MOST_NAMES + 1) / PAGE_KEYS];
} names = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool thread_is_rationed;

static uint32_t hash_of(struct bytes text)
{
    return (uint32_t)hash_bytes(text.data, text.size, true);
}

static bool is_spelled(const struct name *name, struct bytes text)
{
    return memcmp(name->text, text.data, text.size) == 0;
}

static struct name *find_first_spelling(struct bytes text, uint32_t hash)
{
    const struct name_index *index = names.index;
    for (size_t at = hash; index; at++) {
        struct name *name = index->slots[at & index->mask];
        if (!name)
            break;
        if (name->hash == hash && name->length == text.size &&
            (is_spelled(name, text) || strncasecmp(name->text, text.data, text.size) == 0))
            return name;
    }
    return NULL;
}

static attr_id find_spelling(const struct name *name, struct bytes text)
{
    while (name && !is_spelled(name, text))
        name = name->respelled;
    return name ? name->id : 0;
}

static void place(struct name_index *index, struct name *name)
{
    size_t at = name->hash;
    while (index->slots[at & index->mask])
        at++;
    index->slots[at & index->mask] = name;
}

static struct name_index *index_with_room(void)
{
    struct name_index *old = names.index;
    if (old && names.keys < old->mask / 2)
        return old;
    size_t size = old ? 2 * (old->mask + 1) : FIRST_SLOTS;
    struct name_index *index = xcalloc(1, sizeof *index + size * sizeof index->slots[0]);
    index->outgrown = old;
    index->mask = size - 1;
    for (size_t at = 0; old && at <= old->mask; at++)
        if (old->slots[at])
            place(index, old->slots[at]);
    names.index = index;
    return index;
}

static struct name *name_new(struct bytes text, uint32_t hash, attr_id id)
{
    struct name *name = xcalloc(1, sizeof *name + text.size + 1);
    name->hash = hash;
    name->length = (uint32_t)text.size;
    name->id = id;
    memcpy(name->text, text.data, text.size);
    names.spellings++;
    return name;
}

static attr_id add_name(struct bytes text, uint32_t hash)
{
    if (names.spellings == MOST_NAMES)
        return 0;
    uint32_t key = ++names.keys;
    struct name *name = name_new(text, hash, key);
    if (!names.pages[key / PAGE_KEYS])
        names.pages[key / PAGE_KEYS] = xcalloc(PAGE_KEYS, sizeof(struct name *));
    names.pages[key / PAGE_KEYS][key % PAGE_KEYS] = name;
    place(index_with_room(), name);
    return key;
}

static attr_id add_spelling(struct name *first, struct bytes text)
{
    const struct name *latest = first->respelled;
    uint32_t number = latest ? (latest->id >> ATTR_KEY_BITS) + 1 : 1;
    if (number == MOST_SPELLINGS || names.spellings == MOST_NAMES)
        return first->id;
    struct name *name = name_new(text, first->hash, number << ATTR_KEY_BITS | first->id);
    name->respelled = latest;
    first->respelled = name;
    return name->id;
}

static attr_id intern(const char *name, size_t length, bool is_rationed)
{
    if (length == 0 || length > ATTR_LONGEST_NAME)
        return 0;
    struct bytes text = {name, length};
    uint32_t hash = hash_of(text);
    attr_id id = find_spelling(find_first_spelling(text, hash), text);
    if (id || memchr(name, '\0', length))
        return id;

    (void)pthread_mutex_lock(&names.lock);
    struct name *first = find_first_spelling(text, hash);
    id = find_spelling(first, text);
    if (!id && is_rationed && names.rationed == MOST_RATIONED) {
        id = first ? first->id : 0;
    } else if (!id) {
        names.rationed += is_rationed;
        id = first ? add_spelling(first, text) : add_name(text, hash);
    }
    (void)pthread_mutex_unlock(&names.lock);
    return id;
}

attr_id attr_intern(const char *name, size_t length)
{
    return intern(name, length, thread_is_rationed);
}

attr_id attr_of(const char *name)
{
    return intern(name, strlen(name), false);
}

attr_id attr_printf(const char *format, ...)
{
    char name[ATTR_LONGEST_NAME + 1];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(name, sizeof name, format, args);
    va_end(args);
    return intern(name, (size_t)length, false);
}

bool attr_ration(bool is_rationed)
{
    bool before = thread_is_rationed;
    thread_is_rationed = is_rationed;
    return before;
}

attr_id attr_find(const char *name)
{
    struct bytes text = {name, strlen(name)};
    const struct name *first = find_first_spelling(text, hash_of(text));
    return first ? first->id : 0;
}

struct bytes attr_bytes(attr_id attr)
{
    if (!attr)
        return (struct bytes){"", 0};
    uint32_t key = attr_key(attr);
    const struct name *name = names.pages[key / PAGE_KEYS][key % PAGE_KEYS];
    while (name->id != attr)
        name = name->respelled;
    return (struct bytes){name->text, name->length};
}

const char *attr_name(attr_id attr)
{
    return attr_bytes(attr).data;
}

bool attr_set_contains(const struct attr_set *set, attr_id attr)
{
    uint32_t key = attr_key(attr);
    for (size_t i = 0; i < MIN(set->count, (size_t)SET_SCANNED); i++)
        if (attr_key(set->items[i]) == key)
            return true;
    if (set->count <= SET_SCANNED)
        return false;
    /* The owner may have emptied the set by zeroing its count, so the place is checked. */
    size_t at = (size_t)intmap_get(&set->later, key);
    return at && at < set->count && attr_key(set->items[at]) == key;
}

bool attr_set_add(struct attr_set *set, attr_id attr)
{
    if (!attr || attr_set_contains(set, attr))
        return false;
    if (set->count >= SET_SCANNED)
        intmap_put(&set->later, attr_key(attr), (void *)set->count);
    VEC_PUSH(set, attr);
    return true;
}

void attr_set_add_list(struct attr_set *set, const char *list)
{
    while (*(list += strspn(list, LIST_SEPARATORS))) {
        size_t length = strcspn(list, LIST_SEPARATORS);
        attr_set_add(set, attr_intern(list, length));
        list += length;
    }
}

void attr_set_release(struct attr_set *set)
{
    VEC_RELEASE(set);
    intmap_release(&set->later);
}
