#include "cli/view/layout.h"

#include "cli/options/selection.h"

static void column_release(struct column *column)
{
    expr_unref(column->expr);
    cell_format_release(&column->format);
    free(column->heading);
}

void layout_release(struct layout *layout)
{
    VEC_FOREACH (column, &layout->columns)
        column_release(column);
    VEC_RELEASE(&layout->columns);
    for (size_t i = 0; i < SEPARATOR_COUNT; i++)
        buffer_release(&layout->separators[i]);
    sort_keys_release(&layout->order);
}

static void set_separator(struct layout *layout, enum separator which, const char *text)
{
    buffer_truncate(&layout->separators[which], 0);
    buffer_add_text(&layout->separators[which], text);
}

void layout_use_lines(struct layout *layout)
{
    set_separator(layout, ROW_PREFIX, "");
    set_separator(layout, ROW_SUFFIX, "\n");
    set_separator(layout, COLUMN_PREFIX, " ");
    set_separator(layout, COLUMN_SUFFIX, "");
}

static attr_id plain_name(const struct expr *expr, const char *text)
{
    AUTO_REFERENCES struct references found = {0};
    references_of_expr(&found, expr, NULL);
    return found.my.count == 1 && text_equal_nocase(attr_name(found.my.items[0]), text) ? found.my.items[0]
                                                                                        : 0;
}

static bool parse_value(struct column *column, const struct column_spec *spec, struct error *err)
{
    if (!(column->expr = user_expr_parse(spec->expr, "expression", err)))
        return false;
    if (!spec->renderer) {
        column->attr = plain_name(column->expr, spec->expr);
        return true;
    }
    if (!(column->renderer = renderer_find(spec->renderer)))
        return error_set(err, ERROR_UNSUPPORTED, "PRINTAS %.100s is not supported", spec->renderer);
    AUTO_FREE char *text = renderer_expression(column->renderer, spec->expr);
    expr_unref(column->expr);
    column->expr = expr_parse(text, CLASSAD_OLD, err);
    return column->expr != NULL;
}

static bool parse_format(struct column *column, const struct column_spec *spec, struct error *err)
{
    const char *usual = column->renderer && column->renderer->format ? column->renderer->format : "%v";
    buffer_add_text(&column->format.before, spec->label ? spec->label : "");
    return cell_format_parse(&column->format, spec->format ? spec->format : usual, err);
}

bool layout_add_column(struct layout *layout, const struct column_spec *spec, struct error *err)
{
    if (layout->columns.count == LAYOUT_MAX_COLUMNS)
        return error_set(err, ERROR_LIMIT, "a table may have at most %d columns", LAYOUT_MAX_COLUMNS);
    struct column column = {.width = (size_t)abs(spec->width), .flags = spec->flags};
    if (!parse_value(&column, spec, err) || !parse_format(&column, spec, err)) {
        column_release(&column);
        return false;
    }
    column.heading = xstrdup(spec->heading ? spec->heading : "");
    if (spec->flags & COLUMN_AS_HEADING)
        column.width = MAX(column.width, MIN(strlen(column.heading), (size_t)CELL_MAX_WIDTH));
    if (spec->width < 0 || (!column.width && column.format.left))
        column.flags |= COLUMN_LEFT;
    if (!column.width)
        column.width = (size_t)column.format.width;
    if (spec->absent && *spec->absent) {
        column.absent = spec->absent[0];
        column.absent_fills = spec->absent[1] == spec->absent[0];
    }
    VEC_PUSH(&layout->columns, column);
    return true;
}

bool layout_add_columns(struct layout *layout, const struct column_spec *specs, struct error *err)
{
    for (; specs->expr; specs++)
        if (!layout_add_column(layout, specs, err))
            return false;
    return true;
}

static void apply_separator_modifiers(struct layout *layout, const char *modifiers)
{
    static const struct {
        char letter;
        enum separator which;
        const char *text;
    } changes[] = {
        {',', COLUMN_SUFFIX, ","}, {'n', COLUMN_SUFFIX, "\n"}, {'t', COLUMN_PREFIX, "\t"},
        {'g', COLUMN_PREFIX, ""},  {'g', ROW_PREFIX, "\n"},
    };
    layout_use_lines(layout);
    for (; *modifiers; modifiers++)
        for (size_t i = 0; i < COUNT_OF(changes); i++)
            if (*modifiers == changes[i].letter)
                set_separator(layout, changes[i].which, changes[i].text);
}

const char *autoformat_conversion(const char *modifiers)
{
    return strpbrk(modifiers, "ro") ? "%r"
           : strchr(modifiers, 'V') ? "%V"
           : strchr(modifiers, 'Y') ? "%Y"
           : strchr(modifiers, 'T') ? "%T"
                                    : "%v";
}

bool layout_add_autoformat(struct layout *layout, const char *modifiers, char *const *exprs, int count,
                           struct error *err)
{
    char unknown = modifiers[strspn(modifiers, "jlhVroTY,tng")];
    if (unknown)
        return error_set(err, ERROR_INVALID, "-af has no modifier '%c': choose among jlhVrTY,tng", unknown);
    apply_separator_modifiers(layout, modifiers);
    layout->has_headings |= strchr(modifiers, 'h') != NULL;
    bool labelled = strchr(modifiers, 'l');

    struct column_spec spec = {.flags = layout->has_headings ? COLUMN_LEFT | COLUMN_GROWS : 0};
    struct column_spec id = {
        "ClusterId", " ID", 0, spec.flags, .renderer = "JOB_ID", .label = labelled ? "ID = " : ""};
    if (strchr(modifiers, 'j') && !layout_add_column(layout, &id, err))
        return false;
    spec.format = autoformat_conversion(modifiers);
    spec.flags |= layout->has_headings ? COLUMN_AS_HEADING : 0;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *label = labelled && !layout->has_headings ? xasprintf("%s = ", exprs[i]) : NULL;
        spec.expr = spec.heading = exprs[i];
        spec.label = label;
        if (!layout_add_column(layout, &spec, err))
            return false;
    }
    return true;
}

void layout_references(const struct layout *layout, struct references *found)
{
    VEC_FOREACH (column, &layout->columns) {
        references_of_expr(found, column->expr, NULL);
        if (column->renderer)
            attr_set_add_list(&found->my, column->renderer->reads);
    }
    VEC_FOREACH (key, &layout->order)
        references_of_expr(found, key->expr, NULL);
}
