/* run_record.c: two records follow one another: the claim with its cluster, which seldom changes, and the
 * run. */
#include "execute/jobs/run_record.h"

#include <stdio.h>

#include "base/log.h"
#include "classad/codec.h"
#include "execute/slots/slot_job.h"
#include "execute/slots/slot_state.h"
#include "keeper_protocol/record.h"

static void encode_claim(const struct claim *claim, struct job_id job, struct buffer *out)
{
    struct slot *slot = claim->slot;
    pack_text(out, claim->keeper->user);
    pack_text(out, slot->execute->boot_id);
    pack_uint(out, claim->id);
    pack_int(out, job.cluster);
    pack_text(out, claim->link->name);
    pack_text(out, claim->link->address);
    pack_text(out, claim->submitter);
    pack_uint(out, claim->class_id);
    pack_text(out, slot_top(slot)->name);
    pack_uint(out, slot->number);
    const struct inventory *inventory = &slot->execute->inventory;
    pack_uint(out, inventory->count);
    for (size_t i = 0; i < inventory->count; i++) {
        AUTO_BUFFER struct buffer ids = {0};
        strings_join(&slot->free[i].ids, ",", &ids);
        pack_text(out, inventory->items[i].name);
        pack_int(out, slot->free[i].amount);
        pack_text(out, buffer_text(&ids));
    }
    classad_encode(claim->cluster, out);
    classad_encode(claim->terms, out);
}

static void encode_run(const struct run *run, struct buffer *out)
{
    pack_uint(out, run->claim->id);
    pack_uint(out, job_id_key(run->job));
    pack_uint(out, run->attempt);
    pack_int(out, run->serial);
    pack_int(out, run->lease_ms);
    pack_int(out, run->began_at);
    pack_uint(out, run->is_staged);
    pack_uint(out, run->stages);
    pack_int(out, run->input_bytes);
    pack_bytes(out, buffer_bytes(&run->ticket));
    pack_bytes(out, buffer_bytes(&run->manifest));
    classad_encode(run->ad, out);
    pack_bytes(out, buffer_bytes(&run->input_volumes));
    pack_text(out, run->cookie);
}

bool run_record_write(const struct run *run, bool has_new_cluster, struct error *err)
{
    struct keeper *keeper = run->claim->keeper;
    AUTO_BUFFER struct buffer record = {0};
    if (has_new_cluster || !keeper->run_record_at) {
        keeper->run_record_at = 0;
        encode_claim(run->claim, run->job, &record);
        (void)record_write(keeper->record_fd, &keeper->run_record_at, buffer_bytes(&record));
        buffer_truncate(&record, 0);
    }
    encode_run(run, &record);
    off_t at = keeper->run_record_at;
    return (at && record_write(keeper->record_fd, &at, buffer_bytes(&record))) ||
           error_from_errno(err, "cannot record the job under RUN");
}

void run_record_erase(struct keeper *keeper)
{
    (void)record_write(keeper->record_fd, &(off_t){0}, (struct bytes){"", 0});
    keeper->run_record_at = 0;
}

struct recorded_claim {
    uint64_t id, class_id;
    int64_t cluster_id;
    const char *access_name, *access_address, *submitter, *slot;
    size_t number;
    struct portion *portions;
    struct classad *cluster, *terms;
};

/* Returns false also if the machine has lost a kind of resource that the job has. */
static bool decode_claim(struct unpacker *in, const struct inventory *inventory, struct recorded_claim *claim)
{
    claim->id = unpack_uint(in);
    claim->cluster_id = unpack_int(in);
    claim->access_name = unpack_text(in);
    claim->access_address = unpack_text(in);
    claim->submitter = unpack_text(in);
    claim->class_id = unpack_uint(in);
    claim->slot = unpack_text(in);
    claim->number = unpack_uint(in);
    for (uint64_t left = unpack_uint(in); left && !in->failed; left--) {
        size_t index = inventory_find(inventory, unpack_text(in));
        int64_t amount = unpack_int(in);
        const char *ids = unpack_text(in);
        if (index == inventory->count && amount)
            return false;
        if (index < inventory->count) {
            claim->portions[index].amount = amount;
            strings_split(&claim->portions[index].ids, ids, ",");
        }
    }
    struct error err;
    claim->cluster = classad_decode(in, NULL, &err);
    claim->terms = classad_decode(in, NULL, &err);
    return claim->cluster && claim->terms && !in->failed;
}

static struct slot *take_slot_again(const struct execute *execute, const struct recorded_claim *recorded)
{
    struct slot *slot = slots_find(execute, recorded->slot);
    if (!slot || slot->claim || (slot->kind == SLOT_PARTITIONABLE) != (recorded->number != 0))
        return NULL;
    return recorded->number ? slot_carve_again(slot, recorded->number, recorded->portions) : slot;
}

static struct claim *restore(struct execute *execute, const struct recorded_claim *recorded,
                             struct unpacker *in)
{
    bool is_same_claim = unpack_uint(in) == recorded->id;
    struct job_id job = job_id_of_key(unpack_uint(in));
    uint64_t attempt = unpack_uint(in);
    int64_t serial = unpack_int(in), lease_ms = unpack_int(in), began_at = unpack_int(in);
    bool is_staged = unpack_uint(in);
    unsigned stages = (unsigned)unpack_uint(in);
    int64_t input_bytes = unpack_int(in);
    struct bytes ticket = unpack_bytes(in), manifest = unpack_bytes(in);
    struct error err;
    AUTO_AD struct classad *ad = classad_decode(in, recorded->cluster, &err);
    if (!ad || in->failed || !is_same_claim || job.cluster != recorded->cluster_id ||
        intmap_get(&execute->claims, recorded->id))
        return NULL;
    struct slot *slot = take_slot_again(execute, recorded);
    if (!slot) {
        log_warning("job " JOB_ID_FORMAT " is evicted: the machine no longer has its slot", JOB_ID_ARGS(job));
        return NULL;
    }

    struct link *link = links_get(execute->links, recorded->access_name, recorded->access_address);
    struct claim *claim =
        claim_new(slot, recorded->id, link, recorded->submitter, recorded->class_id, recorded->terms);
    claim->cluster = classad_ref(recorded->cluster);
    struct run *run = run_new(claim, job, attempt, ad);
    run->phase = RUN_EXECUTING; /* until the keeper says otherwise */
    run->serial = serial;
    run->lease_ms = lease_ms;
    run->began_at = began_at;
    run->is_staged = is_staged;
    run->stages = stages;
    run->input_bytes = input_bytes;
    buffer_add(&run->ticket, ticket.data, ticket.size);
    buffer_add(&run->manifest, manifest.data, manifest.size);
    struct bytes volumes = unpack_bytes(in);
    buffer_add(&run->input_volumes, volumes.data, volumes.size);
    (void)snprintf(run->cookie, sizeof run->cookie, "%s", unpack_text(in));
    slot_job_publish(run);
    slot_settle(slot);
    log_info("took over job " JOB_ID_FORMAT " in %s", JOB_ID_ARGS(job), slot->name);
    return claim;
}

void run_record_restore(struct execute *execute, struct keeper *keeper)
{
    AUTO_BUFFER struct buffer first = {0}, second = {0};
    off_t at = 0;
    if (!record_read(keeper->record_fd, &at, &first))
        return;
    struct unpacker in = unpacker_of(buffer_bytes(&first));
    free(keeper->user);
    keeper->user = xstrdup(unpack_text(&in));

    struct recorded_claim recorded = {.portions = portions_new(&execute->inventory)};
    if (text_equal(unpack_text(&in), execute->boot_id) && decode_claim(&in, &execute->inventory, &recorded) &&
        record_read(keeper->record_fd, &at, &second)) {
        in = unpacker_of(buffer_bytes(&second));
        keeper->claim = restore(execute, &recorded, &in);
    }
    if (keeper->claim) {
        keeper->claim->keeper = keeper;
        keeper->claim->run->account = xstrdup(keeper->user);
    }
    portions_free(&execute->inventory, recorded.portions);
    classad_unref(recorded.cluster);
    classad_unref(recorded.terms);
}
