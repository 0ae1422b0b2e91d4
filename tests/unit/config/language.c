/* The macro language: what a text gives A, and how a bad one is refused. */
#include "unit/unit.h"

#include "config/config.h"
#include "config/statement.h"
#include "config/template.h"

static bool value_of_a(const char *text, struct buffer *value, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_parse("SCHEDD", text, err);
    return config && macros_expand_name(config_macros(config), "A", value, NULL, err);
}

static void expect(const char *text, const char *wanted)
{
    AUTO_BUFFER struct buffer value = {0};
    struct error err;
    if (!value_of_a(text, &value, &err))
        fail_msg("%s", err.text);
    assert_string_equal(buffer_text(&value), wanted);
}

static void refuse(const char *text, const char *said)
{
    AUTO_BUFFER struct buffer value = {0};
    struct error err;
    assert_false(value_of_a(text, &value, &err));
    assert_contains(err.text, said);
}

static void references_expand_late(void **state)
{
    (void)state;
    expect("A = $(b) $(NONE)|$(NONE:$(B):x)\nB = 1\nB = 2", "2 |2:x");
    expect("N = 2\nX2 = two\nA = $(X$(N))", "two");
    expect("B =\nA = $(B:empty)", "empty");
    expect("B = 1\nA = $(DOLLAR)(B) $$(B) $$([$(B)+1]) $B $(ls -l $(B)) $(B",
           "$(B) $$(B) $$([1+1]) $B $(ls -l 1) $(B");
    expect("B = set\nA = $(B:$INT(nonsense))", "set");
    expect("N = A\n$(N) = named", "named");
}

static void a_name_in_its_own_value_means_its_former_value(void **state)
{
    (void)state;
    expect("A = $(A:x)\nA = $(a) y\nA = <$(A)> $$(A)", "<x y> $$(A)");
    expect("A = $(MINUTE)\nMINUTE = $(MINUTE)0", "600");
    expect("MAX_JOBS_PER_OWNER = $(MAX_JOBS_PER_OWNER) / 2\nA = $INT(MAX_JOBS_PER_OWNER)", "50000");
    expect("A = 3 * 4\nA = $INT(A) $(NONE:$(A))", "12 3 * 4");
    expect("A = all\nSCHEDD.A = $(A) ours\nSTARTD.A = theirs", "all ours");
    expect("A += x\nA += y\nA +,= z\nA +&&= w", "x y,z && w");
}

static void functions_convert_and_cut(void **state)
{
    (void)state;
    expect("N = 3 * 7\nA = $INT(N) $INT(N,%05ld) $INT(N,0x%x%%) $INT(($(N)) / 2) $INT(-7.9)",
           "21 00021 0x15% 10 -7");
    expect("A = $REAL(1 / 4.0) $REAL(5) $REAL(2.5,%.2f) $REAL(5,%g)", "0.25 5 2.50 5.0");
    expect("S = toUpper(\"x\")\nA = $STRING(S,<%2s>) $STRING(two words) $EVAL(S) $EVAL(1 < 2)",
           "< X> two words X true");
    expect("A = $EVAL(1 / 2.0) $EVAL({\"a\"})", "5.000000000000000E-01 { \"a\" }");
    expect("S = abcdef\nA = $SUBSTR(S,2) $SUBSTR(S,-2,1) $SUBSTR(S,1,-2) <$SUBSTR(S,9)>", "cdef e bcd <>");
    expect("L = a, b c, d\nA = $CHOICE(1,L) $CHOICE(0, x, y) $RANDOM_CHOICE(r) $RANDOM_INTEGER(4,6,3)",
           "b c x r 4");
    expect("P = \"/a/b/c.tar.gz\"\nA = $Fp(P) $Fdb(P) $Fdd(P) $Fn(P) $Fxb(P) $Fqanx(P) $Fwd(P) "
           "$BASENAME(P,.tar.gz)",
           "/a/b/ b a/b/ c.tar gz 'c.tar.gz' b\\ c");
    assert_int_equal(setenv("KUNTUR_TEST_SITE", "lima", true), 0);
    expect("A = $ENV(KUNTUR_TEST_SITE) $ENV(KUNTUR_TEST_NONE) $ENV(KUNTUR_TEST_NONE:a,b)",
           "lima UNDEFINED a,b");
}

static void bad_calls_name_the_macro_and_its_line(void **state)
{
    (void)state;
    refuse("A = $(B)\nB = $INT(\"x\")", "B (<Text>, line 2): $INT() needs a number");
    refuse("A = $CHOICE(2,a,b)", "has no item 2");
    refuse("A = $INT(1,%s)", "cannot print with the format");
    refuse("A = $INT(1,%n)", "cannot print with the format");
    refuse("A = $INT(1,%99999999d)", "cannot print with the format");
    refuse("A = $INT(1,%d%d)", "only one value");
    refuse("A = $RANDOM_INTEGER(1,2,0)", "a step of 1 or more");
}

static void conditionals_choose_one_part(void **state)
{
    (void)state;
    expect("if no\nA = 1\nelif defined MINUTE\nA = 2\nelif true\nA = 3\nelse\nA = 4\nendif", "2");
    expect("if $(NONE)\n if banana\n  error : no\n endif\nelse if ! 0\nA = 1\nendif", "1");
    expect("if version >= 9.0\nif version < 99.0.1\nif defined use ROLE:Submit\nA = 1\nendif\nendif\nendif",
           "1");
    expect("A = 1\nif false\nB @=end\nendif\n@end\nendif", "1");
    expect("if version = 8.1\nA = 1\nelif version >= v8.1\nA = 2\nendif", "2");
    refuse("A = 1\nif true\nA = 2", "line 2: this 'if' has no 'endif'");
    refuse("if true\nelse\nelse\nendif", "line 3: 'else' cannot follow");
    refuse("endif", "has no 'if'");
    refuse("if 1 > 0\nendif", "is not a condition");
}

static void files_read_the_same_however_they_were_saved(void **state)
{
    (void)state;
    expect("\xef\xbb\xbf"
           "A = one \\ \r\n# two \\\r\n\tthree\r\n",
           "one three");
    expect("A =\xc2\xa0 one", "one");
    refuse("# note\rA = 1\r", "end in CR alone");
    expect("[section]\n# note \\\nA : old style", "old style");
    expect("A @=end\r\n  x\r\n# note\r\n@other\r\n@end", "x\n@other");
    refuse("\xff\xfe"
           "A",
           "UTF-16");
    refuse("A = 1 \\\n 2\nsome words", "line 3: 'some words' is not understood");
    refuse("A @=end\nx", "line 1: the value never ends");
    refuse("B = why\nerror : $(B)", "line 2: why");
}

static void cycles_and_growth_are_refused_by_name(void **state)
{
    (void)state;
    refuse("A = $(B)\nB = $(C)\nC = $(B)", "B -> C -> B");
    const char *const seeds[] = {"", "$INT(0,%0999d)"};
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        AUTO_BUFFER struct buffer text = {0};
        buffer_printf(&text, "A = $(M60)\nM0 = %s\n", seeds[i]);
        for (int level = 0; level < 60; level++)
            buffer_printf(&text, "M%d = $(M%d)$(M%d)\n", level + 1, level, level);
        refuse(text.data,
               i ? "A (<Text>, line 1): it grows" : "A (<Text>, line 1): it makes too many references");
    }
    AUTO_BUFFER struct buffer doubling = {0}, nested = {0};
    buffer_add_text(&nested, "A = ");
    for (int i = 0; i < 300; i++) {
        buffer_add_text(&doubling, "A = $(A:x)$(A)\n");
        buffer_add_text(&nested, "$(");
    }
    refuse(doubling.data, "the value of A is too long");
    refuse(nested.data, "nest too deeply");
}

static void templates_take_arguments(void **state)
{
    (void)state;
    expect("use role : Submit, Execute\nA = $(DAEMON_LIST)", "MASTER SCHEDD STARTD");
    expect("use FEATURE : PartitionableSlot(2, cpus=1, ram=5) PartitionableSlot\nA = $(SLOT_TYPE_2); "
           "$(SLOT_TYPE_1)",
           "cpus=1, ram=5; 100%");
    expect("use FEATURE : StartdCronOneShot(x, /bin/p, f(1, 2))\nA = $(STARTD_CRON_x_MODE) "
           "$(STARTD_CRON_x_ARGS)",
           "OneShot f(1, 2)");
    expect("AUTO_USE_ROLE_Submit = 1 < 2\nA = $(DAEMON_LIST)", "MASTER SCHEDD");
    refuse("use ROLE : Sumbit", "the choices are CentralManager");
    refuse("\nuse POLICY : Want_Hold_If(X)", "line 2, use POLICY:Want_Hold_If: too few arguments");
}

static void every_template_gives_a_valid_configuration(void **state)
{
    (void)state;
    AUTO_STRINGS struct strings categories = {0};
    template_names(NULL, &categories);
    VEC_FOREACH (category, &categories) {
        AUTO_STRINGS struct strings names = {0};
        template_names(*category, &names);
        VEC_FOREACH (name, &names) {
            const char *arguments =
                strstr(*name, "_If") && strlen(strstr(*name, "_If")) == 3                   ? "MINUTE, 1, why"
                : strstr(*name, "Assign")                                                   ? "groups"
                : strstr(*name, "Cron") || strstr(*name, "Monitor") || strstr(*name, "Map") ? "a, b, 3, d, e"
                                                                                            : "";
            AUTO_FREE char *text = xasprintf("use %s : %s(%s)", *category, *name, arguments);
            AUTO_STRINGS struct strings warnings = {0};
            struct error err;
            CLEANUP(config_free) struct config *config = config_parse("STARTD", text, &err);
            if (!config || !config_validate(config, &warnings, &err))
                fail_msg("%s: %s", text, err.text);
        }
    }
}

static void live_variables_make_an_expansion_vary(void **state)
{
    (void)state;
    CLEANUP(macros_free) struct macros *macros = macros_new(NULL);
    struct error err;
    assert_true(
        macros_set(macros, "out", "$INT(Process,%03d).txt", (struct macro_origin){"job.sub", 1}, &err));
    assert_true(macros_set(macros, "fixed", "$INT(1 + 1)", (struct macro_origin){"job.sub", 2}, &err));
    macros_define_live(macros, "Process")->value = "7";
    AUTO_BUFFER struct buffer out = {0};
    bool varies = false;
    assert_true(macros_expand(macros, "$(fixed) ", &out, &varies, &err));
    assert_false(varies || macros_find(macros, "out")->used);
    assert_true(macros_expand_name(macros, "out", &out, &varies, &err));
    assert_true(varies && macros_find(macros, "out")->used);
    assert_string_equal(out.data, "2 007.txt");
    const char *const volatile_texts[] = {"$RANDOM_INTEGER(1,9)", "$RANDOM_CHOICE(a,b)", "$INT(time())"};
    for (size_t i = 0; i < COUNT_OF(volatile_texts); i++) {
        varies = false;
        assert_true(macros_expand(macros, volatile_texts[i], &out, &varies, &err) && varies);
    }
}

static bool note_queue(void *seen, char *statement, struct source *source, struct error *err)
{
    (void)err;
    buffer_printf(seen, "%s|%s", statement, source_next_line(source));
    return true;
}

static void a_dialect_adds_statements(void **state)
{
    (void)state;
    CLEANUP(macros_free) struct macros *macros = macros_new(NULL);
    AUTO_BUFFER struct buffer seen = {0};
    struct statement_reader reader = {.macros = macros,
                                      .plus_sets_attribute = true,
                                      .other = note_queue,
                                      .keyword = "queue",
                                      .context = &seen};
    const char *text =
        "+Kept = 1\n+Gone = 2\n-Gone\nif false\nqueue x in (\nelse\n)\nendif\nQueue y in a=b:c\nitem";
    AUTO_SOURCE struct source source = {0};
    struct error err;
    assert_true(source_from_text(&source, "job.sub", bytes_of_text(text), &err));
    assert_true(statements_read(&reader, &source, &err));
    assert_string_equal(buffer_text(&seen), "Queue y in a=b:c|item");
    assert_string_equal(macros_raw(macros, "MY.Kept"), "1");
    assert_string_equal(macros_raw(macros, "MY.Gone"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(references_expand_late),
        cmocka_unit_test(a_name_in_its_own_value_means_its_former_value),
        cmocka_unit_test(functions_convert_and_cut),
        cmocka_unit_test(bad_calls_name_the_macro_and_its_line),
        cmocka_unit_test(conditionals_choose_one_part),
        cmocka_unit_test(files_read_the_same_however_they_were_saved),
        cmocka_unit_test(cycles_and_growth_are_refused_by_name),
        cmocka_unit_test(templates_take_arguments),
        cmocka_unit_test(every_template_gives_a_valid_configuration),
        cmocka_unit_test(live_variables_make_an_expansion_vary),
        cmocka_unit_test(a_dialect_adds_statements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
