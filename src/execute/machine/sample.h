/* sample.h: one look at the machine. Taking it may block. */
#pragma once

#include "base/text.h"

struct sample {
    int64_t size_kb, free_kb, used_kb; /* of the file system of EXECUTE */
    bool lacks_inodes, is_in_ram;
    /* Why no sandbox could be made there, apart from space. Its text is "" if one could. */
    struct error fault;
    double load;
    int64_t console_used_at, keyboard_used_at; /* on the wall clock */
};

struct sample_request {
    char *execute_dir;
    struct strings console_devices;
    bool is_thorough; /* also writes a file, which finds faults that the cheap checks miss */
};

/* What only a thorough sample finds out is left as it was. */
void sample_take(const struct sample_request *request, struct sample *sample);

/* These two ask only the kernel, and do not block. The second counts swap too. */
bool sample_memory_is_short(void);
int64_t sample_virtual_memory_kb(void);
