/* support.h: ads and values from and to text, for the tests of this folder. */
#pragma once

#include "unit/unit.h"

#include "base/text.h"
#include "classad/reader.h"

static inline struct expr *parsed(const char *text, enum classad_syntax syntax)
{
    struct error err;
    struct expr *expr = expr_parse(text, syntax, &err);
    if (!expr)
        fail_msg("%.300s: %s", text, err.text);
    return expr;
}

static inline struct classad *ad_of(const char *text)
{
    AUTO_EXPR struct expr *expr = parsed(text, CLASSAD_NEW);
    return classad_flat_copy(expr_as_classad(expr));
}

/* The caller owns the result. */
static inline char *value_text(const struct expr *expr, const struct classad *my,
                               const struct classad *target)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct buffer out = {0};
    value_print(eval_expr(evaluator, expr, my, target), CLASSAD_NEW, &out);
    return buffer_take(&out);
}

static inline void expect_in(const struct classad *my, const struct classad *target, const char *text,
                             const char *wanted)
{
    AUTO_EXPR struct expr *expr = parsed(text, CLASSAD_NEW);
    AUTO_FREE char *got = value_text(expr, my, target);
    if (!text_equal(got, wanted))
        fail_msg("%.300s gave %.300s, not %s", text, got, wanted);
}

static inline void expect(const char *text, const char *wanted)
{
    expect_in(NULL, NULL, text, wanted);
}

static inline void expect_ad(const struct classad *ad, const char *wanted)
{
    AUTO_BUFFER struct buffer out = {0};
    classad_print_new(ad, &out);
    assert_string_equal(out.data, wanted);
}

static inline void refuse(const char *text, const char *said)
{
    struct error err;
    assert_null(expr_parse(text, CLASSAD_NEW, &err));
    assert_contains(err.text, said);
}

static inline bool keep_last(struct classad *ad, void *kept)
{
    classad_unref(*(struct classad **)kept);
    *(struct classad **)kept = classad_ref(ad);
    return true;
}

/* The last ad of a text in any format, or NULL. */
static inline struct classad *last_ad(const char *text, struct error *err)
{
    AUTO_AD struct classad *ad = NULL;
    struct bytes bytes = {text, strlen(text)};
    return classad_read_all(bytes, classad_guess_format(bytes), "ads", keep_last, &ad, err) ? TAKE(ad) : NULL;
}
