/* load.h: the machine's load average, and how much of it is due to jobs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct execute;

/* Cores in use, averaged as the kernel averages its load, so that the one can be taken from the other. */
struct job_load {
    int64_t new_cpu_us; /* since it was last averaged */
    double cores;
};

/* Returns whether any ad has changed. */
bool load_publish(struct execute *execute, double total);
