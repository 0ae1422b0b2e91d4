#include "submit/typos.h"

#include <ctype.h>

#include "submit/command.h"
#include "submit/factory.h"

enum {
    MOST_REPORTED = 20
};

/* Marks names that stand first in parentheses after a "$", for text that no job happened to expand. */
static void mark_references(struct macros *macros, const char *text)
{
    while ((text = strchr(text, '$'))) {
        do
            text++;
        while (isalpha((unsigned char)*text) || *text == '_');
        if (*text != '(')
            continue;
        AUTO_FREE char *name = xstrndup(text + 1, strcspn(text + 1, "$:,)"));
        struct macro *macro = macros_find(macros, name);
        if (macro)
            macro->used = true;
    }
}

/* The warning that the macro deserves, or NULL. The caller owns it. */
static char *doubt_about(const struct macro *macro, bool only_near)
{
    enum submit_command_id id;
    int rank;
    const char *resource = custom_resource_of(macro->name);
    if ((macro->used && !resource) || text_after_nocase(macro->name, "MY.") ||
        submit_command_find(macro->name, &id, &rank))
        return NULL;
    const char *nearest = submit_command_nearest(macro->name);
    if (resource) {
        /* "tpus" is as good a resource as "gpus". */
        bool is_slip = nearest && !text_equal_nocase(resource + 1, "pus");
        return is_slip ? xasprintf("%s asks for a custom resource called '%s'. Did you mean %s?", macro->name,
                                   resource, nearest)
                       : NULL;
    }
    if (only_near && !nearest)
        return NULL;
    AUTO_FREE char *question = nearest ? xasprintf("Did you mean %s?", nearest) : xstrdup("Is it a typo?");
    if (macro->live)
        return xasprintf("the Queue variable '%.100s' was unused by condor_submit. %s", macro->name,
                         question);
    return xasprintf("the line '%.100s = %.100s' was unused by condor_submit. %s", macro->name, macro->value,
                     question);
}

void typos_report(struct macros *macros, size_t first, bool only_near, struct strings *warnings)
{
    const struct macro *macro;
    for (size_t at = first; (macro = macros_next(macros, &at));)
        mark_references(macros, macro->value);
    for (size_t at = first, count = 0; count < MOST_REPORTED && (macro = macros_next(macros, &at));) {
        AUTO_FREE char *doubt = doubt_about(macro, only_near);
        if (!doubt)
            continue;
        AUTO_FREE char *place = macro_origin_text(macro->origin);
        VEC_PUSH(warnings, xasprintf("%s: %s", place, doubt));
        count++;
    }
}
