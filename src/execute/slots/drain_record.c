/* drain_record.c: the boot's id, and then the order that would begin each drain again. */
#include "execute/slots/drain_record.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/pack.h"
#include "execute/slots/drain.h"
#include "keeper_protocol/record.h"

static char *record_path(const struct execute *execute)
{
    return path_join(config_string(execute->service->config, KNOB_RUN), "drains");
}

static void encode(const struct slot *slot, struct buffer *out)
{
    const struct drain *drain = slot->drain;
    AUTO_BUFFER struct buffer start = {0}, order = {0};
    if (drain->start)
        expr_print(drain->start, CLASSAD_OLD, &start);
    message_encode(MSG(slot_order, .target = slot->name, .speed = drain->speed,
                       .afterwards = drain->afterwards, .reason = drain->reason,
                       .start = start.size ? start.data : "false", .request_id = drain->id,
                       .daemon = drain->daemon),
                   &order);
    pack_uint(out, drain->is_of_machine);
    pack_bytes(out, buffer_bytes(&order));
}

void drain_record_write(const struct execute *execute)
{
    AUTO_BUFFER struct buffer record = {0};
    pack_text(&record, execute->boot_id);
    VEC_FOREACH (slot, &execute->slots)
        if ((*slot)->drain)
            encode(*slot, &record);
    AUTO_FREE char *path = record_path(execute);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || !record_write(fd, &(off_t){0}, buffer_bytes(&record)))
        log_warning("cannot write '%s', so a crash would end the draining: %m", path);
}

/* A machine's drain is begun for all slots by the first that had it, and those that had left it leave again.
 */
static void restore_kind(struct execute *execute, struct unpacker in, bool of_machine)
{
    struct error err;
    AUTO_STRINGS struct strings listed = {0};
    while (unpacker_has_more(&in)) {
        bool is_of_machine = unpack_uint(&in);
        struct message message;
        if (!message_decode(unpack_bytes(&in), &message, &err) || is_of_machine != of_machine)
            continue;
        struct slot *slot = slots_find(execute, message.slot_order.target);
        if (slot && !slot->drain)
            (void)drain_begin(execute, of_machine ? NULL : slot, &message.slot_order, &err);
        strings_add(&listed, message.slot_order.target);
    }
    VEC_FOREACH (slot, &execute->slots)
        if (of_machine && (*slot)->drain && !strings_contain(&listed, (*slot)->name))
            (void)drain_cancel(execute, *slot, "", &err);
}

void drain_record_restore(struct execute *execute)
{
    AUTO_FREE char *path = record_path(execute);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER struct buffer record = {0};
    if (fd < 0 || !record_read(fd, &(off_t){0}, &record))
        return;
    struct unpacker in = unpacker_of(buffer_bytes(&record));
    if (!text_equal(unpack_text(&in), execute->boot_id))
        return;
    restore_kind(execute, in, true);
    restore_kind(execute, in, false);
}

void drain_record_remove(const struct execute *execute)
{
    AUTO_FREE char *path = record_path(execute);
    (void)unlink(path);
}
