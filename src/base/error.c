#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy first, because the arguments and the cause may point into err->text. */
static void compose(struct error *err, const char *cause, const char *format, va_list args)
{
    char text[sizeof err->text];
    int used = vsnprintf(text, sizeof text, format, args);
    if (*cause && used >= 0 && (size_t)used < sizeof text)
        (void)snprintf(text + used, sizeof text - (size_t)used, ": %s", cause);
    memcpy(err->text, text, strlen(text) + 1);
}

void error_fill(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, "", format, args);
    va_end(args);
    err->kind = kind;
    err->os_errno = 0;
}

void error_fill_from_errno(struct error *err, const char *format, ...)
{
    err->kind = ERROR_SYSTEM;
    err->os_errno = errno;
    char cause[128];
    va_list args;
    va_start(args, format);
    compose(err, strerror_r(err->os_errno, cause, sizeof cause), format, args);
    va_end(args);
}

void error_fill_prefix(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, err->text, format, args);
    va_end(args);
}
