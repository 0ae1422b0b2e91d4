#include "classad/decimal.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

enum {
    MOST_DIGITS = 17,
    HALF = 8,
    /* From this power of ten up, %G uses no exponent, and scaling a real to its digits fits in 128 bits. */
    LOWEST_EXPONENT = -4,
};

/* All are exact as reals, and fit in 64 bits. */
static const double tens[MOST_DIGITS + 1] = {1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,
                                             1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17};

static uint64_t ten_to(int power)
{
    return (uint64_t)(int64_t)tens[power];
}

/* mantissa × 10^power ÷ 2^shift, rounded to the nearest, and a tie to the even one. */
static uint64_t scaled(uint64_t mantissa, int power, int shift)
{
    __uint128_t product = (__uint128_t)mantissa * ten_to(power / 2) * ten_to(power - power / 2);
    __uint128_t below_half = ((__uint128_t)1 << (shift - 1)) - 1;
    return (uint64_t)((product + below_half + (product >> shift & 1)) >> shift);
}

struct digits {
    char text[MOST_DIGITS];
    int exponent; /* the power of ten of the first */
};

static bool is_everyday(double real)
{
    return fabs(real) >= 1e-4 && fabs(real) < 1e14;
}

static struct digits digits_of(double real, int count)
{
    int twos = 0;
    uint64_t mantissa = (uint64_t)(frexp(fabs(real), &twos) * 0x1p53), number = 0;
    /* This estimate is right, or too low. */
    struct digits digits = {.exponent = MAX((int)floor((twos - 1) * (M_LN2 / M_LN10)), LOWEST_EXPONENT)};
    while ((number = scaled(mantissa, count - 1 - digits.exponent, DBL_MANT_DIG - twos)) >= ten_to(count))
        digits.exponent++;
    /* Two halves, which the processor works on side by side. */
    uint32_t high = (uint32_t)(number / ten_to(HALF)), low = (uint32_t)(number % ten_to(HALF));
    for (int i = count - 1; i >= count - HALF; i--, high /= 10, low /= 10) {
        digits.text[i] = (char)('0' + low % 10);
        digits.text[i - HALF] = (char)('0' + high % 10);
    }
    if (count > 2 * HALF)
        digits.text[0] = (char)('0' + high);
    return digits;
}

void decimal_print_general(double real, int count, struct buffer *out)
{
    if (real < 0 || (real == 0 && signbit(real)))
        buffer_add_char(out, '-');
    if (real == 0) {
        buffer_add_char(out, '0');
        return;
    }
    if (!is_everyday(real)) {
        buffer_printf(out, "%.*G", count, fabs(real));
        return;
    }
    struct digits digits = digits_of(real, count);
    size_t whole = (size_t)MAX(digits.exponent + 1, 0), used = (size_t)count;
    while (used > whole && digits.text[used - 1] == '0')
        used--;
    buffer_add(out, digits.text, whole);
    if (!whole)
        buffer_add(out, "0.000", (size_t)(1 - digits.exponent));
    else if (used > whole)
        buffer_add_char(out, '.');
    buffer_add(out, digits.text + whole, used - whole);
}

void decimal_print_scientific(double real, struct buffer *out)
{
    if (!is_everyday(real)) {
        buffer_printf(out, "%.15E", real);
        return;
    }
    struct digits digits = digits_of(real, 2 * HALF);
    int power = abs(digits.exponent);
    const char head[] = {digits.text[0], '.'};
    const char tail[] = {'E', digits.exponent < 0 ? '-' : '+', (char)('0' + power / 10),
                         (char)('0' + power % 10)};
    if (real < 0)
        buffer_add_char(out, '-');
    buffer_add(out, head, sizeof head);
    buffer_add(out, digits.text + 1, 2 * HALF - 1);
    buffer_add(out, tail, sizeof tail);
}

/* Up to DBL_DIG digits, both the digits and their power of ten are exact as reals, so one division rounds
 * rightly. */
double decimal_read(const char *text, const char *end)
{
    const char *first = text + (*text == '-');
    if (end - first > DBL_DIG + 1)
        return strtod(text, NULL);
    int64_t number = 0;
    size_t decimals = 0;
    for (const char *c = first; c < end; c++) {
        if (*c == '.')
            decimals = (size_t)(end - c - 1);
        else if (*c == 'e' || *c == 'E')
            return strtod(text, NULL);
        else
            number = 10 * number + (*c - '0');
    }
    double size = (double)number / tens[decimals];
    return first == text ? size : -size;
}
