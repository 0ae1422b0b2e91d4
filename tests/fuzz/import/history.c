/* Any bytes as HTCondor's history file. */
#include "import/history.h"

#include "fed.h"

static void take(struct import *import, struct lines *lines)
{
    struct error err;
    CLEANUP(writer_free) struct writer *writer = writer_open(NULL, &err);
    (void)import_history_file(import, writer, lines, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return feed(data, size, take);
}
