/* sample.h: one look at the machine. Taking it may block. */
#pragma once

#include "base/text.h"

struct sample {
    int64_t size_kb, free_kb, used_kb; /* of the file system of EXECUTE */
    bool lacks_inodes, is_in_ram;
    struct error
        fault; /* why no sandbox could be made there, apart from space; its text is "" if one could */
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
