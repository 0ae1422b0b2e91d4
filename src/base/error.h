/* error.h: a failure, as the caller branches on it and as the user reads it. */
#pragma once

#include <stdbool.h>

/* The values travel in messages: append only. */
enum error_kind {
    ERROR_SYSTEM,      /* a system call or library failed */
    ERROR_INVALID,     /* bad input */
    ERROR_NOT_FOUND,   /* the thing named does not exist */
    ERROR_DENIED,      /* not authenticated or not allowed */
    ERROR_LIMIT,       /* past a stated limit */
    ERROR_UNSUPPORTED, /* valid for HTCondor, but not implemented here */
    ERROR_UNAVAILABLE, /* a peer is down or busy: trying again may work */
};

struct error {
    enum error_kind kind;
    int os_errno;    /* 0 unless a system call failed */
    char text[2048]; /* no final newline */
};

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

void error_fill(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);
void error_fill_from_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_fill_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_result(void)
{
    return false;
}

/* All three yield false, visibly to the compiler and the analyser, so "return error_set(...)" works. */
#define error_set(...) (error_fill(__VA_ARGS__), error_result())
/* Appends ": " and the text of errno. The kind is ERROR_SYSTEM. */
#define error_from_errno(...) (error_fill_from_errno(__VA_ARGS__), error_result())
/* Puts the place, and ": ", before an error that is already set. */
#define error_prefix(...) (error_fill_prefix(__VA_ARGS__), error_result())
