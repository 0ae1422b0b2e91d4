#include "cli/view/fetch.h"

#include "base/clock.h"
#include "cli/view/ad_file.h"
#include "cli/view/dag_selection.h"
#include "client/client.h"

/* Daemons leave the time out of their ads, where HTCondor's put it under this name. */
struct stamp {
    attr_id clock;
    int64_t now;
    const struct fetch *fetch;
};

static bool stamp_row(struct classad *ad, void *context)
{
    const struct stamp *stamp = context;
    classad_set_int(ad, stamp->clock, stamp->now);
    return stamp->fetch->visit(ad, stamp->fetch->context);
}

static void find_projection(const struct listing *listing, const struct fetch *fetch, struct references *read)
{
    if (listing->output == OUTPUT_ADS) {
        read->is_open = !listing->attributes.count;
        VEC_FOREACH (attr, &listing->attributes)
            (void)attr_set_add(&read->my, *attr);
    }
    read->is_open |= fetch->whole_ads;
    layout_references(&listing->layout, read);
    attr_set_add_list(&read->my, fetch->also_reads ? fetch->also_reads : "");
    if (!read->my.count) /* an empty projection would bring everything */
        (void)attr_set_add(&read->my, ATTR("MyType"));
}

/* Takes the constraint, and returns one in which the clock is defined. */
static char *supply_clock(char *constraint, const struct stamp *stamp)
{
    if (!strcasestr(constraint, attr_name(stamp->clock)))
        return constraint;
    AUTO_FREE char *inner = constraint;
    return xasprintf("[%s = %lld; Selected_ = (%s)].Selected_", attr_name(stamp->clock),
                     (long long)stamp->now, inner);
}

static bool query_daemon(const struct listing *listing, const struct fetch *fetch, struct msg_query query,
                         struct classad **summary, struct error *err)
{
    bool is_pool = listing->source == QUERY_POOL;
    AUTO_CHANNEL struct channel *channel = client_open_daemon(listing->config,
                                                              !is_pool      ? ROLE_ACCESS
                                                              : fetch->name ? ROLE_EXECUTE
                                                                            : ROLE_MANAGER,
                                                              listing->pool, fetch->name, err);
    AUTO_BUFFER struct buffer with_nodes = {0};
    if (!channel || (fetch->with_nodes && !dag_selection_widen(channel, &query, &with_nodes, err)))
        return false;

    AUTO_REFERENCES struct references read = {0};
    find_projection(listing, fetch, &read);
    AUTO_BUFFER struct buffer projection = {0};
    for (size_t i = 0; !read.is_open && i < read.my.count; i++)
        buffer_printf(&projection, "%s%s", i ? " " : "", attr_name(read.my.items[i]));
    query.projection = buffer_text(&projection);

    struct stamp stamp = {is_pool ? ATTR("MyCurrentTime") : ATTR("ServerTime"), clock_wall_seconds(), fetch};
    AUTO_FREE char *constraint = supply_clock(xstrdup(query.constraint), &stamp);
    query.constraint = constraint;
    bool stamps =
        listing->source != QUERY_HISTORY && (read.is_open || attr_set_contains(&read.my, stamp.clock));
    if (!client_query(channel, &query, stamps ? stamp_row : fetch->visit,
                      stamps ? (void *)&stamp : fetch->context, summary, err))
        return false;
    if (summary && *summary)
        classad_set_int(*summary, stamp.clock, stamp.now);
    return true;
}

bool listing_fetch(const struct listing *listing, const struct fetch *fetch, struct classad **summary,
                   struct error *err)
{
    AUTO_FREE char *targets = selection_targets(&listing->selection);
    AUTO_FREE char *constraint = selection_constraint(&listing->selection);
    struct msg_query query = fetch->query;
    query.source = listing->source;
    query.targets = targets;
    query.constraint = constraint;
    query.limit = listing->limit;
    if (summary)
        *summary = NULL;
    return listing->file ? ad_file_query(listing, fetch, &query, summary, err)
                         : query_daemon(listing, fetch, query, summary, err);
}
