#include "cli/view/cell_format.h"

#include <ctype.h>
#include <stdio.h>

#include "classad/print.h"
#include "cli/plain_text.h"

static const struct {
    const char *letters;
    enum conversion conversion;
} conversions[] = {
    {"v", CONVERSION_VALUE},       {"V", CONVERSION_QUOTED},       {"rR", CONVERSION_RAW},
    {"s", CONVERSION_STRING},      {"diouxX", CONVERSION_INTEGER}, {"c", CONVERSION_CHARACTER},
    {"aAeEfFgG", CONVERSION_REAL}, {"T", CONVERSION_DURATION},     {"Y", CONVERSION_DATE},
};

/* Reads at most "most" digits of the base. */
static const char *read_code(const char *at, const char *end, int base, size_t most, char *code)
{
    char digits[4] = {0}, *rest;
    memcpy(digits, at, MIN(most, (size_t)(end - at)));
    *code = (char)strtol(digits, &rest, base);
    return at + (rest - digits);
}

void escapes_collapse(struct bytes text, struct buffer *out)
{
    static const char names[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        char c = *at++;
        const char *name = c == '\\' && at < end ? strchr(names, *at) : NULL;
        if (name) {
            c = meanings[name - names];
            at++;
        } else if (c == '\\' && at < end && *at >= '0' && *at <= '7') {
            at = read_code(at, end, 8, 3, &c);
        } else if (c == '\\' && end - at > 1 && *at == 'x' && isxdigit((unsigned char)at[1])) {
            at = read_code(at + 1, end, 16, 2, &c);
        }
        if (c)
            buffer_add_char(out, c);
    }
}

/* Stops growing once it is past the limit. */
static int read_width(const char **at)
{
    int width = 0;
    for (; isdigit((unsigned char)**at); ++*at)
        width = MIN(width * 10 + (**at - '0'), CELL_MAX_WIDTH + 1);
    return width;
}

static void write_c_spec(struct cell_format *format, struct bytes flags, char letter)
{
    AUTO_BUFFER struct buffer spec = {0};
    buffer_add_char(&spec, '%');
    for (const char *flag = "-+ #0"; *flag; flag++)
        if (memchr(flags.data, *flag, flags.size))
            buffer_add_char(&spec, *flag);
    if (format->width)
        buffer_add_int(&spec, format->width);
    if (format->precision >= 0)
        buffer_printf(&spec, ".%d", format->precision);
    if (spec.size > 1 || letter != 'd')
        (void)snprintf(format->c_spec, sizeof format->c_spec, "%s%s%c", spec.data,
                       format->conversion == CONVERSION_INTEGER ? "ll" : "", letter);
}

/* "at" follows a percent sign. Returns the end of the conversion. */
static const char *parse_conversion(struct cell_format *format, const char *at, struct error *err)
{
    struct bytes flags = {at, strspn(at, "-+ #0'")};
    at += flags.size;
    format->left = memchr(flags.data, '-', flags.size) != NULL;
    format->width = read_width(&at);
    if (*at == '.') {
        at++;
        format->precision = read_width(&at);
    }
    if (MAX(format->width, format->precision) > CELL_MAX_WIDTH) {
        error_set(err, ERROR_LIMIT, "a width or precision may be at most %d", CELL_MAX_WIDTH);
        return NULL;
    }
    at += strspn(at, "hlLqjzt");
    for (size_t i = 0; *at && i < COUNT_OF(conversions); i++) {
        if (strchr(conversions[i].letters, *at)) {
            format->conversion = conversions[i].conversion;
            write_c_spec(format, flags, *at);
            return at + 1;
        }
    }
    error_set(err, ERROR_INVALID,
              "a %% must start a conversion such as %%s, %%d, %%f or %%v; %%%% prints one");
    return NULL;
}

bool cell_format_parse(struct cell_format *format, const char *text, struct error *err)
{
    AUTO_BUFFER struct buffer plain = {0};
    escapes_collapse(bytes_of_text(text), &plain);
    format->precision = -1;
    for (const char *at = buffer_text(&plain); *at;) {
        if (at[0] != '%' || at[1] == '%') {
            buffer_add_char(format->conversion ? &format->after : &format->before, *at);
            at += *at == '%' ? 2 : 1;
        } else if (format->conversion) {
            return error_set(
                err, ERROR_INVALID,
                "format '%.100s' has more than one conversion: give each value a format of its own", text);
        } else if (!(at = parse_conversion(format, at + 1, err))) {
            return error_prefix(err, "format '%.100s'", text);
        }
    }
    return true;
}

void cell_format_release(struct cell_format *format)
{
    buffer_release(&format->before);
    buffer_release(&format->after);
}

/* Applies the precision and the width to the text from "start" on. */
static void fit_text(const struct cell_format *format, size_t start, struct buffer *out)
{
    size_t size = out->size - start;
    if (format->precision >= 0 && !cell_format_is_numeric(format)) {
        size = text_cut_size((struct bytes){buffer_text(out) + start, size}, (size_t)format->precision);
        buffer_truncate(out, start + size);
    }
    if (size >= (size_t)format->width)
        return;
    size_t padding = (size_t)format->width - size;
    blanks_print(padding, out);
    if (!format->left) {
        memmove(out->data + start + padding, out->data + start, size);
        memset(out->data + start, ' ', padding);
    }
}

static void convert_number(const struct cell_format *format, struct value value, struct buffer *out)
{
    long long whole = value_to_int(value, 0);
    if (format->conversion == CONVERSION_DURATION)
        duration_print(whole, out);
    else if (format->conversion == CONVERSION_DATE)
        date_print(whole, out);
    else if (format->conversion == CONVERSION_CHARACTER)
        buffer_add_char(out, (char)whole);
    else if (format->conversion == CONVERSION_REAL)
        buffer_printf(out, format->c_spec, value_to_real(value, 0));
    else if (*format->c_spec)
        buffer_printf(out, format->c_spec, whole);
    else
        buffer_add_int(out, whole);
}

bool cell_format_convert(const struct cell_format *format, struct value value, struct buffer *out)
{
    size_t start = out->size;
    if (format->conversion == CONVERSION_NONE)
        return true;
    if (cell_format_is_numeric(format)) {
        if (value.type != VALUE_INT && value.type != VALUE_REAL && value.type != VALUE_BOOL)
            return false;
        convert_number(format, value, out);
    } else if (value.type == VALUE_STRING && format->conversion != CONVERSION_QUOTED) {
        buffer_add_text(out, value.string);
    } else if (format->conversion == CONVERSION_STRING) {
        return false;
    } else {
        value_print(value, CLASSAD_OLD, out);
    }
    fit_text(format, start, out);
    return true;
}
