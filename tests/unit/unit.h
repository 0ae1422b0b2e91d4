/* unit.h: cmocka, with the headers that it expects to come first, and one more assertion. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_contains(text, part)                     \
    do {                                                \
        const char *whole_ = (text), *part_ = (part);   \
        if (!strstr(whole_, part_))                     \
            fail_msg("'%s' lacks '%s'", whole_, part_); \
    } while (0)
