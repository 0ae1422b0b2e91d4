#include "web/guard.h"

static bool is_ours(const char *host, const struct strings *names)
{
    VEC_FOREACH (name, names) {
        const char *rest = text_after_nocase(host, *name);
        if (rest && (!*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")])))
            return true;
    }
    return false;
}

static bool is_same_origin(const struct provenance *from)
{
    if (from->site && !text_equal(from->site, "same-origin") && !text_equal(from->site, "none"))
        return false;
    if (!from->origin)
        return true;
    const char *host = text_after(from->origin, "https://") ?: text_after(from->origin, "http://");
    return host && text_equal_nocase(host, from->host);
}

bool guard_admit(const struct provenance *from, const struct strings *names, bool is_for_page,
                 struct error *err)
{
    if (!from->host || !is_ours(from->host, names))
        return error_set(err, ERROR_DENIED,
                         "the Host header does not name this server; 'kuntur web --host NAME' adds a name");
    return is_same_origin(from) || (is_for_page && from->mode && text_equal(from->mode, "navigate")) ||
           error_set(err, ERROR_DENIED, "requests from another site's pages are refused");
}
