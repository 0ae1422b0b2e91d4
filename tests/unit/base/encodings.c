#include "unit/unit.h"

#include "base/job.h"
#include "base/pack.h"
#include "base/words.h"

static void packed_values_keep_their_stored_form(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer out = {0};
    pack_uint(&out, 300);
    pack_int(&out, -2);
    pack_real(&out, 1.0);
    pack_text(&out, "ab");
    static const char stored[] = "\xac\x02\x03\0\0\0\0\0\0\xf0\x3f\x02\x61\x62";
    assert_int_equal(out.size, sizeof stored);
    assert_memory_equal(out.data, stored, sizeof stored);
}

static void every_cut_of_packed_values_fails(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer out = {0};
    pack_uint(&out, UINT64_MAX);
    pack_int(&out, INT64_MIN);
    pack_real(&out, -0.1);
    pack_text(&out, "año");
    for (size_t size = 0; size <= out.size; size++) {
        struct unpacker in = unpacker_of((struct bytes){out.data, size});
        bool same = unpack_uint(&in) == UINT64_MAX && unpack_int(&in) == INT64_MIN &&
                    unpack_real(&in) == -0.1 && text_equal(unpack_text(&in), "año");
        assert_int_equal(same, size == out.size);
        assert_int_equal(in.failed, size < out.size);
    }
}

static void quoted_words_survive_printing(void **state)
{
    (void)state;
    unsigned seed = 3;
    for (int round = 0; round < 2000; round++) {
        AUTO_STRINGS struct strings words = {0}, parsed = {0};
        for (int count = rand_r(&seed) % 4; count > 0; count--) {
            char word[6] = "";
            for (int i = rand_r(&seed) % 6; i > 0; i--)
                word[i - 1] = "a '\"\t\\"[rand_r(&seed) % 6];
            strings_add(&words, word);
        }
        AUTO_BUFFER struct buffer text = {0};
        words_print_quoted(&words, &text);
        struct error err;
        assert_true(words_parse_quoted(buffer_text(&text), &parsed, &err));
        assert_int_equal(parsed.count, words.count);
        for (size_t i = 0; i < MIN(words.count, parsed.count); i++)
            assert_string_equal(parsed.items[i], words.items[i]);
    }
}

static void the_last_value_of_a_variable_wins(void **state)
{
    (void)state;
    AUTO_STRINGS struct strings environment = {0};
    struct error err;
    assert_true(environment_parse_plain("A=1; B=two words", &environment, &err));
    assert_true(environment_parse_quoted("C='it''s' A=", &environment, &err));
    environment_merge_repeats(&environment);
    AUTO_BUFFER struct buffer joined = {0};
    strings_join(&environment, "|", &joined);
    assert_string_equal(joined.data, "A=|B=two words|C=it's");
    assert_false(environment_parse_quoted("A=1 B", &environment, &err));
    assert_false(environment_parse_quoted("A='1", &environment, &err));
}

static void job_ids_are_digits_only(void **state)
{
    (void)state;
    struct job_id id;
    assert_true(job_id_parse("12.3", &id) && id.cluster == 12 && id.proc == 3);
    assert_true(job_id_parse("12", &id) && id.cluster == 12 && id.proc == -1);
    const char *const others[] = {"", "ana", "-1", "1.2.3", "1.x", " 1", "2147483648"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(job_id_parse(others[i], &id));
}

static void a_swap_is_one_mistake(void **state)
{
    (void)state;
    assert_int_equal(text_distance("request_memroy", "Request_Memory"), 1);
    assert_int_equal(text_distance("kitten", "sitting"), 3);
    assert_int_equal(text_distance("", "abc"), 3);
}

static void a_lone_quote_in_a_setting_loses_nothing(void **state)
{
    (void)state;
    AUTO_STRINGS struct strings words = {0};
    assert_true(words_parse_setting("\"a\"b c\"\"d\"", &words, &(struct error){0}));
    assert_int_equal(words.count, 2);
    assert_string_equal(words.items[0], "a\"b");
    assert_string_equal(words.items[1], "c\"d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_values_keep_their_stored_form),
        cmocka_unit_test(every_cut_of_packed_values_fails),
        cmocka_unit_test(quoted_words_survive_printing),
        cmocka_unit_test(the_last_value_of_a_variable_wins),
        cmocka_unit_test(job_ids_are_digits_only),
        cmocka_unit_test(a_swap_is_one_mistake),
        cmocka_unit_test(a_lone_quote_in_a_setting_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
