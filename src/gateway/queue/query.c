/* The queue and its history. Each row goes out as it comes, so a slow caller slows the access point's answer.
 */
#include "base/clock.h"
#include "gateway/commands.h"
#include "gateway/request.h"

struct listing {
    struct cedar *stream;
    struct buffer constraint, projection;
    struct attr_set wanted;
    bool is_one_message;
    int64_t server_time; /* 0 if the rows are not to have it */
    uint64_t count;
};

static void listing_release(struct listing *listing)
{
    buffer_release(&listing->constraint);
    buffer_release(&listing->projection);
    attr_set_release(&listing->wanted);
}
#define AUTO_LISTING __attribute__((cleanup(listing_release)))

/* The query borrows from the listing. */
static struct msg_query read_query(struct listing *listing, const struct classad *request,
                                   enum query_source source)
{
    request_add_projection(request, ATTR("Projection"), &listing->wanted);
    const char *constraint = request_expression(request, ATTR("Requirements"), &listing->constraint);
    return (struct msg_query){.source = source,
                              .constraint = text_equal(constraint, "true") ? "" : constraint,
                              .projection = request_projection_text(&listing->wanted, &listing->projection)};
}

static bool pass_row(struct classad *row, void *context)
{
    struct listing *listing = context;
    struct error err;
    if (listing->server_time)
        classad_set_int(row, ATTR("ServerTime"), listing->server_time);
    request_put_row(listing->stream, row, &listing->wanted);
    listing->count++;
    return listing->is_one_message ? cedar_check(listing->stream, &err) : cedar_send(listing->stream, &err);
}

static bool pass_rows(struct call *call, struct listing *listing, const struct msg_query *query,
                      struct classad **summary, struct error *err)
{
    struct channel *channel = call_channel(call, ROLE_ACCESS, err);
    return channel && client_query(channel, query, pass_row, listing, summary, err) &&
           cedar_check(call->stream, err);
}

/* An Owner of 0 marks the last ad. "failure" may be NULL. */
static bool send_last(struct cedar *stream, struct classad *ad, const struct error *failure,
                      struct error *err)
{
    classad_set_int(ad, ATTR("Owner"), 0);
    classad_set_int(ad, ATTR("ErrorCode"), failure != NULL);
    if (failure)
        classad_set_string(ad, ATTR("ErrorString"), failure->text);
    cedar_put_ad(stream, ad, NULL);
    return cedar_send(stream, err);
}

static bool list_queue(struct call *call, const struct classad *request, struct classad **summary,
                       struct error *err)
{
    if (classad_get_bool(request, ATTR("ProjectionIsGroupBy"), false) ||
        classad_get_bool(request, ATTR("QueryDefaultAutocluster"), false))
        return error_set(err, ERROR_UNSUPPORTED,
                         "grouping jobs is not supported; ask for the jobs themselves");
    AUTO_LISTING struct listing listing = {.stream = call->stream};
    struct msg_query query = read_query(&listing, request, QUERY_QUEUE);
    if (classad_get_bool(request, ATTR("SendServerTime"), true)) {
        listing.server_time = clock_wall_seconds();
        if (listing.wanted.count)
            attr_set_add(&listing.wanted, ATTR("ServerTime"));
    }
    int64_t limit = classad_get_int(request, ATTR("LimitResults"), -1);
    query.limit = (uint64_t)MAX(limit, 0);
    query.only_mine = classad_is_literal(request, ATTR("MyJobs"))
                          ? classad_get_bool(request, ATTR("MyJobs"), false)
                          : classad_has(request, ATTR("MyJobs"));
    query.only_totals = !limit || classad_get_bool(request, ATTR("SummaryOnly"), false);
    if (!query.only_totals && classad_get_bool(request, ATTR("IncludeClusterAd"), false)) {
        struct msg_query of_clusters = query;
        of_clusters.factories = true;
        if (!pass_rows(call, &listing, &of_clusters, NULL, err))
            return false;
        query.only_totals = classad_get_bool(request, ATTR("NoProcAds"), false) ||
                            (query.limit && query.limit <= listing.count);
        query.limit -= MIN(query.limit, listing.count);
    }
    return pass_rows(call, &listing, &query, summary, err);
}

bool serve_job_query(struct call *call, struct error *err)
{
    AUTO_AD struct classad *request = cedar_get_ad(call->stream);
    if (!cedar_finish(call->stream, err))
        return false;
    struct error failure;
    AUTO_AD struct classad *summary = NULL;
    bool listed = list_queue(call, request, &summary, &failure);
    AUTO_AD struct classad *last = classad_new(summary);
    classad_set_string(last, ATTR("MyType"), "Summary");
    classad_set_int(last, ATTR("ServerTime"), clock_wall_seconds());
    return send_last(call->stream, last, listed ? NULL : &failure, err);
}

static bool list_history(struct call *call, const struct classad *request, struct listing *listing,
                         struct error *err)
{
    const char *kind = classad_get_string(request, ATTR("HistoryRecordSource"), "");
    if (*kind && !text_equal_nocase(kind, "SCHEDD"))
        return error_set(err, ERROR_UNSUPPORTED,
                         "only the history of finished jobs is kept, and none of the kind %.100s", kind);
    AUTO_BUFFER struct buffer since = {0};
    struct msg_query query = read_query(listing, request, QUERY_HISTORY);
    query.since = request_expression(request, ATTR("Since"), &since);
    query.limit = (uint64_t)MAX(classad_get_int(request, ATTR("NumJobMatches"), 0), 0);
    query.scan_limit = (uint64_t)MAX(classad_get_int(request, ATTR("ScanLimit"), 0), 0);
    query.forwards = classad_get_bool(request, ATTR("HistoryReadForwards"), false);
    return pass_rows(call, listing, &query, NULL, err);
}

bool serve_history(struct call *call, struct error *err)
{
    AUTO_AD struct classad *request = cedar_get_ad(call->stream);
    if (!cedar_finish(call->stream, err))
        return false;
    struct error failure;
    AUTO_LISTING struct listing listing = {.stream = call->stream, .is_one_message = true};
    bool listed = list_history(call, request, &listing, &failure);
    AUTO_AD struct classad *last = classad_new(NULL);
    classad_set_int(last, ATTR("NumJobMatches"), (int64_t)listing.count);
    classad_set_int(last, ATTR("MalformedAds"), 0);
    return send_last(call->stream, last, listed ? NULL : &failure, err);
}
