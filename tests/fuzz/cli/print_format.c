/* Any text is a print-format file or is refused, and likewise a printf format; what is accepted can be
 * printed. */
#include "cli/view/print_format.h"
#include "cli/view/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print_twice(const struct layout *layout, size_t line_limit)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("S"), "año\033\n");
    classad_set_int(ad, ATTR("I"), INT64_MIN);
    classad_set_real(ad, ATTR("R"), 1e300);
    CLEANUP(table_free)
    struct table *table = table_new(layout, (struct table_style){line_limit, true, true, NULL});
    AUTO_BUFFER struct buffer out = {0};
    table_add(table, ad);
    table_add(table, ad);
    table_print_headings(table, &out);
    while (table_print_row(table, &out))
        continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO_SOURCE struct source source = {0};
    if (!source_from_text(&source, "input", (struct bytes){(const char *)data, size}, &err))
        return 0;

    struct layout layout = {0}, summary = {0};
    static const char *const names[] = {"S", "I", "R"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        (void)layout_add_column(&layout, &(struct column_spec){names[i], .format = buffer_text(&source.text)},
                                &err);

    struct selection selection = {0};
    (void)print_format_read(&(struct print_format_reader){&layout, &summary, &selection, size % 2}, &source,
                            &err);
    print_twice(&layout, size % 50);
    print_twice(&summary, 0);
    selection_release(&selection);
    layout_release(&layout);
    layout_release(&summary);
    return 0;
}
