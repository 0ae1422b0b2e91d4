/* Operators and scopes. The values are those that HTCondor gives. */
#include "support.h"

#include "classad/references.h"

static void arithmetic_keeps_types(void **state)
{
    (void)state;
    expect("1 + 2 * 3 - 7 / 2 % 2", "6");
    expect("-7 / 2", "-3");
    expect("1 / 2.0", "5.000000000000000E-01");
    expect("true + 1", "2");
    expect("1 / 0", "error");
    expect("\"a\" + 1", "error");
    expect("9223372036854775807 + 1", "-9223372036854775808");
    expect("(~5 & 15 | 1 << 4) ^ 1", "27");
    expect("-8 >> 1", "-4");
    expect("-1 >>> 60", "15");
}

static void logic_has_four_values(void **state)
{
    (void)state;
    expect("x && false", "false");
    expect("x && true", "undefined");
    expect("x || true", "true");
    expect("false && error", "false");
    expect("error || true", "error");
    expect("\"a\" && true", "error");
    expect("!x", "undefined");
    expect("x ? 1 : 2", "undefined");
    expect("0 ? 1 : 2.5 ? 3 : 4", "3");
    expect("x ?: y ?: 5", "5");
}

static void only_identity_minds_case_and_type(void **state)
{
    (void)state;
    expect("\"a\" == \"A\" && \"a\" < \"B\" && 1 == 1.0", "true");
    expect("\"a\" =?= \"A\" || 1 is 1.0", "false");
    expect("x == 1", "undefined");
    expect("x =?= undefined && error isnt undefined", "true");
    expect("\"1\" == 1", "error");
}

static void lists_and_ads_nest(void **state)
{
    (void)state;
    expect("{1, {2, 3}}[1][0]", "2");
    expect("{1}[1]", "error");
    expect("[a = 1; n = [b = a + 1]].n.B", "2");
    expect("[a = 1; n = [a = 2; b = parent.a]].n[\"b\"]", "1");
    expect("{[a = 1], [a = 2]}.a", "{ 1,2 }");
    expect("[a = b; b = a].a", "undefined");
}

static void a_plain_name_falls_back_on_the_target(void **state)
{
    (void)state;
    AUTO_AD struct classad *job = ad_of("[Size = 1; Need = 4; Requirements = Free >= Need]");
    AUTO_AD struct classad *slot = ad_of("[Size = 2; Free = Size * 2; Requirements = TARGET.Size < MY.Size]");
    expect_in(job, slot, "strcat(Size, TARGET.Size, Free)", "\"124\"");
    expect_in(job, slot, "MY.Free", "undefined");
    expect_in(job, NULL, "TARGET.Size", "undefined");
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    assert_true(eval_match(evaluator, job, slot));
    classad_set_int(job, ATTR("size"), 2);
    assert_false(eval_match(evaluator, job, slot));
}

static void reading_the_clock_is_noticed(void **state)
{
    (void)state;
    AUTO_AD struct classad *ad = ad_of("[a = b || time() > 0; b = true; c = CurrentTime; d = random()]");
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    const char *const names[] = {"a", "c", "b", "d"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        (void)eval_attr(evaluator, attr_of(names[i]), ad, NULL);
        assert_int_equal(evaluator_was_volatile(evaluator), i % 2);
    }
}

static void references_are_followed_through_the_ad(void **state)
{
    (void)state;
    AUTO_AD struct classad *ad =
        ad_of("[r = a && TARGET.t; a = free > MY.m || r; w = time(); e = eval(strcat(a))]");
    AUTO_REFERENCES struct references found = {0};
    references_of_attr(&found, ATTR("r"), ad);
    assert_true(attr_set_contains(&found.my, ATTR("A")) && attr_set_contains(&found.my, ATTR("m")));
    assert_true(attr_set_contains(&found.target, ATTR("t")) &&
                attr_set_contains(&found.target, ATTR("free")));
    assert_int_equal(found.target.count, 2);
    assert_false(found.is_volatile || found.is_open);
    references_of_attr(&found, ATTR("w"), ad);
    references_of_attr(&found, ATTR("e"), ad);
    assert_true(found.is_volatile && found.is_open);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_keeps_types),
        cmocka_unit_test(logic_has_four_values),
        cmocka_unit_test(only_identity_minds_case_and_type),
        cmocka_unit_test(lists_and_ads_nest),
        cmocka_unit_test(a_plain_name_falls_back_on_the_target),
        cmocka_unit_test(reading_the_clock_is_noticed),
        cmocka_unit_test(references_are_followed_through_the_ad),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
