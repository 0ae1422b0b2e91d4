#include "submit/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *read_unit(const char *text, long double *bytes)
{
    static const char multiples[] = "KMGTP";
    const char *letter = *text ? strchr(multiples, toupper((unsigned char)*text)) : NULL;
    if (letter) {
        *bytes = (long double)(1LL << (10 * (letter - multiples + 1)));
        text += 1 + (toupper((unsigned char)text[1]) == 'I');
    }
    if (toupper((unsigned char)*text) != 'B')
        return text;
    if (!letter)
        *bytes = 1;
    return text + 1;
}

const char *size_read(const char *text, int64_t unit, struct size *size)
{
    /* Digit by digit, since strtold would also read exponents, hexadecimal and "inf". */
    long double digits = 0, scale = 1, bytes = (long double)unit;
    bool has_digit = false, in_fraction = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        has_digit = true;
        digits = 10 * digits + (*text - '0');
        scale *= in_fraction ? 10 : 1;
    }
    text += strspn(text, " \t");
    const char *end = read_unit(text, &bytes);
    long double amount = digits * bytes / (scale * (long double)unit);
    if (!has_digit || !(amount < 0x1p62L))
        return NULL;
    int64_t whole = (int64_t)amount;
    *size = (struct size){whole + ((long double)whole < amount), end != text};
    return end + strspn(end, " \t");
}

const char *size_list_rest(const char *text)
{
    struct size size;
    const char *rest = size_read(text, SIZE_MIB, &size);
    /* "4,000 MB" is one number with a comma in it. */
    return rest && *rest == ',' && (size.has_unit || rest[1] == ' ') ? rest + 1 : NULL;
}
