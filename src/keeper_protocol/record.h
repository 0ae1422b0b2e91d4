/* record.h: bytes that are overwritten in place in a file, so as to outlast the process that wrote them.
 *
 * Nothing is synced, since a job does not outlast its machine either. A record that was cut short by a crash
 * or a power cut reads as missing. Overwriting needs no new space, so it works on a full disk.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* Both move "offset" past the record if they succeed. Writing sets errno if it fails. */
bool record_write(int fd, off_t *offset, struct bytes contents);
/* Replaces what "contents" held. */
bool record_read(int fd, off_t *offset, struct buffer *contents);
