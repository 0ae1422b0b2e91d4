#include "cli/pool/totals.h"

#include "base/map.h"
#include "base/vec.h"
#include "cli/plain_text.h"
#include "cli/view/cell_format.h"
#include "cli/view/table.h"

enum {
    KEY_WIDTH = 14
};

struct line {
    char *key;
    size_t ads;
    double sums[TOTALS_MAX_COLUMNS];
};

struct totals {
    const struct totals_spec *spec;
    struct evaluator *evaluator;
    struct expr *key, *expected, *terms[TOTALS_MAX_COLUMNS];
    struct cell_format formats[TOTALS_MAX_COLUMNS];
    size_t column_count;
    struct strmap by_key;
    VEC(struct line *) lines;
    struct line all;
    size_t malformed;
    size_t longest_given_key;
};

struct totals *totals_new(const struct totals_spec *spec, bool checks_ads, struct error *err)
{
    CLEANUP(totals_free) struct totals *totals = NEW(struct totals);
    totals->spec = spec;
    totals->evaluator = evaluator_new();
    if (!(totals->key = expr_parse(spec->key ? spec->key : "\"\"", CLASSAD_OLD, err)) ||
        !(totals->expected = expr_parse(checks_ads ? spec->expected : "true", CLASSAD_OLD, err)))
        return NULL;
    for (size_t i = 0; i < TOTALS_MAX_COLUMNS && spec->columns[i].term; i++) {
        totals->column_count++;
        if (!(totals->terms[i] = expr_parse(spec->columns[i].term, CLASSAD_OLD, err)) ||
            !cell_format_parse(&totals->formats[i], spec->columns[i].format, err))
            return NULL;
    }
    return TAKE(totals);
}

void totals_free(struct totals *totals)
{
    if (!totals)
        return;
    evaluator_free(totals->evaluator);
    expr_unref(totals->key);
    expr_unref(totals->expected);
    for (size_t i = 0; i < totals->column_count; i++) {
        expr_unref(totals->terms[i]);
        cell_format_release(&totals->formats[i]);
    }
    strmap_release(&totals->by_key);
    VEC_FOREACH (line, &totals->lines) {
        free((*line)->key);
        free(*line);
    }
    VEC_RELEASE(&totals->lines);
    free(totals);
}

void totals_print_reads(const struct totals *totals, struct buffer *out)
{
    AUTO_REFERENCES struct references read = {0};
    references_of_expr(&read, totals->key, NULL);
    for (size_t i = 0; i < totals->column_count; i++)
        references_of_expr(&read, totals->terms[i], NULL);
    VEC_FOREACH (attr, &read.my)
        buffer_printf(out, " %s", attr_name(*attr));
}

static struct line *line_of(struct totals *totals, const char *key)
{
    struct line *line = strmap_get(&totals->by_key, key);
    if (!line) {
        line = NEW(struct line);
        line->key = xstrdup(key);
        (void)strmap_put(&totals->by_key, key, line);
        VEC_PUSH(&totals->lines, line);
    }
    return line;
}

void totals_add(struct totals *totals, const struct classad *ad, const char *key)
{
    if (key && !totals->spec->insists_on_key) {
        totals->longest_given_key = MAX(totals->longest_given_key, strlen(key));
    } else {
        struct value value = eval_expr(totals->evaluator, totals->key, ad, NULL);
        if (value.type != VALUE_STRING) {
            totals->malformed++;
            return;
        }
        key = value.string;
    }
    struct line *line = line_of(totals, key);
    line->ads++;
    totals->all.ads++;
    for (size_t i = 0; i < totals->column_count; i++) {
        double term = value_to_real(eval_expr(totals->evaluator, totals->terms[i], ad, NULL), 0);
        line->sums[i] += term;
        totals->all.sums[i] += term;
    }
    totals->malformed += !value_to_bool(eval_expr(totals->evaluator, totals->expected, ad, NULL), false);
}

static void print_line(const struct totals *totals, const struct line *line, const char *key, int width,
                       struct buffer *out)
{
    size_t start = out->size;
    buffer_printf(out, "%*.*s", width, (int)text_cut_size(bytes_of_text(key), (size_t)width), key);
    text_scrub(out, start);
    for (size_t i = 0; i < totals->column_count; i++) {
        size_t divisor = totals->spec->columns[i].is_average && line->ads ? line->ads : 1;
        buffer_add_text(out, buffer_text(&totals->formats[i].before));
        (void)cell_format_convert(&totals->formats[i],
                                  (struct value){.type = VALUE_REAL, .real = line->sums[i] / (double)divisor},
                                  out);
    }
    buffer_add_char(out, '\n');
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp((*(struct line *const *)a)->key, (*(struct line *const *)b)->key);
}

void totals_print(struct totals *totals, bool wide, struct buffer *out)
{
    size_t longest = strlen("Total");
    VEC_FOREACH (line, &totals->lines)
        longest = MAX(longest, strlen((*line)->key));
    int width =
        (int)(wide || totals->spec->keys_set_width ? longest
                                                   : MAX((size_t)KEY_WIDTH, totals->longest_given_key));
    if (totals->lines.count)
        qsort(totals->lines.items, totals->lines.count, sizeof(struct line *), compare_lines);

    buffer_printf(out, "\n%*s%s\n\n", width, "", totals->spec->headings);
    for (size_t i = 0; totals->spec->key && i < totals->lines.count; i++)
        print_line(totals, totals->lines.items[i], totals->lines.items[i]->key, width, out);
    if (totals->lines.count)
        buffer_add_char(out, '\n');
    print_line(totals, &totals->all, "Total", width, out);
    if (totals->malformed)
        buffer_printf(out, "\n%*s(Omitted %zu malformed ads in computed attribute totals)\n\n", width, "",
                      totals->malformed);
}
