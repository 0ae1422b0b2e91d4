#include "execute/cron/cron_output.h"

#include "classad/print.h"
#include "unit/unit.h"

static void describe(struct classad *ad, const char *tag, void *out)
{
    classad_print_long(ad, NULL, out);
    buffer_printf(out, "<%s>", tag);
}

/* The result must not depend on how the text is cut up. */
static void check(struct bytes text, const char *prefix, const char *want, const char *complaint)
{
    for (size_t step = 1; step < 2 * text.size + 2; step *= 3) {
        AUTO_BUFFER struct buffer got = {0};
        struct cron_output output = {.prefix = prefix, .on_ad = describe, .context = &got};
        for (size_t at = 0; at < text.size; at += step)
            cron_output_feed(&output, (struct bytes){text.data + at, MIN(step, text.size - at)});
        cron_output_finish(&output);
        assert_string_equal(buffer_text(&got), want);
        assert_int_equal(output.complaint != NULL, complaint != NULL);
        if (output.complaint && complaint)
            assert_contains(output.complaint, complaint);
        cron_output_release(&output);
    }
}

#define TEXT(literal) ((struct bytes){literal, sizeof(literal) - 1})

static void separators_end_ads_and_may_tag_them(void **state)
{
    (void)state;
    check(TEXT(""), "", "", NULL);
    check(TEXT("A=1\n-\nB = -2\n-s1\n- two update:true\nC=3\n- update:false\nD=4"), "P",
          "PA = 1\n<>PB = -2\n<s1><two>PC = 3\n<>PD = 4\n<>", NULL);
}

static void text_as_people_save_it_reads_like_clean_text(void **state)
{
    (void)state;
    check(TEXT("\xEF\xBB\xBF"
               "A = 1\r\n\r\n# why\r\n\t B\t=\"caf\xC3\xA9\" \r\n -x\r\n"),
          "", "A = 1\nB = \"caf\xC3\xA9\"\n<x>", NULL);
}

static void a_bad_line_is_named_and_costs_only_itself(void **state)
{
    (void)state;
    check(TEXT("A = 1\nB = two words\nnonsense\nC = 3\n"), "", "A = 1\nC = 3\n<>",
          "line 2 of its output, 'B = two words'");
    check(TEXT("1A = 1\n= 2\n"), "", "", "not 'Name = value'");
    check(TEXT("A = 1\0 + 1\nB = 2"), "", "B = 2\n<>", "NUL");

    AUTO_FREE char *wide = xasprintf("A = 1%*s\nB = 2\n", CRON_LONGEST_LINE, "0");
    check(bytes_of_text(wide), "", "B = 2\n<>", "longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separators_end_ads_and_may_tag_them),
        cmocka_unit_test(text_as_people_save_it_reads_like_clean_text),
        cmocka_unit_test(a_bad_line_is_named_and_costs_only_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
