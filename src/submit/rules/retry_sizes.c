/* What a job asks for after it has outgrown its memory or disk, in the form that access/on_evict.h reads. */
#include "base/job.h"
#include "classad/eval.h"
#include "classad/references.h"
#include "submit/rules/rules.h"
#include "submit/size.h"

struct resource {
    const char *request;
    int64_t unit;
    int subcode;
};

static const struct resource memory = {"RequestMemory", SIZE_MIB, HOLD_SUBCODE_MEMORY};
static const struct resource disk = {"RequestDisk", SIZE_KIB, HOLD_SUBCODE_DISK};

static void set_named(struct draft *draft, enum submit_command_id command, const char *prefix,
                      const struct resource *resource, const char *text)
{
    draft_set_expr(draft, attr_printf("%s%s", prefix, resource->request), draft_setting(draft, command),
                   text);
}

/* Rising sizes, of which the last may be an expression. Returns how many there are. */
static size_t read_sizes(struct draft *draft, enum submit_command_id command, const struct resource *resource,
                         const char *text, struct buffer *out)
{
    int64_t previous = 0;
    for (size_t count = 1;; count++) {
        text += strspn(text, " \t");
        buffer_add_text(out, count > 1 ? "," : "");
        struct size size;
        const char *rest = size_read(text, resource->unit, &size);
        if (!rest || (*rest && *rest != ',')) {
            (void)draft_parse(draft, draft_setting(draft, command), text);
            buffer_add_text(out, text);
            return count;
        }
        if (size.amount <= previous)
            draft_fail(draft, command, "each size must be larger than the one before it");
        buffer_add_int(out, previous = size.amount);
        if (!*rest)
            return count;
        text = rest + 1;
    }
}

static void add_sizes(struct draft *draft, enum submit_command_id command, const struct resource *resource,
                      const char *text, struct buffer *body)
{
    AUTO_BUFFER struct buffer sizes = {0};
    int64_t number = 0;
    if (read_sizes(draft, command, resource, text, &sizes) == 1) {
        buffer_printf(body, "%s %s %s", text_to_int(sizes.data, &number) ? "SET" : "EVALSET",
                      resource->request, sizes.data);
        return;
    }
    AUTO_FREE char *list = xasprintf("{%s}", sizes.data);
    set_named(draft, command, "Retry", resource, list);
    buffer_printf(body,
                  "EVALSET %1$s Retry%1$s[Retry%1$sIndex?:0]\x1e"
                  "EVALSET Retry%1$sIndex MIN({size(Retry%1$s)-1, (Retry%1$sIndex?:0)+1})",
                  resource->request);
}

static char *read_increase(struct draft *draft, const char *text)
{
    struct size size;
    const char *rest = size_read(text, memory.unit, &size);
    if (rest && !*rest && size.amount > 0)
        return xasprintf("%s + %lld", memory.request, (long long)size.amount);
    const struct expr *expr =
        draft_parse(draft, draft_setting(draft, CMD_retry_request_memory_increase), text);
    AUTO_REFERENCES struct references references = {0};
    if (expr)
        references_of_expr(&references, expr, NULL);
    if (!attr_set_contains(&references.my, ATTR("RequestMemory")))
        draft_fail(draft, CMD_retry_request_memory_increase,
                   "write a size to add, or an expression such as RequestMemory * 2");
    return xstrdup(text);
}

/* Without a maximum, the request grows once. */
static void add_increase(struct draft *draft, const char *increase, const char *most, struct buffer *body)
{
    AUTO_FREE char *next = read_increase(draft, increase);
    set_named(draft, CMD_retry_request_memory_increase, "Next", &memory, next);
    if (!most) {
        buffer_add_text(
            body,
            "EVALSET RequestMemory RetryRequestMemoryIndex =?= 1 ? RequestMemory : NextRequestMemory\x1e"
            "SET RetryRequestMemoryIndex 1");
        return;
    }
    AUTO_BUFFER struct buffer size = {0};
    if (read_sizes(draft, CMD_retry_request_memory_max, &memory, most, &size) > 1)
        draft_fail(draft, CMD_retry_request_memory_max, "write one size");
    set_named(draft, CMD_retry_request_memory_max, "Max", &memory, size.data);
    buffer_add_text(body, "EVALSET RequestMemory MIN({NextRequestMemory, MaxRequestMemory})");
}

/* The sizes follow the first in the request itself, or have a command of their own. */
static void add_listed(struct draft *draft, enum submit_command_id request, enum submit_command_id retry,
                       const struct resource *resource, struct buffer *body)
{
    const char *first = draft_text(draft, request), *own = draft_text(draft, retry);
    const char *further = first ? size_list_rest(first) : NULL;
    if (own && further)
        draft_fail(draft, retry, "%s lists sizes too: keep one list", submit_command_get(request)->name);
    if (own || further)
        add_sizes(draft, own ? retry : request, resource, own ?: further, body);
}

static void set_transform(struct draft *draft, const struct resource *resource, const struct buffer *body,
                          struct buffer *names)
{
    if (!body->size)
        return;
    AUTO_FREE char *name = xasprintf("TransformBody_%s", resource->request);
    AUTO_FREE char *text = xasprintf(
        "REQUIREMENTS (VacateReasonCode==%d || VacateReasonCode == %d) && VacateReasonSubCode == %d\x1e%s",
        HOLD_MACHINE_POLICY, HOLD_OUT_OF_RESOURCES, resource->subcode, body->data);
    draft_set_string(draft, attr_of(name), text);
    buffer_printf(names, "%s%s", names->size ? " " : "", resource->request);
    draft_set_string(draft, ATTR("TransformOnEvict"), names->data);
}

void rule_retry_sizes(struct draft *draft)
{
    AUTO_BUFFER struct buffer for_memory = {0}, for_disk = {0}, names = {0};
    const char *increase = draft_text(draft, CMD_retry_request_memory_increase);
    const char *most = draft_text(draft, CMD_retry_request_memory_max);
    add_listed(draft, CMD_request_memory, CMD_retry_request_memory, &memory, &for_memory);
    if (for_memory.size && (increase || most))
        draft_warn(draft, increase ? CMD_retry_request_memory_increase : CMD_retry_request_memory_max,
                   "this has no effect beside a list of sizes to retry with: remove one of the two");
    else if (increase)
        add_increase(draft, increase, most, &for_memory);
    else if (most)
        add_sizes(draft, CMD_retry_request_memory_max, &memory, most, &for_memory);
    add_listed(draft, CMD_request_disk, CMD_retry_request_disk, &disk, &for_disk);
    set_transform(draft, &memory, &for_memory, &names);
    set_transform(draft, &disk, &for_disk, &names);
}
