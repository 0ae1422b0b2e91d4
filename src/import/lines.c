#include "import/lines.h"

#include <ctype.h>

enum {
    EXPRESSIONS_KEPT = 4096
};

static void forget_parsed(struct lines *lines)
{
    struct expr *expr = NULL;
    for (size_t at = 0; (expr = strmap_next(&lines->parsed, &at, NULL));)
        expr_unref(expr);
    strmap_release(&lines->parsed);
    lines->parsed = (struct strmap){0};
}

void lines_release(struct lines *lines)
{
    forget_parsed(lines);
    free(lines->text);
}

bool lines_next(struct lines *lines)
{
    ssize_t size = getline(&lines->text, &lines->capacity, lines->file);
    if (size <= 0 || lines->text[size - 1] != '\n')
        return false;
    char *end = lines->text + size;
    for (char *nul = lines->text; (nul = memchr(nul, '\0', (size_t)(end - nul)));)
        *nul = '?';
    while (end > lines->text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    lines->number++;
    return true;
}

bool lines_check_end(const struct lines *lines, struct error *err)
{
    return feof(lines->file) || error_from_errno(err, "cannot read '%s'", lines->name);
}

static bool set_shared(struct lines *lines, struct classad *ad, attr_id attr, const char *value,
                       struct error *err)
{
    struct expr *expr = strmap_get(&lines->parsed, value);
    if (!expr) {
        if (!(expr = expr_parse(value, CLASSAD_OLD, err)))
            return false;
        if (MAP_COUNT(&lines->parsed) == EXPRESSIONS_KEPT)
            forget_parsed(lines);
        strmap_put(&lines->parsed, value, expr);
    }
    classad_set_expr(ad, attr, expr);
    return true;
}

void lines_set(struct lines *lines, size_t line, struct classad *ad, const char *name, const char *value)
{
    struct error why;
    attr_id attr = attr_of(name);
    bool is_constant = *value == '"' || isdigit((unsigned char)*value);
    if (!attr) {
        findings_add(lines->losses, "%s, line %zu: an attribute's name cannot be used", lines->name, line);
    } else if (!(is_constant ? classad_set_parsed(ad, attr, value, &why)
                             : set_shared(lines, ad, attr, value, &why))) {
        findings_add(lines->losses, "%s, line %zu: %s was read as 'error': %s", lines->name, line, name,
                     why.text);
        (void)classad_set_parsed(ad, attr, "error", &why);
    }
}
