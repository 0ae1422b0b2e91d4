/* Ads: their parents and differences, and their forms as text and as bytes. */
#include "support.h"

#include "classad/codec.h"

static void a_child_hides_and_deletes_its_parents_attributes(void **state)
{
    (void)state;
    AUTO_AD struct classad *cluster = ad_of("[a = 1; b = 2; c = a + 10]");
    AUTO_AD struct classad *job = classad_new(cluster);
    classad_set_int(job, ATTR("A"), 5);
    assert_true(classad_delete(job, ATTR("b")));
    assert_false(classad_has(job, ATTR("b")));
    assert_int_equal(classad_get_int(job, ATTR("c"), 0), 15);
    assert_int_equal(classad_get_int(cluster, ATTR("c"), 0), 11);
    assert_int_equal(classad_own_count(job), 2);
}

static void a_difference_holds_only_changes(void **state)
{
    (void)state;
    AUTO_AD struct classad *base = ad_of("[a = 1; b = x + 1; c = \"s\"; d = 4]");
    AUTO_AD struct classad *ad = ad_of("[a = 1; b = x + 1; c = \"S\"; e = 5]");
    AUTO_AD struct classad *difference = classad_difference(ad, base);
    assert_int_equal(classad_own_count(difference), 3);
    expect_ad(difference, "[ a = 1; b = x + 1; c = \"S\"; e = 5 ]");
}

static void a_large_ad_finds_every_name(void **state)
{
    (void)state;
    AUTO_AD struct classad *ad = classad_new(NULL);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 5000; i++) {
            AUTO_FREE char *name = xasprintf(round ? "NAME%d" : "name%d", i);
            assert_int_equal(classad_get_int(ad, attr_of(name), -1), round ? i : -1);
            classad_set_int(ad, attr_of(name), i);
        }
    }
    assert_int_equal(classad_own_count(ad), 5000);
}

static void the_syntaxes_differ_in_backslashes(void **state)
{
    (void)state;
    expect("\"a\\tb\\101\" \"c\" /* note */", "\"a\\tbAc\"");
    AUTO_AD struct classad *ad = classad_new(NULL);
    struct error err;
    assert_true(classad_set_parsed(ad, ATTR("p"), "\"C:\\temp \\\"x\\\" \\\"", &err));
    assert_string_equal(classad_get_string(ad, ATTR("p"), ""), "C:\\temp \"x\" \\");
}

static void a_syntax_error_names_the_place_and_cause(void **state)
{
    (void)state;
    refuse("Memory = 5", "(to compare, write ==) at column 8");
    refuse("f(1,\n 2 3)", "expected ',' or ')' at line 2, column 4");
    refuse("1 +", "where the text ends");
    refuse("\"open", "a quote is never closed");
    refuse("9223372036854775808", "must fit in 64 bits");
}

static void every_format_is_recognised(void **state)
{
    (void)state;
    const char *const texts[] = {
        "z = 0\n\na = 1\nb = a + 1\n",
        "\xef\xbb\xbf# note\r\n\r\n a=1 \r\nb = a + 1\r\n*** banner\r\n",
        "{[z = 0], [a = 1; b = a + 1;]}",
        "[{\"z\": 0}, {\"a\": 1, \"b\": \"\\/Expr(a + 1)\\/\"}]",
        "{\"z\": 0}\n{\"a\": 1, \"b\": \"/Expr(a + 1)/\"}\n",
        "<classads><!-- note --><c><a n=\"a\"><i>1</i></a><a n='b'><e>a &#43; 1</e></a></c></classads>",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err;
        AUTO_AD struct classad *ad = last_ad(texts[i], &err);
        assert_non_null(ad);
        expect_ad(ad, "[ a = 1; b = a + 1 ]");
    }
}

static void a_bad_file_names_its_line(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"a = 1\nb = (\n", "ads, line 2: attribute b: expected a value"},
        {"[a = 1]\n[b 2]", "ads, line 2: expected '='"},
        {"[{\"a\": 1,\n}]", "ads, line 2: bad JSON"},
        {"{\"a\": \"/Expr(1; b = 2)/\"}", "attribute a: expected an operator"},
        {"<c>\n<a n=\"a\"><i>x</i></a></c>", "ads, line 2: bad XML: <i> must hold a number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(last_ad(cases[i][0], &err));
        assert_contains(err.text, cases[i][1]);
    }
}

static void the_stored_form_never_changes(void **state)
{
    (void)state;
    static const char stored[] = "\4"
                                 "\1p\5\16"
                                 "\1q\7\2hi"
                                 "\1r\10\5p + 1\0"
                                 "\1s\0";
    AUTO_AD struct classad *ad = ad_of("[p = 7; q = \"hi\"; r = p+1]");
    (void)classad_delete(ad, ATTR("s"));
    AUTO_BUFFER struct buffer out = {0};
    classad_encode(ad, &out);
    assert_int_equal(out.size, sizeof stored - 1);
    assert_memory_equal(out.data, stored, out.size);
    for (size_t size = 0; size < out.size; size++) {
        struct error err;
        struct unpacker in = unpacker_of((struct bytes){stored, size});
        assert_null(classad_decode(&in, NULL, &err));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_hides_and_deletes_its_parents_attributes),
        cmocka_unit_test(a_difference_holds_only_changes),
        cmocka_unit_test(a_large_ad_finds_every_name),
        cmocka_unit_test(the_syntaxes_differ_in_backslashes),
        cmocka_unit_test(a_syntax_error_names_the_place_and_cause),
        cmocka_unit_test(every_format_is_recognised),
        cmocka_unit_test(a_bad_file_names_its_line),
        cmocka_unit_test(the_stored_form_never_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
