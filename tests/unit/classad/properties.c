/* What holds of all ads, tried on random ones from a fixed seed. */
#include "support.h"

#include <math.h>

#include "classad/codec.h"
#include "classad/decimal.h"
#include "classad/references.h"

enum {
    ROUNDS = 1500,
    DEPTH = 4,
};

static const char *const names[] = {"a", "b", "Cc", "d_1"};

static size_t below(void **seed, size_t bound)
{
    return (size_t)nrand48(*seed) % bound;
}

#define PICK(seed, choices) (choices)[below(seed, COUNT_OF(choices))]

/* In a form, @ stands for an expression, # for an operator and $ for a name. */
static void add_random_expr(void **seed, int depth, struct buffer *out)
{
    static const char *const leaves[] = {"0",
                                         "7",
                                         "-3",
                                         "2.5",
                                         "1e20",
                                         "true",
                                         "false",
                                         "undefined",
                                         "error",
                                         "$",
                                         "$",
                                         "MY.$",
                                         "TARGET.$",
                                         "\"\"",
                                         "\"a <&> \\\"b\\\" '\"",
                                         "\"\xc3\xa9\\\\x\"",
                                         "\"/Expr(1)/\"",
                                         "relTime(\"1:30\")"};
    static const char *const forms[] = {"@ # @",
                                        "@ # @",
                                        "@ # @ # @",
                                        "(@)",
                                        "-(@)",
                                        "!@",
                                        "~@",
                                        "@ ? @ : @",
                                        "($ ?: (@))",
                                        "{}",
                                        "{@, @}",
                                        "{@}[0]",
                                        "[$ = @; 'x y' = @]",
                                        "[$ = @].$",
                                        "strcat(@, @)",
                                        "ifThenElse(@, @, @)",
                                        "isError(@)"};
    static const char *const operators[] = {"+",   "-",    "*",  "/",  "%", "<", ">=", "==", "!=",
                                            "=?=", "isnt", "&&", "||", "&", "|", "^",  "<<", ">>>"};
    for (const char *at = depth && below(seed, 4) ? PICK(seed, forms) : PICK(seed, leaves); *at; at++) {
        if (*at == '@')
            add_random_expr(seed, depth - 1, out);
        else if (*at == '#' || *at == '$')
            buffer_add_text(out, *at == '#' ? PICK(seed, operators) : PICK(seed, names));
        else
            buffer_add_char(out, *at);
    }
}

static struct expr *random_expr(void **seed)
{
    AUTO_BUFFER struct buffer text = {0};
    add_random_expr(seed, (int)below(seed, DEPTH), &text);
    return parsed(text.data, CLASSAD_NEW);
}

static struct classad *random_ad(void **seed)
{
    struct classad *ad = classad_new(NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_EXPR struct expr *expr = random_expr(seed);
        classad_set_expr(ad, attr_of(PICK(seed, names)), expr);
    }
    return ad;
}

static void expect_alike(const struct classad *got, const struct classad *wanted)
{
    AUTO_BUFFER struct buffer text = {0};
    classad_print_new(wanted, &text);
    expect_ad(got, text.data);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_EXPR struct expr *name = parsed(names[i], CLASSAD_NEW);
        AUTO_FREE char *value = value_text(name, wanted, wanted);
        expect_in(got, got, names[i], value);
    }
}

static void printed_ads_read_back_in_every_format(void **seed)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_AD struct classad *ad = random_ad(seed);
        struct classad_listing listing = {.format = (enum classad_format)(round % (CLASSAD_FORMAT_XML + 1))};
        AUTO_BUFFER struct buffer text = {0};
        classad_listing_add(&listing, ad, NULL, &text);
        classad_listing_end(&listing, &text);
        struct error err;
        AUTO_AD struct classad *read = last_ad(text.data, &err);
        if (!read)
            fail_msg("%s\n%s", err.text, text.data);
        expect_alike(read, ad);
    }
}

static void an_encoded_difference_restores_the_ad(void **seed)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_AD struct classad *ad = random_ad(seed), *base = random_ad(seed);
        AUTO_AD struct classad *difference = classad_difference(ad, base);
        AUTO_BUFFER struct buffer encoded = {0};
        classad_encode(difference, &encoded);
        classad_encode_visible(difference, NULL, &encoded);
        struct error err;
        struct unpacker in = unpacker_of(buffer_bytes(&encoded));
        AUTO_AD struct classad *child = classad_decode(&in, base, &err),
                               *flat = classad_decode(&in, NULL, &err);
        assert_true(child && flat && !unpacker_has_more(&in));
        expect_alike(child, ad);
        expect_alike(flat, ad);
        AUTO_AD struct classad *updated = classad_flat_copy(base);
        classad_update(updated, child);
        expect_alike(updated, ad);
    }
}

static struct classad *cut_down(const struct classad *ad, const struct attr_set *kept)
{
    struct classad *part = classad_new(NULL);
    VEC_FOREACH (attr, kept)
        (void)classad_copy_attr(part, *attr, ad, *attr);
    return part;
}

/* The matchmaker treats jobs that agree on these attributes as one class. */
static void only_referenced_attributes_affect_a_value(void **seed)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_AD struct classad *my = random_ad(seed), *target = classad_new(NULL);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            classad_set_int(target, attr_of(names[i]), (int64_t)below(seed, 3));
        AUTO_EXPR struct expr *expr = random_expr(seed);
        AUTO_REFERENCES struct references found = {0};
        references_of_expr(&found, expr, my);
        AUTO_AD struct classad *my_part = cut_down(my, &found.my),
                               *target_part = cut_down(target, &found.target);
        AUTO_FREE char *whole = value_text(expr, my, target), *part = value_text(expr, my_part, target_part);
        assert_string_equal(part, whole);
    }
}

/* Round ones, those beside a power of ten, halves that tie, and any bits at all. */
static double random_real(void **seed)
{
    double power = pow(10, (double)below(seed, 26) - 8), sign = below(seed, 2) ? 1 : -1;
    const double kinds[] = {
        (double)below(seed, 100000) / power, nextafter(power, (double)below(seed, 2) * 1e30), power,
        ldexp((double)below(seed, 1 << 30), -(int)below(seed, 40)), erand48(*seed) / 3 * power};
    return sign * PICK(seed, kinds);
}

static void reals_are_printed_and_read_as_libc_does(void **seed)
{
    for (int round = 0; round < 40 * ROUNDS; round++) {
        double real = random_real(seed);
        AUTO_BUFFER struct buffer got = {0}, wanted = {0};
        decimal_print_general(real, 16, &got);
        decimal_print_general(real, 17, &got);
        decimal_print_scientific(real, &got);
        buffer_printf(&wanted, "%.16G%.17G%.15E", real, real, real);
        assert_string_equal(got.data, wanted.data);

        AUTO_FREE char *text = xasprintf(round % 8 ? "%.*f" : "%.*e", 1 + (int)below(seed, 18), real);
        double read = decimal_read(text, strchr(text, '\0')), exact = strtod(text, NULL);
        assert_memory_equal(&read, &exact, sizeof read);
    }
}

/* The process meets ever more names, until they are too many to be kept in order. */
static void ads_are_listed_in_order_whatever_was_listed_before(void **seed)
{
    for (size_t round = 1; round <= ROUNDS / 5; round++) {
        AUTO_AD struct classad *ad = classad_new(NULL);
        for (size_t i = 0; i < 60; i++) {
            AUTO_FREE char *name = xasprintf("%c%zu", "aAbB_"[below(seed, 5)], below(seed, 15 * round));
            classad_set_int(ad, attr_of(name), 1);
        }
        AUTO_BUFFER struct buffer out = {0};
        classad_print_long(ad, NULL, &out);
        size_t count = 0;
        char *rest = out.data;
        for (const char *line = NULL, *last = ""; *(line = strsep(&rest, "\n")); last = line, count++)
            assert_true(strcasecmp(last, line) < 0);
        assert_int_equal(count, classad_own_count(ad));
    }
}

static int set_seed(void **seed)
{
    static unsigned short storage[3];
    storage[0] = storage[1] = storage[2] = 2027;
    *seed = storage;
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(printed_ads_read_back_in_every_format, set_seed),
        cmocka_unit_test_setup(an_encoded_difference_restores_the_ad, set_seed),
        cmocka_unit_test_setup(only_referenced_attributes_affect_a_value, set_seed),
        cmocka_unit_test_setup(reals_are_printed_and_read_as_libc_does, set_seed),
        cmocka_unit_test_setup(ads_are_listed_in_order_whatever_was_listed_before, set_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
