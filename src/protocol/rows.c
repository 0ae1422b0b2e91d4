#include "protocol/rows.h"

#include "classad/codec.h"
#include "classad/references.h"

enum {
    BATCH_BYTES = 48 * 1024
};

enum row_tag {
    TAG_ALONE,
    TAG_PARENT,
    TAG_CHILD
};

struct row_writer {
    struct expr *constraint;
    struct evaluator *evaluator;
    struct attr_set projection;
    uint64_t limit, count;
    struct buffer batch;
    bool batch_taken;

    struct classad *parent;  /* of the last row */
    struct references reach; /* of the projection in that parent */
    bool parent_sent;
};

struct row_writer *row_writer_new(const struct msg_query *query, struct error *err)
{
    struct expr *constraint = NULL;
    if (*query->constraint && !(constraint = expr_parse(query->constraint, CLASSAD_OLD, err))) {
        error_prefix(err, "bad constraint");
        return NULL;
    }
    struct row_writer *writer = NEW(struct row_writer);
    writer->constraint = constraint;
    writer->evaluator = evaluator_new();
    writer->limit = query->limit;
    attr_set_add_list(&writer->projection, query->projection);
    return writer;
}

static void forget_parent(struct row_writer *writer)
{
    classad_unref(TAKE(writer->parent));
    references_release(&writer->reach);

    writer->parent_sent = false;
}

void row_writer_free(struct row_writer *writer)
{
    if (!writer)
        return;
    forget_parent(writer);
    expr_unref(writer->constraint);
    evaluator_free(writer->evaluator);
    attr_set_release(&writer->projection);
    buffer_release(&writer->batch);
    free(writer);
}

bool row_writer_selects(struct row_writer *writer, const struct classad *ad)
{
    if (!writer->constraint)
        return true;
    bool was_rationed = attr_ration(true); /* eval() can make up names */
    struct value verdict = eval_expr(writer->evaluator, writer->constraint, ad, NULL);
    (void)attr_ration(was_rationed);
    return value_to_bool(verdict, false);
}

static void find_reach(const struct row_writer *writer, const struct classad *ad, struct references *reach)
{
    reach->is_open = !writer->projection.count;
    for (size_t i = 0; i < writer->projection.count; i++)
        references_of_attr(reach, writer->projection.items[i], ad);
}

static void add_visible(struct row_writer *writer, enum row_tag tag, const struct classad *ad,
                        const struct references *reach)
{
    pack_uint(&writer->batch, tag);
    classad_encode_visible(ad, reach->is_open ? NULL : &reach->my, &writer->batch);
}

/* Whether the row's own expressions could refer to more than its parent's do. */
static bool may_reach_further(const struct row_writer *writer, const struct classad *ad)
{
    for (size_t i = 0; !writer->reach.is_open && i < writer->reach.my.count; i++) {
        attr_id attr = writer->reach.my.items[i];
        if (classad_overrides(ad, attr) && !classad_is_literal(ad, attr) && classad_has(ad, attr))
            return true;
    }
    return false;
}

void row_writer_add(struct row_writer *writer, const struct classad *ad)
{
    if (writer->batch_taken)
        buffer_truncate(&writer->batch, 0);
    writer->batch_taken = false;
    writer->count++;

    struct classad *parent = classad_parent(ad);
    if (parent && parent != writer->parent) {
        forget_parent(writer);
        writer->parent = classad_ref(parent);
        find_reach(writer, parent, &writer->reach);
    }
    if (!parent || may_reach_further(writer, ad)) {
        AUTO_REFERENCES struct references reach = {0};
        find_reach(writer, ad, &reach);
        add_visible(writer, TAG_ALONE, ad, &reach);
    } else if (!writer->reach.is_open && writer->reach.my.count < classad_own_count(ad)) {
        add_visible(writer, TAG_ALONE, ad, &writer->reach);
    } else {
        if (!writer->parent_sent)
            add_visible(writer, TAG_PARENT, parent, &writer->reach);
        writer->parent_sent = true;
        pack_uint(&writer->batch, TAG_CHILD);
        classad_encode(ad, &writer->batch);
    }
}

bool row_writer_reached_limit(const struct row_writer *writer)
{
    return writer->limit && writer->count >= writer->limit;
}

const struct attr_set *row_writer_projection(const struct row_writer *writer)
{
    return &writer->projection;
}

bool row_writer_is_full(const struct row_writer *writer)
{
    return !writer->batch_taken && writer->batch.size >= BATCH_BYTES;
}

struct bytes row_writer_take(struct row_writer *writer)
{
    if (writer->batch_taken)
        buffer_truncate(&writer->batch, 0);
    writer->batch_taken = true;
    forget_parent(writer);
    return buffer_bytes(&writer->batch);
}

bool rows_read(struct bytes batch, classad_visitor *visit, void *context, bool *stopped, struct error *err)
{
    struct unpacker in = unpacker_of(batch);
    AUTO_AD struct classad *parent = NULL;
    for (*stopped = false; !*stopped && unpacker_has_more(&in);) {
        uint64_t tag = unpack_uint(&in);
        AUTO_AD struct classad *ad = classad_decode(&in, tag == TAG_CHILD ? parent : NULL, err);
        if (!ad)
            return error_prefix(err, "bad row in the answer");
        if (tag == TAG_PARENT) {
            classad_unref(parent);
            parent = TAKE(ad);
        } else {
            *stopped = !visit(ad, context);
        }
    }
    return true;
}
