/* job_list.c: a page of jobs. The access point filters them, and the cursor is the id of the last one shown.
 */
#include "classad/eval.h"
#include "web/job_facts.h"
#include "web/routes.h"
#include "web/search.h"

enum {
    USUAL_JOBS = 50,
    MOST_JOBS = 1000
};

struct job_page {
    json_t *jobs;
    size_t limit;
    struct job_id cursor;
    bool is_before_cursor; /* history has no order that a constraint could name, so it is read past */
    bool stops_itself, has_more;
};

static bool add_job(struct classad *job, void *context)
{
    struct job_page *page = context;
    if (page->is_before_cursor)
        page->is_before_cursor = job_id_key(job_id_of(job)) != job_id_key(page->cursor);
    else if (json_array_size(page->jobs) < page->limit)
        job_describe(job, append_object(page->jobs));
    else
        page->has_more = true;
    return !page->has_more || !page->stops_itself;
}

/* The access point keeps a count of each status, and counts nothing else unasked. */
static void put_total(const struct job_search *search, const struct classad *summary, json_t *answer)
{
    if (search->words || search->owner || search->machine || search->dag || search->is_dag ||
        search->constraint)
        return;
    AUTO_FREE char *name = xasprintf("Allusers%s", search->status ?: "Jobs");
    attr_id count = attr_find(name);
    if (count && !text_equal(search->status ?: "", "completed"))
        put_int(answer, "total", classad_get_int(summary, count, 0));
}

bool get_jobs(struct call *call, struct error *err)
{
    static const char *const sources[] = {[QUERY_QUEUE] = "queue", [QUERY_HISTORY] = "history", NULL};
    const struct job_search search = {call_parameter(call, "q"),         call_parameter(call, "status"),
                                      call_parameter(call, "owner"),     call_parameter(call, "machine"),
                                      call_parameter(call, "dag"),       call_parameter(call, "is_dag"),
                                      call_parameter(call, "constraint")};
    const char *cursor = call_parameter(call, "cursor");
    size_t source = QUERY_QUEUE;
    int64_t limit = USUAL_JOBS;
    AUTO_BUFFER struct buffer targets = {0}, wanted = {0}, constraint = {0};
    if (!choose_word("source", call_parameter(call, "source"), sources, &source, err) ||
        !call_number(call, "limit", MOST_JOBS, &limit, err) ||
        !search_compose(&search, &targets, &wanted, err))
        return false;
    struct job_page page = {.jobs = put_array(call->answer, "jobs"), .limit = (size_t)limit};
    if (cursor && !job_id_parse(cursor, &page.cursor))
        return error_set(err, ERROR_INVALID, "cursor must be the 'next' of an earlier page");
    page.stops_itself = page.is_before_cursor = cursor && source == QUERY_HISTORY;
    if (cursor && source == QUERY_QUEUE)
        search_require(&constraint, "ClusterId > %d || (ProcId > %d && ClusterId == %d)", page.cursor.cluster,
                       page.cursor.proc, page.cursor.cluster);
    if (wanted.size)
        search_require(&constraint, "%s", wanted.data);

    const struct msg_query query = {.source = source,
                                    .targets = buffer_text(&targets),
                                    .constraint = buffer_text(&constraint),
                                    .projection = JOB_PROJECTION,
                                    .limit = page.stops_itself ? 0 : page.limit + 1};
    struct channel *access = call_channel(call, ROLE_ACCESS, err);
    AUTO_AD struct classad *summary = NULL;
    if (!access || !client_query(access, &query, add_job, &page, &summary, err))
        return false;
    json_object_set(call->answer, "next",
                    page.has_more ? json_object_get(json_array_get(page.jobs, page.limit - 1), "id")
                                  : json_null());
    if (!cursor && !page.has_more)
        put_int(call->answer, "total", (int64_t)json_array_size(page.jobs));
    else if (source == QUERY_QUEUE)
        put_total(&search, summary, call->answer);
    return true;
}
