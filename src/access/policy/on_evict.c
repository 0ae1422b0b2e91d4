#include "access/policy/on_evict.h"

#include "access/job_ad.h"
#include "base/text.h"
#include "transform/transform.h"

enum {
    MOST_TRANSFORMS = 4,
    LONGEST_BODY = 4096
};

/* The text is a user's, and the macro language could read the daemon's files and environment. */
static bool is_harmless(const char *statement)
{
    return !strpbrk(statement, "$\n\r") &&
           (text_after_nocase(statement, "REQUIREMENTS ") || text_after_nocase(statement, "SET ") ||
            text_after_nocase(statement, "EVALSET "));
}

static struct transform *read_transform(const char *body)
{
    AUTO_STRINGS struct strings statements = {0};
    strings_split(&statements, strlen(body) <= LONGEST_BODY ? body : "", "\x1e");
    VEC_FOREACH (statement, &statements)
        if (!is_harmless(*statement))
            return NULL;
    AUTO_BUFFER struct buffer text = {0};
    strings_join(&statements, "\n", &text);
    struct error ignored;
    return transform_new("TransformOnEvict", buffer_text(&text), &ignored);
}

static bool apply(const struct access *access, const char *body, struct classad *job)
{
    CLEANUP(transform_free) struct transform *transform = read_transform(body);
    AUTO_AD struct classad *trial = classad_new(job);
    __attribute__((cleanup(transform_trace_release))) struct transform_trace unused = {0};
    struct error ignored;
    if (!transform || !transform_apply(transform, NULL, access->evaluator, trial, &unused, &ignored))
        return false;
    AUTO_AD struct classad *changes = classad_difference(trial, job);
    if (!classad_own_count(changes) || !job_ad_check_edit(changes, &ignored) ||
        !job_ad_has_room(job, changes) || job_ad_locks_any(access->service->config, job, changes, false))
        return false;
    classad_update(job, changes);
    return true;
}

bool on_evict_apply(const struct access *access, struct classad *job)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, classad_get_string(job, ATTR("TransformOnEvict"), ""), LIST_SEPARATORS);
    for (size_t i = 0; i < MIN(names.count, MOST_TRANSFORMS); i++) {
        AUTO_FREE char *name = xasprintf("TransformBody_%s", names.items[i]);
        attr_id body = attr_find(name);
        if (body && apply(access, classad_get_string(job, body, ""), job))
            return true;
    }
    return false;
}
