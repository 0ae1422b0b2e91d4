/* machines.h: the rows of -compact. A machine's slots of one type become one ad, and a partitionable slot
 * speaks for its dynamic slots through its Child* lists. */
#pragma once

#include "classad/reader.h"
#include "cli/pool/totals.h"

#define MACHINE_READS                                                                                       \
    "Machine Name SlotTypeID PartitionableSlot State Activity Cpus Memory RecentJobStarts NumDynamicSlots " \
    "ChildState ChildActivity ChildMemory Arch OpSys OpSysAndVer OpSysShortName"

struct machines;

/* "totals" may be NULL. With "totals_by_state" each dynamic slot counts, and not only the slot that holds it.
 */
struct machines *machines_new(struct totals *totals, bool totals_by_state, struct error *err);
void machines_free(struct machines *machines);
DEFINE_CLEANUP(struct machines *, machines_free)

/* A classad_visitor, whose context is the machines. It takes no dynamic slots. */
bool machines_add(struct classad *slot, void *context);
/* Visits an ad for each row: its first slot, with MachineLabel, MachineSlots, MachineFreeCpus,
 * MachineFreeMemory, MachineLargestSlot, MachineJobStarts and MachineStateCode. */
void machines_visit(struct machines *machines, classad_visitor *visit, void *context);
