/* defrag.h: the defragmenter of one master that lists DEFRAG. It lasts as long as that master's connection.
 */
#pragma once

#include "manager/manager.h"

struct defrag;

struct defrag *defrag_new(struct manager *manager, const char *owner);
void defrag_free(struct defrag *defrag);
/* A change of policy does not put the next cycle off, nor bring it forward unless the interval shrinks. */
bool defrag_configure(struct defrag *defrag, const struct msg_defrag *message, struct error *err);
