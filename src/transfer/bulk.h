/* bulk.h: filling a file in steps, through the page cache or past it.
 *
 * The cache is usually far quicker than the disk, and the file's reader wants it there. But its pages can be
 * dear: when they must first be reclaimed, or fetched from a hypervisor. So a huge file's steps are timed,
 * and go straight to the disk for as long as that is quick enough to pay for reading them back.
 */
#pragma once

#include "base/buffer.h"
#include "transfer/disk.h"

enum {
    BULK_STEP_BYTES = 8 << 20,
    BULK_HUGE_BYTES = 128 << 20
};

/* What a step has lately cost each way; 0 if that is unknown. */
struct pace {
    int64_t cached_us, direct_us;
};

bool pace_favours_direct(const struct pace *pace);
void pace_note(struct pace *pace, bool was_direct, int64_t us);

struct bulk {
    int fd;
    bool may_go_direct;
    struct pace pace;

    /* Of bulk_write. */
    int64_t awaited, step_bytes, step_us;
    char *gathered; /* the present step, if that is to go direct */
};

/* "size" bytes are to be added to the file, which is borrowed. */
struct bulk bulk_begin(int fd, int64_t size);
/* As disk_copy. */
enum disk_copy_result bulk_copy(struct bulk *bulk, int from, int64_t *offset, int64_t size);
/* Adds the next piece. All is in the file once the last has come. Sets errno on failure. */
bool bulk_write(struct bulk *bulk, struct bytes piece);
/* Needed only if the last piece has not come. */
void bulk_release(struct bulk *bulk);
