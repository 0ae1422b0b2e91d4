/* slots.h: what matching sees of a slot, and when that has changed. */
#pragma once

#include "manager/match/state.h"

struct slot *slot_new(struct machine *machine, const char *name);
void slot_free(struct slot *slot);
void slot_mark_stale(struct slot *slot);
/* Brings the view of a stale slot up to date. */
void slot_refresh(struct slot *slot);
/* Has every class try the slot again, though its ad is as it was. */
void slot_offer_again(struct slot *slot);
void slot_moved(struct slot *slot);
/* Sets resources aside for a grant, or gives them back. */
void slot_promise(struct slot *slot, const int64_t *amounts, size_t count);
void slot_end_promise(struct slot *slot, const int64_t *amounts, size_t count);
