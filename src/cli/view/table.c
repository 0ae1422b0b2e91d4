#include "cli/view/table.h"

#include <ctype.h>

#include "classad/print.h"
#include "cli/plain_text.h"

enum {
    SHRUNK_WIDTH = 12
};

struct column_state {
    size_t width;
    size_t widest; /* of its cells */
    bool hidden, shrunk;
};

/* Precedes the text of each waiting cell. */
struct cell {
    uint32_t size;
    bool absent;
};

struct table {
    const struct layout *layout;
    struct table_style style;
    struct evaluator *evaluator;
    struct column_state *states;
    struct buffer cells;
    size_t printed; /* bytes of "cells" */
    struct buffer rendered;
};

struct table *table_new(const struct layout *layout, struct table_style style)
{
    struct table *table = NEW(struct table);
    table->layout = layout;
    table->style = style;
    table->evaluator = evaluator_new();
    table->states = xcalloc(layout->columns.count + 1, sizeof *table->states);
    for (size_t i = 0; i < layout->columns.count; i++)
        table->states[i].width = layout->columns.items[i].width;
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    evaluator_free(table->evaluator);
    free(table->states);
    buffer_release(&table->cells);
    buffer_release(&table->rendered);
    free(table);
}

void table_hide_column(struct table *table, size_t index)
{
    table->states[index].hidden = true;
}

void table_widen_column(struct table *table, size_t index, size_t at_least)
{
    table->states[index].width = MAX(table->states[index].width, at_least);
}

static void print_definition(const struct column *column, const struct classad *ad, struct buffer *out)
{
    if (!column->attr)
        expr_print(column->expr, CLASSAD_OLD, out);
    else if (!classad_print_attr(ad, column->attr, CLASSAD_OLD, out))
        buffer_add_text(out, "undefined");
}

/* Returns false if the renderer has nothing to show. */
static bool evaluate(struct table *table, const struct column *column, const struct classad *ad,
                     struct value *value)
{
    enum conversion conversion = column->format.conversion;
    bool is_raw = conversion == CONVERSION_RAW && !column->renderer;
    if (!is_raw) {
        *value = eval_expr(table->evaluator, column->expr, ad, table->style.target);
        /* %s shows the definition of an attribute that is not a string. */
        is_raw = conversion == CONVERSION_STRING && value->type != VALUE_STRING && column->attr &&
                 classad_has(ad, column->attr);
        if (!is_raw && !(column->renderer && column->renderer->print))
            return true;
    }
    buffer_truncate(&table->rendered, 0);
    if (is_raw)
        print_definition(column, ad, &table->rendered);
    else if (!column->renderer->print(*value, ad, &table->rendered))
        return false;
    *value = (struct value){.type = VALUE_STRING, .string = buffer_text(&table->rendered)};
    return true;
}

/* The room that HTCondor makes for a value before it prints the headings. A cell that turns out wider moves
 * its own row and the later ones, and scripts that cut by position see the same here. */
static size_t measure(struct table *table, const struct column *column, struct value value, size_t cell_size)
{
    if (column->renderer && column->renderer->unmeasured)
        return 0;
    if (cell_format_is_numeric(&column->format) || column->format.conversion == CONVERSION_NONE)
        return cell_size;
    if (value.type == VALUE_STRING)
        return strlen(value.string);
    if (value.type != VALUE_INT && value.type != VALUE_REAL)
        return 0;
    buffer_truncate(&table->rendered, 0);
    value_print(value, CLASSAD_NEW, &table->rendered);
    return table->rendered.size;
}

static void add_buffer(struct buffer *out, const struct buffer *text)
{
    if (text->size)
        buffer_add(out, text->data, text->size);
}

static bool add_cell_text(struct table *table, const struct column *column, struct value value)
{
    struct buffer *cells = &table->cells;
    add_buffer(cells, &column->format.before);
    size_t start = cells->size;
    if (!cell_format_convert(&column->format, value, cells))
        return false;
    if (table->style.scrubs)
        text_scrub(cells, start);
    add_buffer(cells, &column->format.after);
    return true;
}

void table_add(struct table *table, const struct classad *ad)
{
    struct column_state *state = table->states;
    VEC_FOREACH (column, &table->layout->columns) {
        struct cell cell = {0};
        buffer_add(&table->cells, &cell, sizeof cell);
        size_t start = table->cells.size;
        struct value value = {0};
        cell.absent = !evaluate(table, column, ad, &value) ||
                      (column->absent && value.type == VALUE_UNDEFINED) ||
                      !add_cell_text(table, column, value);
        if (cell.absent)
            buffer_truncate(&table->cells, start);
        cell.size = (uint32_t)(table->cells.size - start);
        memcpy(table->cells.data + start - sizeof cell, &cell, sizeof cell);

        state->widest = MAX(state->widest, cell.size);
        if (!cell.absent && (column->flags & COLUMN_GROWS)) {
            size_t room = measure(table, column, value, cell.size);
            state->width = MAX(state->width, room);
        }
        state++;
    }
}

static void shrink_to_line(struct table *table)
{
    size_t count = table->layout->columns.count, needed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct column_state *state = &table->states[i];
        if (!state->hidden)
            needed += (state->width ? state->width : state->widest) + (i > 0);
    }
    for (size_t i = count; i-- && needed > table->style.line_limit;) {
        struct column_state *state = &table->states[i];
        if (!(table->layout->columns.items[i].flags & COLUMN_SHRINKS) || state->width <= SHRUNK_WIDTH)
            continue;
        size_t given = MIN(needed - table->style.line_limit, state->width - SHRUNK_WIDTH);
        state->width -= given;
        state->shrunk = true;
        needed -= given;
    }
}

static void print_absent(const struct column *column, size_t width, struct buffer *out)
{
    size_t size = !column->absent ? 0 : column->absent_fills && width >= 3 ? width : 1;
    size_t padding = width > size ? width - size : 0;
    size_t start = out->size + (column->flags & COLUMN_LEFT ? 0 : padding);
    blanks_print(size + padding, out);
    memset(out->data + start, column->absent, size);
    if (size > 1 && column->absent == '?') {
        out->data[start] = '[';
        out->data[start + size - 1] = ']';
    }
}

static void print_cell(const struct column *column, struct column_state *state, struct bytes text,
                       struct buffer *out)
{
    if ((column->flags & COLUMN_GROWS) && !state->shrunk) {
        state->width = MAX(state->width, text.size);
    } else if (state->width && (state->shrunk || (column->flags & COLUMN_CUTS))) {
        text.size = text_cut_size(text, state->width);
    } else if (column->flags & COLUMN_CUTS_FRACTION) {
        const char *point = memchr(text.data, '.', text.size);
        if (point)
            text.size = text_cut_size(text, MAX(state->width, (size_t)(point - text.data)));
    }
    size_t padding = state->width > text.size ? state->width - text.size : 0;
    bool left = (column->flags & COLUMN_LEFT) && !cell_format_is_numeric(&column->format);
    if (padding && !left)
        blanks_print(padding, out);
    buffer_add(out, text.data, text.size);
    if (padding && left)
        blanks_print(padding, out);
}

static void print_heading(const struct column *column, const struct column_state *state, struct buffer *out)
{
    buffer_printf(out, "%-*s", (int)state->width, column->heading);
}

static void print_next_cell(struct table *table, size_t index, struct buffer *out)
{
    const struct column *column = &table->layout->columns.items[index];
    struct cell cell;
    memcpy(&cell, table->cells.data + table->printed, sizeof cell);
    struct bytes text = {table->cells.data + table->printed + sizeof cell, cell.size};
    table->printed += sizeof cell + cell.size;
    if (table->states[index].hidden)
        return;
    if (cell.absent)
        print_absent(column, table->states[index].width, out);
    else
        print_cell(column, &table->states[index], text, out);
}

static void print_line(struct table *table, bool headings, struct buffer *out)
{
    const struct layout *layout = table->layout;
    size_t start = out->size;
    add_buffer(out, &layout->separators[ROW_PREFIX]);
    for (size_t i = 0; i < layout->columns.count; i++) {
        const struct column *column = &layout->columns.items[i];
        bool shown = !table->states[i].hidden;
        if (shown && i > 0 && !(column->flags & COLUMN_NO_PREFIX))
            add_buffer(out, &layout->separators[COLUMN_PREFIX]);
        if (!headings)
            print_next_cell(table, i, out);
        else if (shown)
            print_heading(column, &table->states[i], out);
        if (shown && i + 1 < layout->columns.count && !(column->flags & COLUMN_NO_SUFFIX))
            add_buffer(out, &layout->separators[COLUMN_SUFFIX]);
    }
    struct bytes line = {buffer_text(out) + start, out->size - start};
    if (table->style.line_limit && !memchr(line.data, '\n', line.size))
        line.size = text_cut_size(line, table->style.line_limit);
    while (table->style.trims && line.size && line.data[line.size - 1] == ' ')
        line.size--;
    buffer_truncate(out, start + line.size);
    add_buffer(out, &layout->separators[ROW_SUFFIX]);
}

void table_print_headings(struct table *table, struct buffer *out)
{
    if (table->style.line_limit)
        shrink_to_line(table);
    print_line(table, true, out);
}

bool table_print_row(struct table *table, struct buffer *out)
{
    if (!table->cells.size)
        return false;
    print_line(table, false, out);
    if (table->printed == table->cells.size) {
        buffer_truncate(&table->cells, 0);
        table->printed = 0;
    }
    return true;
}
