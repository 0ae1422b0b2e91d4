/* names.c: the names of list entries, remaps, and the limits on a transfer's size. */
#include "transfer/name.h"
#include "transfer/remaps.h"
#include "transfer/transfer.h"
#include "transfer/url.h"
#include "unit/unit.h"

static void entries_are_named_flat_or_by_their_paths(void **state)
{
    (void)state;
    const struct {
        const char *entry, *flat, *preserved;
    } cases[] = {
        {"a", "a", "a"},      {"a/b", "b", "a/b"},   {"a/b/", "", "a/b"},   {"./a//b", "b", "a/b"},
        {"/abs/b", "b", "b"}, {"../up", "up", "up"}, {"/abs/", "", ""},     {".", "", ""},
        {"..", "", ""},       {"a/.", "", "a"},      {"...", "...", "..."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *flat = name_of_entry(cases[i].entry, false);
        AUTO_FREE char *preserved = name_of_entry(cases[i].entry, true);
        assert_string_equal(flat, cases[i].flat);
        assert_string_equal(preserved, cases[i].preserved);
    }
}

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

static void names_go_before_the_query_of_a_url(void **state)
{
    (void)state;
    assert_made(url_last_name("https://host/a/b.txt?sig=c/d#e"), "b.txt");
    assert_made(url_last_name("osdf:///a/directory/"), "directory");
    assert_made(url_last_name("what?.txt"), "what?.txt");
    assert_made(url_join("https://host/out/?sig=1", "a b/50%#?.txt"),
                "https://host/out/a%20b/50%25%23%3F.txt?sig=1");
    assert_made(url_join("osdf:///out", "a b"), "osdf:///out/a b");
    assert_made(url_resolve("https://host/out", "/absolute"), "/absolute");
    assert_made(url_method("Token+HTTPS://host"), "https");
}

static void credentials_are_taken_out_of_any_text(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"get https://me:p@ss/word@host/a?token=x failed", "get https://host/a?... failed"},
        {"http://a/b, then ftp://u:p@c", "http://a/b, then ftp://c"},
        {"file:///home/me@work/a", "file:///home/me@work/a"},
        {"is it me@host? ://", "is it me@host? ://"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer shown = {0};
        url_redact(cases[i][0], &shown);
        assert_made(buffer_take(&shown), cases[i][1]);
    }
}

static void a_url_begins_with_a_scheme(void **state)
{
    (void)state;
    assert_true(url_is("file:///a"));
    assert_true(url_is("my+osdf://a"));
    assert_false(url_is("saved/http://a"));
    assert_false(url_is("://a"));
    assert_false(url_is("c:/a"));
}

static void remaps_are_pairs(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"", ""},
        {" a = b c ;d=e;\r\n", "a|b c|d|e"},
        {"a\\=1\\; = b\\;=\\c", "a=1;|b;=\\c"},
        {"alone; =x; y= ;;é=ü\\", "é|ü\\"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_STRINGS struct strings pairs = {0};
        AUTO_BUFFER struct buffer joined = {0};
        remaps_parse(cases[i][0], &pairs);
        strings_join(&pairs, "|", &joined);
        assert_string_equal(buffer_text(&joined), cases[i][1]);
    }
}

static void the_number_of_files_is_limited(void **state)
{
    (void)state;
    struct transfer transfer = {0};
    struct error err;
    size_t count = 0;
    while (transfer_count_name(&transfer, "name", &err))
        count++;
    assert_int_equal(count, TRANSFER_MAX_FILES);
    assert_int_equal(err.kind, ERROR_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_named_flat_or_by_their_paths),
        cmocka_unit_test(a_url_begins_with_a_scheme),
        cmocka_unit_test(names_go_before_the_query_of_a_url),
        cmocka_unit_test(credentials_are_taken_out_of_any_text),
        cmocka_unit_test(remaps_are_pairs),
        cmocka_unit_test(the_number_of_files_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
