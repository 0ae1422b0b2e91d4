/* The negotiator's reports: all accounts, or one account's slots, in one ad as Name1, Name2 and so on. */
#include "base/clock.h"
#include "classad/print.h"
#include "client/pool_ads.h"
#include "gateway/commands.h"

enum {
    GET_PRIORITY_ROLLUP = 514
};

static bool fetch(struct call *call, const struct msg_query *query, struct ad_list *ads, struct error *err)
{
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    return manager && client_query(manager, query, ad_list_add, ads, NULL, err);
}

/* The ad is sent as lines and never built, because its names would stay in the process's table for good. */
static void add_line(struct strings *lines, const char *name, size_t number, const struct classad *ad,
                     attr_id attr)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%s%zu = ", name, number);
    if (classad_print_attr(ad, attr, CLASSAD_OLD, &line))
        VEC_PUSH(lines, buffer_take(&line));
}

static bool send_lines(struct cedar *stream, const struct strings *lines, struct error *err)
{
    cedar_put_int(stream, (int64_t)lines->count);
    VEC_FOREACH (line, lines)
        cedar_put_text(stream, *line);
    return cedar_send(stream, err);
}

static bool is_group(const struct classad *ad)
{
    return classad_get_bool(ad, ATTR("IsAccountingGroup"), false);
}

/* Groups come first, each after its parent: the bindings take every account's attributes from the first. */
static int compare_accounts(const void *a, const void *b)
{
    const struct classad *first = *(struct classad *const *)a, *second = *(struct classad *const *)b;
    if (is_group(first) != is_group(second))
        return is_group(first) ? -1 : 1;
    return strcmp(classad_get_string(first, ATTR("Name"), ""), classad_get_string(second, ATTR("Name"), ""));
}

bool serve_priorities(struct call *call, struct error *err)
{
    AUTO_AD_LIST struct ad_list ads = {0};
    if (!fetch(call, &(struct msg_query){.source = QUERY_POOL, .ad_type = "Accounting"}, &ads, err))
        return false;
    if (call->command == GET_PRIORITY_ROLLUP)
        account_ads_roll_up(&ads);
    if (ads.count)
        qsort((void *)ads.items, ads.count, sizeof(struct classad *), compare_accounts);
    AUTO_STRINGS struct strings lines = {0};
    VEC_PUSH(&lines, xasprintf("LastUpdate = %lld", (long long)clock_wall_seconds()));
    VEC_PUSH(&lines, xasprintf("NumSubmittors = %zu", ads.count));
    for (size_t i = 0; i < ads.count; i++) {
        attr_id attr = 0;
        for (size_t at = 0; (attr = classad_next(ads.items[i], &at));)
            add_line(&lines, attr_name(attr), i + 1, ads.items[i], attr);
    }
    return send_lines(call->stream, &lines, err);
}

bool serve_resources_used(struct call *call, struct error *err)
{
    AUTO_BUFFER struct buffer name = {0}, constraint = {0};
    struct value submitter = {.type = VALUE_STRING, .string = cedar_get_text(call->stream, &name)};
    buffer_add_text(&constraint, "Submitter =?= ");
    value_print(submitter, CLASSAD_OLD, &constraint);
    struct msg_query query = {.source = QUERY_POOL,
                              .ad_type = "Machine",
                              .constraint = buffer_text(&constraint),
                              .projection = "Name EnteredCurrentState"};
    AUTO_AD_LIST struct ad_list slots = {0};
    if (!cedar_finish(call->stream, err) || !fetch(call, &query, &slots, err))
        return false;
    AUTO_STRINGS struct strings lines = {0};
    for (size_t i = 0; i < slots.count; i++) {
        add_line(&lines, "Name", i + 1, slots.items[i], ATTR("Name"));
        add_line(&lines, "StartTime", i + 1, slots.items[i], ATTR("EnteredCurrentState"));
    }
    return send_lines(call->stream, &lines, err);
}
