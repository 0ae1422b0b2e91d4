#include "gateway/queue/edits.h"

#include "classad/codec.h"

enum {
    MOST_BYTES = 64 << 20,
    MOST_TARGET_BYTES = 1 << 20,
    OVERHEAD_BYTES = 256,
};

struct pending_edit {
    struct buffer targets, first_changes;
    char *constraint;
    struct classad *changes;
    bool is_of_one_change;
};

static bool send_edit(struct call *call, const struct msg_edit *edit, int64_t *count, struct error *err)
{
    struct channel *channel = call_channel(call, ROLE_ACCESS, err);
    struct msg_acted acted;
    if (!channel || !client_edit(channel, edit, &acted, err))
        return false;
    *count = (int64_t)acted.done;
    return !acted.denied ||
           error_set(err, ERROR_DENIED, "the job is another user's, or the site forbids that change");
}

bool edit_try(struct call *call, const struct edit *edit, int64_t *count, struct error *err)
{
    const struct msg_edit request = {
        .targets = edit->target, .constraint = edit->constraint, .changes = edit->changes, .dry_run = true};
    return send_edit(call, &request, count, err) &&
           (*count || error_set(err, ERROR_NOT_FOUND, "there is no such job that can be edited"));
}

/* Several changes to the same jobs become one, so that the first cannot alter what the next selects; and so
 * does one change to several jobs, which then costs one commit. */
static bool merge(struct pending_edit *last, const struct edit *edit, const struct buffer *encoded)
{
    if (!text_equal(last->constraint, edit->constraint))
        return false;
    if (text_equal(buffer_text(&last->targets), edit->target)) {
        classad_update(last->changes, edit->changes);
        last->is_of_one_change = false;
        return true;
    }
    if (!last->is_of_one_change || last->targets.size > MOST_TARGET_BYTES ||
        last->first_changes.size != encoded->size ||
        memcmp(last->first_changes.data, encoded->data, encoded->size) != 0)
        return false;
    buffer_printf(&last->targets, " %s", edit->target);
    return true;
}

bool edits_add(struct edits *edits, const struct edit *edit, struct error *err)
{
    AUTO_BUFFER struct buffer encoded = {0};
    classad_encode(edit->changes, &encoded);
    edits->bytes += OVERHEAD_BYTES + encoded.size + strlen(edit->constraint);
    if (edits->bytes > MOST_BYTES)
        return error_set(err, ERROR_LIMIT, "the transaction has too many edits; make them in parts");
    if (edits->list.count && merge(edits->list.items[edits->list.count - 1], edit, &encoded))
        return true;
    struct pending_edit *pending = NEW(struct pending_edit);
    *pending = (struct pending_edit){.constraint = xstrdup(edit->constraint),
                                     .changes = classad_ref(edit->changes),
                                     .is_of_one_change = true};
    buffer_add_text(&pending->targets, edit->target);
    buffer_add(&pending->first_changes, encoded.data, encoded.size);
    VEC_PUSH(&edits->list, pending);
    return true;
}

bool edits_commit(const struct edits *edits, struct call *call, struct error *err)
{
    VEC_FOREACH (item, &edits->list) {
        const struct msg_edit request = {.targets = buffer_text(&(*item)->targets),
                                         .constraint = (*item)->constraint,
                                         .changes = (*item)->changes};
        int64_t count;
        if (!send_edit(call, &request, &count, err))
            return false;
    }
    return true;
}

void edits_clear(struct edits *edits)
{
    VEC_FOREACH (item, &edits->list) {
        buffer_release(&(*item)->targets);
        buffer_release(&(*item)->first_changes);
        free((*item)->constraint);
        classad_unref((*item)->changes);
        free(*item);
    }
    VEC_RELEASE(&edits->list);
    *edits = (struct edits){0};
}
