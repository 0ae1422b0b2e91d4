/* monitor.h: keeps the slots' ads in step with the machine's free space and load. */
#pragma once

#include "execute/execute.h"

struct sample {
    int64_t size_kb, free_kb; /* under EXECUTE */
    double load;
};

/* May block. */
bool sample_take(const char *execute_dir, struct sample *sample, struct error *err);
/* What the slots may share of so much free space. */
int64_t disk_for_slots(const struct config *config, int64_t free_kb);

struct monitor *monitor_new(struct execute *execute, const struct sample *first);
void monitor_free(struct monitor *monitor);
