#include "unit/unit.h"

#include "classad/reader.h"
#include "transform/transform.h"

static bool keep(struct classad *ad, void *kept)
{
    *(struct classad **)kept = classad_ref(ad);
    return false;
}

/* The ad's lines, between semicolons, or else the error. */
static void apply(const char *rules, const char *before, struct transform_trace *trace, struct buffer *after)
{
    struct error err;
    AUTO_AD struct classad *ad = NULL;
    assert_true(classad_read_all(bytes_of_text(before), CLASSAD_FORMAT_NEW, "ad", keep, &ad, &err));
    CLEANUP(macros_free) struct macros *site = macros_new(NULL);
    assert_true(macros_set(site, "SECRET", "42", (struct macro_origin){"site", 1}, &err));
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    CLEANUP(transform_free) struct transform *transform = transform_new("T", rules, &err);
    if (!transform || !transform_apply(transform, site, evaluator, ad, trace, &err)) {
        buffer_add_text(after, err.text);
        return;
    }
    classad_print_long(ad, NULL, after);
    for (char *end = NULL; (end = strchr(buffer_text(after), '\n'));)
        *end = ';';
}

static void statements_change_the_ad(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"SET B A + 1\nEVALSET C B == 2 ? \"x\" : \"y\"", "[A = 1]", "A = 1;B = A + 1;C = \"x\";"},
        {"default A 5\nDEFAULT B 6\nDEFAULT C = 7", "[A = 1; B = undefined]", "A = 1;B = 6;C = 7;"},
        {"COPY A B\nRENAME C D\nDELETE E\nRENAME Gone F", "[A = 1; C = 2; E = 3]", "A = 1;B = 1;D = 2;"},
        {"COPY /^Request(.+)/ Asked\\1\nDELETE /cpus$/", "[RequestCpus = 1; RequestDisk = 2]",
         "AskedDisk = 2;RequestDisk = 2;"},
        {"SET A 2\nREQUIREMENTS A == 1", "[A = 1]", "A = 2;"},
        {"SET A 2\nREQUIREMENTS Missing", "[A = 1]", "A = 1;"},
        {"UNIVERSE local\nSET A 2", "[JobUniverse = 5]", "JobUniverse = 5;"},
        {"x = 1\nSET A $(x)\nx = 2\nSET B $(x) + $(SECRET)", "[]", "A = 1;B = 2 + 42;"},
        {"if defined MY.A\nSET B 1\nelse\nSET B 2\nendif\nif defined MY.Z\nSET C 1\nendif", "[A = 0]",
         "A = 0;B = 1;"},
        {"EVALMACRO big A > 3\nif $(big)\nSET C $INT(MY.B)\nendif", "[A = 4; B = A * 2]",
         "A = 4;B = A * 2;C = 8;"},
        {"SET B \"$(MY.A)\"\nEVALMACRO m A\nSET C \"$(m)\"", "[A = \"$(SECRET)\"]",
         "A = \"$(SECRET)\";B = \"$(SECRET)\";C = \"$(SECRET)\";"},
        {"[ Requirements = TARGET.A == 1; copy_A = \"Old\"; set_A = Old + 1; eval_set_B = A; delete_C = true "
         "]",
         "[A = 1; C = 0]", "A = Old + 1;B = 2;Old = 1;"},
        {"SET A 1\nSETT A 2", "[]", "T, line 2: 'SETT' is not a transform's command"},
        {"DELETE /^Secret(/", "[Secret = 1]", "T, line 1: DELETE /^Secret(/: the pattern is not a regular"},
        {"SET 1x 2", "[]", "T, line 1: SET 1x: '1x' cannot be the name of an attribute"},
        {"include : /etc/passwd", "[]", "T, line 1: 'include : /etc/passwd' cannot be used here"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer after = {0};
        struct transform_trace trace = {0};
        apply(rows[i][0], rows[i][1], &trace, &after);
        transform_trace_release(&trace);
        if (strchr(rows[i][2], ';') ? !text_equal(buffer_text(&after), rows[i][2])
                                    : !text_after(buffer_text(&after), rows[i][2]))
            fail_msg("'%s' gave '%s'", rows[i][0], buffer_text(&after));
    }
}

static void the_trace_covers_all_that_could_change_the_result(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer after = {0};
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct transform_trace trace = {0};
    apply("REQUIREMENTS A\nSET B $(MY.C)\nDELETE /^Temp/", "[A = D; D = true; C = 1; Other = 1]", &trace,
          &after);
    static const char *const covered[] = {"A", "B", "C", "D", "tempFile"};
    for (size_t i = 0; i < COUNT_OF(covered); i++)
        assert_true(transform_trace_covers(&trace, evaluator, attr_of(covered[i])));
    assert_false(transform_trace_covers(&trace, evaluator, ATTR("Other")));
    apply("EVALSET A random(5)", "[]", &trace, &after);
    assert_true(transform_trace_covers(&trace, evaluator, ATTR("Other")));
    transform_trace_release(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_change_the_ad),
        cmocka_unit_test(the_trace_covers_all_that_could_change_the_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
