#include "execute/slots/slot_rollup.h"

#include "classad/print.h"

static const char *const listed[] = {"ChildAccountingGroup",
                                     "ChildActivity",
                                     "ChildCurrentRank",
                                     "ChildDSlotId",
                                     "ChildEnteredCurrentState",
                                     "ChildName",
                                     "ChildRemoteOwner",
                                     "ChildRemoteUser",
                                     "ChildState"};

static void visit_lists(struct slot *slot, void (*visit)(struct slot *slot, attr_id list, attr_id item))
{
    const struct inventory *inventory = &slot->execute->inventory;
    for (size_t i = 0; i < COUNT_OF(listed); i++)
        visit(slot, attr_of(listed[i]), attr_of(listed[i] + strlen("Child")));
    for (size_t i = 0; i < inventory->count; i++)
        if (i != RESOURCE_SWAP)
            visit(slot, inventory->items[i].in_children, inventory->items[i].amount);
}

static void publish_list(struct slot *parent, attr_id list, attr_id item)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_char(&text, '{');
    CHILDREN_FOREACH (child, parent) {
        if (text.size > 1)
            buffer_add_char(&text, ',');
        if (!classad_print_attr(child->ad, item, CLASSAD_OLD, &text))
            buffer_add_text(&text, "undefined");
    }
    buffer_add_char(&text, '}');
    struct error err;
    if (!classad_set_parsed(parent->ad, list, buffer_text(&text), &err))
        (void)classad_set_parsed(parent->ad, list, "error", &err);
}

void slot_rollup_publish(struct slot *parent)
{
    visit_lists(parent, publish_list);
}

static void hide_list(struct slot *child, attr_id list, attr_id item)
{
    (void)item;
    classad_delete(child->ad, list);
}

void slot_rollup_hide(struct slot *child)
{
    visit_lists(child, hide_list);
}
