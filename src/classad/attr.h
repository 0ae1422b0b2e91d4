/* attr.h: interned attribute names. They live as long as the process, and any thread may use them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/map.h"

/* One spelling of a name; 0 is none. Spellings that differ only in letter case share a key. */
typedef uint32_t attr_id;

enum {
    ATTR_LONGEST_NAME = 512,
    ATTR_KEY_BITS = 20,
};

/* Returns 0 if the name is empty or too long, or if the process has met too many names. */
attr_id attr_intern(const char *name, size_t length);
attr_id attr_of(const char *name);
attr_id attr_printf(const char *format, ...) PRINTF_LIKE(1);
/* While a thread works for someone who only reads, its attr_intern draws on a small share of the table, so
 * that no number of queries leaves jobs without names. Returns the setting that it replaces. */
bool attr_ration(bool is_rationed);

/* Some spelling of the name, or 0 if the process has met none. It adds nothing to the table. */
attr_id attr_find(const char *name);

const char *attr_name(attr_id attr);
struct bytes attr_bytes(attr_id attr);

/* Keys are small and dense. */
static inline uint32_t attr_key(attr_id attr)
{
    return attr & ((1U << ATTR_KEY_BITS) - 1);
}

/* A name in the source, interned the first time that the line runs: ATTR("JobStatus"). */
#define ATTR(literal)                                                \
    ({                                                               \
        static attr_id cached_;                                      \
        attr_id attr_ = __atomic_load_n(&cached_, __ATOMIC_ACQUIRE); \
        if (__builtin_expect(!attr_, 0)) {                           \
            attr_ = attr_of("" literal);                             \
            __atomic_store_n(&cached_, attr_, __ATOMIC_RELEASE);     \
        }                                                            \
        attr_;                                                       \
    })

/* Names without regard to case, in the order added. A zeroed set is empty. */
struct attr_set {
    attr_id *items;
    size_t count, capacity;
    struct intmap later; /* private: finds the items past the first few dozen */
};

/* Returns whether the name was new. */
bool attr_set_add(struct attr_set *set, attr_id attr);
/* Adds the names in a list separated by commas or white space. */
void attr_set_add_list(struct attr_set *set, const char *list);
bool attr_set_contains(const struct attr_set *set, attr_id attr);
void attr_set_release(struct attr_set *set);
#define AUTO_ATTR_SET __attribute__((cleanup(attr_set_release)))
