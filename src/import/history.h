/* history.h: HTCondor's files of finished jobs. */
#pragma once

#include "import/import.h"
#include "import/writer.h"

/* The file and its rotations, oldest first. */
bool import_history(struct import *import, struct writer *writer, struct error *err);
/* One of them. */
bool import_history_file(struct import *import, struct writer *writer, struct lines *lines,
                         struct error *err);
