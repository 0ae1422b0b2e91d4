#include "cli/view/sorter.h"

#include <math.h>

#include "cli/options/selection.h"

struct key_value {
    bool is_number;
    double number;
    size_t text; /* an offset into the sorter's text */
};

struct entry {
    struct classad *ad;
    size_t first_value;
};

struct sorter {
    const struct sort_keys *keys;
    struct evaluator *evaluator;
    VEC(struct entry) entries;
    VEC(struct key_value) values;
    struct buffer text;
};

bool sort_keys_add(struct sort_keys *keys, const char *text, bool descending, struct error *err)
{
    struct expr *expr = user_expr_parse(text, "sort key", err);
    if (expr)
        VEC_PUSH(keys, (struct sort_key){expr, descending});
    return expr != NULL;
}

void sort_keys_release(struct sort_keys *keys)
{
    VEC_FOREACH (key, keys)
        expr_unref(key->expr);
    VEC_RELEASE(keys);
}

struct sorter *sorter_new(const struct sort_keys *keys)
{
    struct sorter *sorter = NEW(struct sorter);
    sorter->keys = keys;
    sorter->evaluator = evaluator_new();
    return sorter;
}

static void forget_entries(struct sorter *sorter)
{
    VEC_FOREACH (entry, &sorter->entries)
        classad_unref(entry->ad);
    VEC_RELEASE(&sorter->entries);
    VEC_RELEASE(&sorter->values);
    buffer_release(&sorter->text);
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    forget_entries(sorter);
    evaluator_free(sorter->evaluator);
    free(sorter);
}

bool sorter_add(struct classad *ad, void *context)
{
    struct sorter *sorter = context;
    VEC_PUSH(&sorter->entries, (struct entry){classad_ref(ad), sorter->values.count});
    VEC_FOREACH (key, sorter->keys) {
        struct value value = eval_expr(sorter->evaluator, key->expr, ad, NULL);
        double number = value_to_real(value, NAN);
        VEC_PUSH(&sorter->values, (struct key_value){!isnan(number), number, sorter->text.size});
        if (!isnan(number))
            continue;
        if (value.type == VALUE_STRING)
            buffer_add_text(&sorter->text, value.string);
        else
            value_print(value, CLASSAD_OLD, &sorter->text);
        buffer_add_char(&sorter->text, '\0');
    }
    return true;
}

static int compare_values(const struct key_value *a, const struct key_value *b, const char *text)
{
    if (a->is_number != b->is_number)
        return b->is_number - a->is_number;
    if (a->is_number)
        return (a->number > b->number) - (a->number < b->number);
    return strverscmp(text + a->text, text + b->text);
}

static int compare_entries(const void *first, const void *second, void *context)
{
    const struct sorter *sorter = context;
    const struct entry *a = first, *b = second;
    for (size_t i = 0; i < sorter->keys->count; i++) {
        int order = compare_values(&sorter->values.items[a->first_value + i],
                                   &sorter->values.items[b->first_value + i], sorter->text.data);
        if (order)
            return sorter->keys->items[i].descending ? -order : order;
    }
    return (a->first_value > b->first_value) - (a->first_value < b->first_value);
}

void sorter_drain(struct sorter *sorter, classad_visitor *visit, void *context)
{
    if (sorter->values.count)
        qsort_r(sorter->entries.items, sorter->entries.count, sizeof(struct entry), compare_entries, sorter);
    VEC_FOREACH (entry, &sorter->entries)
        if (!visit(entry->ad, context))
            break;
    forget_entries(sorter);
}
