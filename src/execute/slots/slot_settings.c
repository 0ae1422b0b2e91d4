#include "execute/slots/slot_settings.h"

#include <ctype.h>

#include "base/log.h"

/* SLOT<id>_NAME, or else SLOT_TYPE_<type>_NAME, or else NAME. NULL if none is set. */
static const char *slot_setting(const struct config *config, struct slot_key key, const char *name)
{
    AUTO_FREE char *own = xasprintf("SLOT%d_%s", key.id, name);
    AUTO_FREE char *of_type = xasprintf("SLOT_TYPE_%d_%s", key.type, name);
    return config_lookup(config, own) ?: config_lookup(config, of_type) ?: config_lookup(config, name);
}

static void set_text(struct classad *ad, const char *name, const char *text)
{
    struct error err;
    attr_id attr = attr_of(name);
    if (!attr || !text || classad_set_parsed(ad, attr, text, &err))
        return;
    log_warning("%s = %s is not an expression (a string needs quotes): %s", name, text, err.text);
    (void)classad_set_parsed(ad, attr, "error", &err);
}

static void set_policy(struct classad *ad, const struct config *config, struct slot_key key)
{
    static const struct {
        enum knob_id knob;
        const char *attribute; /* if it is not the knob's name */
    } rows[] = {
        {KNOB_START, "Start"},
        {KNOB_SLOT_WEIGHT, "SlotWeight"},
        {KNOB_CLAIM_WORKLIFE, NULL},
        {KNOB_MaxJobRetirementTime, NULL},
        {KNOB_MachineMaxVacateTime, NULL},
        {KNOB_WANT_VACATE, NULL},
        {KNOB_RANK, "Rank"},
        {KNOB_IS_OWNER, "IsOwner"},
        {KNOB_WANT_SUSPEND, NULL},
        {KNOB_SUSPEND, NULL},
        {KNOB_CONTINUE, NULL},
        {KNOB_PREEMPT, NULL},
        {KNOB_KILL, NULL},
        {KNOB_WANT_HOLD, NULL},
        {KNOB_WANT_HOLD_REASON, NULL},
        {KNOB_WANT_HOLD_SUBCODE, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct knob *knob = knob_get(rows[i].knob);
        const char *text = slot_setting(config, key, knob->name) ?: knob->fallback;
        set_text(ad, rows[i].attribute ?: knob->name, *text ? text : NULL);
    }
}

static void set_site_attributes(struct classad *ad, const struct config *config, struct slot_key key)
{
    AUTO_FREE char *own = xasprintf("SLOT%d_STARTD_ATTRS", key.id);
    AUTO_FREE char *of_type = xasprintf("SLOT_TYPE_%d_STARTD_ATTRS", key.type);
    const char *const lists[] = {"SYSTEM_STARTD_ATTRS", "STARTD_ATTRS", "STARTD_EXPRS",
                                 "STARTD_LATCH_EXPRS",  of_type,        own};
    AUTO_STRINGS struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        strings_split(&names, config_lookup(config, lists[i]) ?: "", LIST_SEPARATORS);
    VEC_FOREACH (name, &names)
        set_text(ad, *name, slot_setting(config, key, *name));
}

/* Rewrites an expression that is meant for a job so that it means the same in a slot. */
static void add_with_sides_swapped(struct buffer *out, const char *text)
{
    bool in_string = false;
    for (const char *at = text; *at;) {
        bool starts_name =
            !in_string && (at == text || !(isalnum((unsigned char)at[-1]) || strchr("_.", at[-1])));
        const char *after_my = starts_name ? text_after_nocase(at, "MY.") : NULL;
        const char *after_target = starts_name ? text_after_nocase(at, "TARGET.") : NULL;
        if (after_my || after_target) {
            buffer_add_text(out, after_my ? "TARGET." : "MY.");
            at = after_my ?: after_target;
            continue;
        }
        in_string ^= *at == '"' && (at == text || at[-1] != '\\');
        buffer_add_char(out, *at++);
    }
}

static void set_consumption(struct classad *ad, const struct config *config, struct slot_key key,
                            const struct resource *resource)
{
    AUTO_FREE char *knob = xasprintf("MODIFY_REQUEST_EXPR_REQUEST%s", resource->name);
    const char *modified = slot_setting(config, key, knob);
    AUTO_BUFFER struct buffer rounded = {0};
    add_with_sides_swapped(&rounded, modified ?: "");
    AUTO_FREE char *text = !modified ? xasprintf("TARGET.Request%s", resource->name)
                           : config_bool(config, KNOB_MUST_MODIFY_REQUEST_EXPRS)
                               ? buffer_take(&rounded)
                               : xasprintf("(%1$s) <= MY.%2$s ? (%1$s) : TARGET.Request%2$s",
                                           buffer_text(&rounded), resource->name);
    set_text(ad, attr_name(resource->consumption), text);
}

static void set_limits(struct classad *ad, const struct inventory *inventory)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < inventory->count; i++) {
        const char *name = inventory->items[i].name;
        if (i < RESOURCE_SWAP)
            buffer_printf(&text, "%1$sMY.%2$s > 0 && TARGET.Request%2$s <= MY.%2$s", i ? " && " : "", name);
        else if (i > RESOURCE_SWAP)
            buffer_printf(&text, " && (TARGET.Request%1$s =?= undefined || TARGET.Request%1$s <= MY.%1$s)",
                          name);
        if (MAP_COUNT(&inventory->items[i].properties))
            buffer_printf(
                &text,
                " && (unresolved(TARGET.Require%1$s) =?= undefined || countMatches(TARGET.Require%1$s, "
                "MY.Available%1$s) >= (TARGET.Request%1$s ?: 0))",
                name);
    }
    set_text(ad, "WithinResourceLimits", buffer_text(&text));
}

struct classad *slot_settings_new(const struct config *config, struct slot_key key, bool is_partitionable,
                                  const struct inventory *inventory, struct classad *parent)
{
    struct classad *ad = classad_new(parent);
    set_site_attributes(ad, config, key);
    set_policy(ad, config, key);
    set_limits(ad, inventory);
    set_text(ad, "Requirements", "Start && WithinResourceLimits");
    for (size_t i = 0; i < inventory->count && is_partitionable; i++)
        if (i != RESOURCE_SWAP)
            set_consumption(ad, config, key, &inventory->items[i]);
    return ad;
}
