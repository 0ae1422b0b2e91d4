/* The table of knobs, and the list of HTCondor's that are not in it. */
#include "config/knob.h"

#include <fnmatch.h>

#include "base/text.h"

static const struct knob knobs[] = {
#define KNOB(name, type, fallback, help) {#name, KNOB_TYPE_##type, fallback, help},
#define KNOB_FAMILY(pattern, type, help)
#include "config/knobs/all.def"
#undef KNOB_FAMILY
#undef KNOB
};

static const struct knob families[] = {
#define KNOB(name, type, fallback, help)
#define KNOB_FAMILY(pattern, type, help) {pattern, KNOB_TYPE_##type, "", help},
#include "config/knobs/all.def"
};

static const struct {
    enum knob_support support;
    const char *patterns;
} others[] = {
#define NOT_NEEDED(patterns) {KNOB_NOT_NEEDED, patterns},
#define NOT_SUPPORTED(patterns) {KNOB_NOT_SUPPORTED, patterns},
#include "config/other_knobs.def"
};

const struct knob *knob_get(enum knob_id id)
{
    return &knobs[id];
}

const struct knob *knob_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(knobs); i++)
        if (text_equal_nocase(knobs[i].name, name))
            return &knobs[i];
    return NULL;
}

const struct knob *knob_find_family(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (fnmatch(families[i].name, name, FNM_CASEFOLD) == 0)
            return &families[i];
    return NULL;
}

enum knob_support knob_support_of(const char *name)
{
    if (knob_find(name) || knob_find_family(name))
        return KNOB_SUPPORTED;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        AUTO_FREE char *patterns = xstrdup(others[i].patterns);
        for (char *rest = patterns, *pattern; (pattern = strsep(&rest, " "));)
            if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
                return others[i].support;
    }
    return KNOB_UNKNOWN;
}
