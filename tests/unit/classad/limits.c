/* The limits on depth, size and work, and the cost of an ordinary evaluation. */
#include "support.h"

/* The caller owns the result. */
static char *nested(const char *open, int times, const char *middle, const char *close)
{
    struct buffer text = {0};
    for (int i = 0; i < times; i++)
        buffer_add_text(&text, open);
    buffer_add_text(&text, middle);
    for (int i = 0; i < times; i++)
        buffer_add_text(&text, close);
    return buffer_take(&text);
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    const char *const brackets[][2] = {{"(", ")"}, {"{", "}"},  {"[a=", "]"}, {"f(", ")"},
                                       {"!", ""},  {"x[", "]"}, {"1?", ":1"}};
    for (size_t i = 0; i < COUNT_OF(brackets); i++) {
        AUTO_FREE char *allowed = nested(brackets[i][0], 499, "1", brackets[i][1]);
        AUTO_FREE char *deep = nested(brackets[i][0], 100000, "1", brackets[i][1]);
        expr_unref(parsed(allowed, CLASSAD_NEW));
        refuse(deep, "the limit is 500 levels");
    }
    AUTO_FREE char *xml = nested("<c><a n=\"a\">", 100000, "<un/>", "</a></c>"),
                   *json = nested("{\"a\":", 600, "1", "}");
    struct error err;
    assert_null(last_ad(xml, &err));
    assert_contains(err.text, "the limit is 500 levels");
    assert_null(last_ad(json, &err));
    assert_contains(err.text, "the limit is 500 levels");
}

static void a_long_run_of_operators_is_not_deep(void **state)
{
    (void)state;
    AUTO_FREE char *sum = nested("1 + ", 100000, "1", ""), *choice = nested("0 ? 0 : ", 100000, "7", "");
    expect(sum, "100001");
    expect(choice, "7");
    AUTO_FREE char *huge = nested("1+", 1000000, "1", ""), *name = nested("n", 513, "", "");
    refuse(huge, "1000000 terms");
    refuse(name, "1 to 512 characters");
}

/* "step" defines each of a1, a2 ... from the one before, which is its %1$d. */
static void expect_of_chain(const char *first, const char *step, int length, const char *wanted)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "[a0 = %s", first);
    for (int i = 0; i < length; i++) {
        buffer_printf(&text, "; a%d = ", i + 1);
        buffer_printf(&text, step, i);
    }
    buffer_printf(&text, "].a%d", length);
    expect(text.data, wanted);
}

static void runaway_evaluation_is_an_error(void **state)
{
    (void)state;
    expect_of_chain("0", "a%1$d + 1", 900, "900");
    expect_of_chain("0", "a%1$d + 1", 5000, "error");
    expect_of_chain("1", "a%1$d + a%1$d", 16, "65536");
    expect_of_chain("0", "isError(a%1$d + a%1$d)", 60, "error");
    expect_of_chain("\"x\"", "strcat(a%1$d, a%1$d)", 60, "error");
    expect_of_chain("\"aaaaaaaa\"", "replaceAll(\"a\", a%1$d, \"aaaaaaaaaaaaaaaa\")", 20, "error");
    expect("[s = \"eval(s)\"; a = eval(s)].a", "error");
    expect("regexp(\"^(a|aa)+$\", \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab\")",
           "error");
}

static size_t allocations;

static void count_allocation(const volatile void *block, size_t size)
{
    (void)block;
    (void)size;
    allocations++;
}

static void ignore_release(const volatile void *block)
{
    (void)block;
}

__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                                    void (*)(const volatile void *));

static void a_typical_match_allocates_nothing(void **state)
{
    (void)state;
    if (!__sanitizer_install_malloc_and_free_hooks ||
        !__sanitizer_install_malloc_and_free_hooks(count_allocation, ignore_release))
        skip();
    AUTO_AD struct classad *job =
        ad_of("[Owner = \"ana\"; RequestMemory = ifThenElse(Used =!= undefined, Used, 100);"
              " Requirements = TARGET.Arch == \"X86_64\" && TARGET.Memory >= quantize(RequestMemory, {128})"
              " && regexp(\"^n[0-9]+\", Machine) && member(toLower(Arch), split(\"arm x86_64\"))]");
    AUTO_AD struct classad *slot =
        ad_of("[Arch = \"X86_64\"; Memory = 128; Machine = \"n1\";"
              " Requirements = stringListMember(strcat(Owner, \"@lab\"), \"ben@lab, ana@lab\")]");
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    bool matches = eval_match(evaluator, job, slot);
    size_t after_first = allocations;
    for (int i = 0; i < 1000; i++)
        matches &= eval_match(evaluator, job, slot);
    assert_int_equal(allocations, after_first);
    assert_true(matches && after_first > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(a_long_run_of_operators_is_not_deep),
        cmocka_unit_test(runaway_evaluation_is_an_error),
        cmocka_unit_test(a_typical_match_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
