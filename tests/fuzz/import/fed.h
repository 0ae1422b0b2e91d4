/* fed.h: a dry run that reads the fuzzer's bytes, from a source that holds no files. */
#pragma once

#include <unistd.h>

#include "import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline int feed(const uint8_t *data, size_t size,
                       void (*take)(struct import *import, struct lines *lines))
{
    static struct config *config;
    if (!config && !(config = config_parse("SCHEDD", "", &(struct error){0})))
        abort();
    CLEANUP(fclose) FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
    struct import import = {
        .config = config, .source = "/nonexistent", .spool = "/nonexistent", .pool_uid = 0};
    AUTO_LINES struct lines lines = {.file = file, .name = "input", .losses = &import.losses};
    if (file)
        take(&import, &lines);
    findings_release(&import.losses);
    findings_release(&import.notes);
    return 0;
}
