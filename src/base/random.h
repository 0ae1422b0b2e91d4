/* random.h: numbers that nobody can guess. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

/* Once the kernel has booted, a request this small cannot fail. */
static inline uint64_t random_u64(void)
{
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        abort();
    return number;
}
