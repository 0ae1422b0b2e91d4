/* The built-in functions. The values are those that HTCondor gives. */
#include "support.h"

#include "classad/site.h"

static void types_are_tested_and_converted(void **state)
{
    (void)state;
    expect("isUndefined(x) && isError(1 / 0) && !isBoolean(1) && isInteger(1) && !isReal(1)", "true");
    expect("isString(\"\") && isList({}) && isClassAd([]) && isAbstime(absTime(0)) && isReltime(relTime(0))",
           "true");
    expect("int(\"12.9 kg\")", "12");
    expect("int(-2.9)", "-2");
    expect("int(\"kg\")", "error");
    expect("real(true)", "1.000000000000000E+00");
    expect("string({1, \"a\"})", "\"{ 1,\\\"a\\\" }\"");
    expect("bool(\"TRUE\")", "true");
    expect("bool(\"yes\")", "undefined");
}

static void numbers_round(void **state)
{
    (void)state;
    expect("floor(-2.5)", "-3");
    expect("ceiling(\"2.1\")", "3");
    expect("round(2.5) * 10 + round(3.5)", "24");
    expect("pow(2, 10)", "1024");
    expect("pow(2, -1)", "5.000000000000000E-01");
    expect("quantize(1100, 1024)", "2048");
    expect("quantize(3, {1, 4, 8})", "4");
    expect("quantize(9, {1, 4, 8})", "16");
    expect("random(1)", "0");
}

static void lists_are_summed_and_searched(void **state)
{
    (void)state;
    expect("size({1, 2}) + size(\"abc\") + size([a = 1])", "6");
    expect("sum({1, 2, undefined})", "3");
    expect("avg({1, 2})", "1.500000000000000E+00");
    expect("min({2, 1.5})", "1.500000000000000E+00");
    expect("max({})", "undefined");
    expect("sum({1, \"a\"})", "error");
    expect("member(\"A\", {\"a\"}) && !identicalMember(\"A\", {\"a\"})", "true");
    expect("anyCompare(\"<\", {5, 1}, 2) && !allCompare(\"<\", {5, 1}, 2)", "true");
}

static void strings_are_cut_and_joined(void **state)
{
    (void)state;
    expect("strcat(\"a\", 1, true)", "\"a1true\"");
    expect("strcat(\"a\", x)", "undefined");
    expect("join(\", \", {\"a\", undefined, 2})", "\"a, 2\"");
    expect("strcat(toUpper(\"aB\"), toLower(\"aB\"))", "\"ABab\"");
    expect("substr(\"abcdef\", -4, -1)", "\"cde\"");
    expect("substr(\"abc\", 9)", "\"\"");
    expect("strcmp(\"a\", \"B\") > 0 && stricmp(\"a\", \"B\") < 0", "true");
    expect("versionGT(\"8.10\", \"8.9\") && version_in_range(\"9.0.1\", \"9.0\", \"9.1\")", "true");
    expect("split(\"a, b c\")", "{ \"a\",\"b\",\"c\" }");
    expect("splitUserName(\"ana\")", "{ \"ana\",\"\" }");
    expect("splitSlotName(\"host\")", "{ \"\",\"host\" }");
}

static void lists_can_be_written_in_strings(void **state)
{
    (void)state;
    expect("stringListSize(\"a, b,,c\")", "3");
    expect("stringListSum(\"1;2\", \";\")", "3");
    expect("stringListMax(\"1, 2.5\")", "2.500000000000000E+00");
    expect("stringListIMember(\"A\", \"a,b\") && !stringListMember(\"A\", \"a,b\")", "true");
    expect("stringListSubsetMatch(\"a,c\", \"c,b,a\") && !stringListSubsetMatch(\"a,d\", \"a\")", "true");
    expect("stringListsIntersect(\"a,b\", \"b,c\")", "true");
}

static void patterns_match_and_rewrite(void **state)
{
    (void)state;
    expect("regexp(\"^A.c$\", \"abc\", \"i\") && !regexp(\"^A.c$\", \"abc\")", "true");
    expect("regexp(\"(\", \"a\")", "error");
    expect("regexpMember(\"^b\", {\"a\", \"bc\"})", "true");
    expect("regexps(\"(\\\\w+)@(\\\\w+)\", \"to ana@lab.\", \"\\\\2/\\\\1\")", "\"lab/ana\"");
    expect("replace(\"a\", \"banana\", \"o\")", "\"bonana\"");
    expect("replaceAll(\"a\", \"banana\", \"o\")", "\"bonono\"");
    expect("stringList_regexpMember(\"^b\", \"a, bc\")", "true");
}

static void times_are_split_and_printed(void **state)
{
    (void)state;
    expect("absTime(\"2020-02-28T23:00:00+01:00\") + relTime(\"1+02:00:00\")",
           "absTime(\"2020-03-01T01:00:00+01:00\")");
    expect("int(absTime(\"1970-01-02T00:00:00Z\"))", "86400");
    expect("splitTime(absTime(86400, 3600)).Hours", "1");
    expect("formatTime(absTime(86400, 0), \"%Y-%m-%d\")", "\"1970-01-02\"");
    expect("getMinutes(relTime(3725))", "2");
    expect("interval(93784)", "\"1+02:03:04\"");
}

static void expressions_can_be_arguments(void **state)
{
    (void)state;
    expect("ifThenElse(1, \"a\", 1 / 0)", "\"a\"");
    expect("ifThenElse(x, 1, 2)", "undefined");
    expect("[a = 2; b = eval(\"a + 1\")].b", "3");
    expect("[a = b + 1; c = unparse(a)].c", "\"b + 1\"");
    expect("[a = b + z; b = y; c = unresolved(a)].c", "\"y,z\"");
    expect("evalInEachContext(n * 2, {[n = 1], [n = 2]})", "{ 2,4 }");
    expect("countMatches(n > 1, {[n = 1], [n = 2]})", "1");
}

static void arguments_and_environments_convert(void **state)
{
    (void)state;
    expect("argsToList(\"a 'b c'\")", "{ \"a\",\"b c\" }");
    expect("listToArgs({\"a\", \"b c\"})", "\"a b' 'c\"");
    expect("envV1ToV2(\"A=1;B=2\")", "\"A=1 B=2\"");
    expect("mergeEnvironment(\"A=1 B=2\", undefined, \"A=3\")", "\"A=3 B=2\"");
}

static void a_wrong_call_is_an_error(void **state)
{
    (void)state;
    expect("nosuch(1)", "error");
    expect("size()", "error");
    expect("substr(\"a\", \"b\")", "error");
    expect("SIZE(\"a\")", "1");
}

static const char *site_knob(void *context, const char *knob)
{
    (void)context;
    if (text_equal(knob, "CLASSAD_USER_MAP_NAMES"))
        return "Groups";
    return text_equal_nocase(knob, "CLASSAD_USER_MAPDATA_Groups")
               ? "* ana physics,chemistry\n* /^b/ biology\n"
               : NULL;
}

static void user_maps_come_from_the_site(void **state)
{
    (void)state;
    struct error err;
    struct classad_site *site = classad_site_load(site_knob, NULL, &err);
    assert_non_null(site);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    classad_site_install(site);
    AUTO_EXPR struct expr *expr =
        parsed("join(\" \", userMap(\"Groups\", \"ana\", \"chemistry\"), userMap(\"Groups\", \"ben\", \"x\"),"
               " userMap(\"Groups\", \"eve\", \"x\", \"none\"))",
               CLASSAD_NEW);
    struct value value = eval_expr(evaluator, expr, NULL, NULL);
    assert_int_equal(value.type, VALUE_STRING);
    assert_string_equal(value.string, "chemistry biology none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_are_tested_and_converted),     cmocka_unit_test(numbers_round),
        cmocka_unit_test(lists_are_summed_and_searched),      cmocka_unit_test(strings_are_cut_and_joined),
        cmocka_unit_test(lists_can_be_written_in_strings),    cmocka_unit_test(patterns_match_and_rewrite),
        cmocka_unit_test(times_are_split_and_printed),        cmocka_unit_test(expressions_can_be_arguments),
        cmocka_unit_test(arguments_and_environments_convert), cmocka_unit_test(a_wrong_call_is_an_error),
        cmocka_unit_test(user_maps_come_from_the_site),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
