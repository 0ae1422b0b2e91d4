/* classad_eval: evaluates expressions in an ad that earlier arguments build. */
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "classad/reader.h"
#include "classad/references.h"
#include "cli/command.h"

enum {
    LARGEST_FILE = 256 << 20
};

static const char usage[] =
    "Usage: %s [OPTION | ASSIGNMENT | EXPRESSION]...\n"
    "Evaluates each expression in an ad, which assignments such as 'a = 1; b = a + 1' add to.\n"
    "  -file FILE, -my-file FILE   start from the first ad in FILE (long, new, JSON or XML)\n"
    "  -target-file FILE           the ad that TARGET stands for\n"
    "  -quiet                      from here on, do not print the ad when it has changed\n"
    "  -debug                      from here on, show on standard error the attributes that each reads\n";

struct session {
    struct evaluator *evaluator;
    struct classad *my, *target;
    bool is_quiet, is_debugging, has_shown_ad;
};

static void print_value(const struct session *session, const struct expr *expr)
{
    AUTO_BUFFER struct buffer out = {0};
    value_print(eval_expr(session->evaluator, expr, session->my, session->target), CLASSAD_NEW, &out);
    (void)puts(buffer_text(&out));
}

static bool keep_first(struct classad *ad, void *kept)
{
    *(struct classad **)kept = classad_ref(ad);
    return false;
}

static struct classad *first_ad(struct bytes text, enum classad_format format, const char *name,
                                struct error *err)
{
    struct classad *ad = NULL;
    if (!classad_read_all(text, format, name, keep_first, &ad, err))
        return NULL;
    return ad ? ad : classad_new(NULL);
}

/* An ad in the new syntax, with or without its brackets. Anything after the closing bracket is no ad. */
static struct classad *ad_of_assignments(const char *text)
{
    struct error ignored;
    AUTO_FREE char *bracketed = xasprintf("[%s\n]", text);
    bool has_brackets = text[strspn(text, WHITE_SPACE)] == '[';
    AUTO_EXPR struct expr *expr = expr_parse(has_brackets ? text : bracketed, CLASSAD_NEW, &ignored);
    return expr && expr_as_classad(expr) ? classad_flat_copy(expr_as_classad(expr)) : NULL;
}

static bool load(struct classad **place, const char *path, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read(path, LARGEST_FILE, &text, err))
        return false;
    struct classad *ad = ad_of_assignments(buffer_text(&text));
    if (!ad)
        ad = first_ad(buffer_bytes(&text), classad_guess_format(buffer_bytes(&text)), path, err);
    if (!ad)
        return false;
    classad_unref(*place);
    *place = ad;
    return true;
}

static void show_inputs(const char *prefix, const struct attr_set *names, const struct classad *ad)
{
    VEC_FOREACH (name, names) {
        AUTO_BUFFER struct buffer definition = {0};
        bool is_defined = classad_print_attr(ad, *name, CLASSAD_NEW, &definition);
        (void)fprintf(stderr, "  %s.%s %s%s\n", prefix, attr_name(*name),
                      is_defined ? "= " : "is not defined", buffer_text(&definition));
    }
}

static bool assign_or_evaluate(struct session *session, const char *text, struct error *err)
{
    AUTO_AD struct classad *changes = ad_of_assignments(text);
    if (changes) {
        classad_update(session->my, changes);
        session->has_shown_ad = false;
        return true;
    }
    if (!session->has_shown_ad && !session->is_quiet) {
        AUTO_BUFFER struct buffer out = {0};
        classad_print_new(session->my, &out);
        (void)puts(buffer_text(&out));
    }
    session->has_shown_ad = true;
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_NEW, err);
    if (!expr)
        return false;
    if (session->is_debugging) {
        AUTO_REFERENCES struct references read = {0};
        references_of_expr(&read, expr, session->my);
        show_inputs("MY", &read.my, session->my);
        show_inputs("TARGET", &read.target, session->target);
    }
    print_value(session, expr);
    return true;
}

/* Options must be spelled out, because "-q" and "-t" are expressions. */
static bool run_arguments(struct session *session, int argc, char **argv, struct error *err)
{
    for (int i = 1; i < argc; i++) {
        const char *argument = argv[i];
        bool is_target = text_equal(argument, "-target-file");
        if (text_equal(argument, "-quiet")) {
            session->is_quiet = true;
        } else if (text_equal(argument, "-debug")) {
            session->is_debugging = true;
        } else if (text_equal(argument, "-help") || text_equal(argument, "--help")) {
            (void)printf(usage, argv[0]);
            return true;
        } else if (is_target || text_equal(argument, "-file") || text_equal(argument, "-my-file")) {
            if (++i == argc)
                return error_set(err, ERROR_INVALID, "%s needs the name of a file", argument);
            if (!load(is_target ? &session->target : &session->my, argv[i], err))
                return false;
        } else if (!assign_or_evaluate(session, argument, err)) {
            return error_prefix(err, "argument %d", i);
        }
    }
    return true;
}

static int run(int argc, char **argv)
{
    struct error err;
    struct session session = {.evaluator = evaluator_new(), .my = classad_new(NULL)};
    bool ok = run_arguments(&session, argc, argv, &err);
    evaluator_free(session.evaluator);
    classad_unref(session.my);
    classad_unref(session.target);
    return ok ? 0 : command_fail(&err);
}

const struct command command_eval = {
    .name = "eval",
    .htcondor_name = "classad_eval",
    .summary = "Evaluate ClassAd expressions",
    .run = run,
};
