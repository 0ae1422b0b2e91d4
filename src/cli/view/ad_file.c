#include "cli/view/ad_file.h"

#include <pwd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "cli/view/job_counts.h"
#include "client/ad_list.h"
#include "eventlog/follower.h"
#include "eventlog/logged_jobs.h"

struct scan {
    const struct fetch *fetch;
    const struct msg_query *query;
    struct expr *constraint, *since;
    struct evaluator *evaluator;
    struct intmap ids;
    struct strmap users;
    uint64_t scanned, selected;
    struct job_counts counts;
    int64_t server_time;
};

bool ad_file_read(const char *path, const enum classad_format *format, classad_visitor *visit, void *context,
                  struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_stdin = text_equal(path, "-");
    const char *name = is_stdin ? "standard input" : path;
    if (is_stdin ? !fd_read_all(STDIN_FILENO, name, AD_FILE_MAX_BYTES, &text, err)
                 : !file_read(path, AD_FILE_MAX_BYTES, &text, err))
        return false;
    struct bytes bytes = buffer_bytes(&text);
    return classad_read_all(bytes, format ? *format : classad_guess_format(bytes), name, visit, context, err);
}

/* A log names neither the program nor the owner, but it belongs to the latter. */
static bool read_event_log(const char *path, classad_visitor *visit, void *context, struct error *err)
{
    struct stat file;
    const struct passwd *owner = stat(path, &file) == 0 ? getpwuid(file.st_uid) : NULL;
    AUTO_AD struct classad *common = classad_new(NULL);
    classad_set_string(common, ATTR("Owner"), owner ? owner->pw_name : "???");
    classad_set_string(common, ATTR("Cmd"), "???");
    classad_set_string(common, ATTR("MyType"), "Job");
    classad_set_string(common, ATTR("UserLog"), path);
    classad_set_int(common, ATTR("JobPrio"), 0);
    AUTO_LOGGED_JOBS struct logged_jobs jobs = {.common = common};
    CLEANUP(log_follower_free) struct log_follower *log = log_follower_open(path, err);
    if (!log || !log_follower_drain(log, logged_jobs_note, &jobs, err))
        return false;
    VEC_FOREACH (job, &jobs.ads)
        if (!visit(*job, context))
            break;
    return true;
}

static bool read_source(const struct listing *listing, classad_visitor *visit, void *context,
                        struct error *err)
{
    const enum classad_format *format = listing->knows_file_format ? &listing->file_format : NULL;
    return listing->file_is_event_log ? read_event_log(listing->file, visit, context, err)
                                      : ad_file_read(listing->file, format, visit, context, err);
}

static bool has_id(const struct scan *scan, int64_t cluster, int64_t proc)
{
    return intmap_get(&scan->ids, job_id_key((struct job_id){(int32_t)cluster, (int32_t)proc}));
}

static bool is_target(const struct scan *scan, const struct classad *ad)
{
    int64_t cluster = classad_get_int(ad, ATTR("ClusterId"), -1);
    int64_t dag = scan->fetch->with_nodes ? classad_get_int(ad, ATTR("DAGManJobId"), -1) : -1;
    return !*scan->query->targets || has_id(scan, cluster, -1) ||
           has_id(scan, cluster, classad_get_int(ad, ATTR("ProcId"), -1)) || has_id(scan, dag, -1) ||
           has_id(scan, dag, 0) || strmap_get(&scan->users, classad_get_string(ad, ATTR("Owner"), "")) ||
           strmap_get(&scan->users, classad_get_string(ad, ATTR("User"), ""));
}

static bool is_true(struct scan *scan, const struct expr *expr, const struct classad *ad)
{
    return value_to_bool(eval_expr(scan->evaluator, expr, ad, NULL), false);
}

static void count_job(struct scan *scan, const struct classad *ad)
{
    job_counts_add(&scan->counts, ad);
    if (!scan->server_time)
        scan->server_time = classad_get_int(ad, ATTR("ServerTime"), 0);
}

static bool scan_ad(struct classad *ad, void *context)
{
    struct scan *scan = context;
    const struct msg_query *query = scan->query;
    if (scan->since && is_true(scan, scan->since, ad))
        return false;
    if (is_target(scan, ad) && (!scan->constraint || is_true(scan, scan->constraint, ad))) {
        count_job(scan, ad);
        if (!query->only_totals && !scan->fetch->visit(ad, scan->fetch->context))
            return false;
        if (++scan->selected == query->limit)
            return false;
    }
    return ++scan->scanned != query->scan_limit;
}

static bool scan_backwards(struct scan *scan, const struct listing *listing, struct error *err)
{
    AUTO_AD_LIST struct ad_list ads = {0};
    if (!read_source(listing, ad_list_add, &ads, err))
        return false;
    for (size_t i = ads.count; i && scan_ad(ads.items[i - 1], scan);)
        i--;
    return true;
}

static bool scan_by_id(struct scan *scan, const struct listing *listing, struct error *err)
{
    __attribute__((cleanup(sort_keys_release))) struct sort_keys keys = {0};
    CLEANUP(sorter_free) struct sorter *sorter = sorter_new(&keys);
    if (!sort_keys_add(&keys, "ClusterId", false, err) || !sort_keys_add(&keys, "ProcId", false, err) ||
        !read_source(listing, sorter_add, sorter, err))
        return false;
    sorter_drain(sorter, scan_ad, scan);
    return true;
}

static struct classad *summarize(const struct scan *scan)
{
    struct classad *summary = classad_new(NULL);
    job_counts_put(&scan->counts, summary);
    classad_set_int(summary, ATTR("ServerTime"),
                    scan->server_time ? scan->server_time : clock_wall_seconds());
    return summary;
}

static void scan_release(struct scan *scan)
{
    expr_unref(scan->constraint);
    expr_unref(scan->since);
    evaluator_free(scan->evaluator);
    intmap_release(&scan->ids);
    strmap_release(&scan->users);
}

static bool parse_optional(const char *text, struct expr **expr, struct error *err)
{
    return !text || !*text || (*expr = expr_parse(text, CLASSAD_OLD, err));
}

bool ad_file_query(const struct listing *listing, const struct fetch *fetch, const struct msg_query *query,
                   struct classad **summary, struct error *err)
{
    __attribute__((cleanup(scan_release))) struct scan scan = {
        .fetch = fetch, .query = query, .evaluator = evaluator_new(), .users.ignore_case = true};
    if (!parse_optional(query->constraint, &scan.constraint, err) ||
        !parse_optional(query->since, &scan.since, err))
        return false;
    VEC_FOREACH (target, &listing->selection.targets) {
        struct job_id id;
        if (job_id_parse(*target, &id))
            (void)intmap_put(&scan.ids, job_id_key(id), *target);
        else
            (void)strmap_put(&scan.users, *target, *target);
    }

    bool is_backwards = query->source == QUERY_HISTORY && !query->forwards && !listing->file_is_event_log;
    bool ok = query->source == QUERY_QUEUE ? scan_by_id(&scan, listing, err)
              : is_backwards               ? scan_backwards(&scan, listing, err)
                                           : read_source(listing, scan_ad, &scan, err);
    if (ok && summary)
        *summary = summarize(&scan);
    return ok;
}
