/* The queue session: a series of small calls that submit and edit jobs, in transactions.
 *
 * Only the commit's answer can carry a reason, and most calls have none at all. So the first failure in
 * building jobs is kept, later calls seem to succeed, and the commit tells of it.
 */
#include <errno.h>

#include "base/log.h"
#include "client/jobs.h"
#include "gateway/commands.h"
#include "gateway/queue/edits.h"
#include "gateway/queue/new_jobs.h"

#define ITEMS_NAME "items" /* the digest names it as its file */

enum {
    PATIENCE_MS = 15 * 60 * 1000, /* a script may work between the calls of one transaction */
    MOST_ITEM_BYTES = 256 << 20,
    ITEM_BLOCK_BYTES = 1 << 20,

    FLAG_NO_ANSWER = 1 << 1,
    FLAG_ONLY_TRY = 1 << 5,
    RESULT_TOO_MANY_JOBS = -4,
};

enum call_number {
    CALL_NEW_CLUSTER = 10002,
    CALL_NEW_JOB = 10003,
    CALL_DESTROY_CLUSTER = 10004,
    CALL_SET = 10006,
    CALL_COMMIT = 10007,
    CALL_SET_WHERE = 10021,
    CALL_BEGIN = 10023,
    CALL_ABORT = 10024,
    CALL_SET_WITH_FLAGS = 10027,
    CALL_CLOSE = 10028,
    CALL_ACT_AS = 10030,
    CALL_COMMIT_WITH_FLAGS = 10031,
    CALL_SET_WHERE_WITH_FLAGS = 10032,
    CALL_CAPABILITIES = 10036,
    CALL_DIGEST = 10037,
    CALL_ITEMS = 10039,
};

struct session {
    struct call *call;
    struct cedar *stream;
    struct buffer constraint, name, value;

    /* The transaction. */
    struct new_jobs *jobs;
    int32_t cluster, next_proc, room;
    struct edits edits;
    bool has_failed;
    struct error failure;
};

static void end_transaction(struct session *session)
{
    new_jobs_free(TAKE(session->jobs));
    edits_clear(&session->edits);
    session->cluster = 0;
    session->has_failed = false;
}

static void fail(struct session *session, const struct error *why)
{
    if (!session->has_failed)
        session->failure = *why;
    session->has_failed = true;
}

static const char *get_text(struct session *session, struct buffer *storage)
{
    buffer_truncate(storage, 0);
    return cedar_get_text(session->stream, storage);
}

static bool answer(struct session *session, int64_t result, struct error *err)
{
    cedar_put_int(session->stream, result);
    return cedar_send(session->stream, err);
}

static int errno_of(const struct error *why)
{
    switch (why->kind) {
    case ERROR_NOT_FOUND:
        return ENOENT;
    case ERROR_DENIED:
        return EACCES;
    case ERROR_UNSUPPORTED:
        return ENOSYS;
    case ERROR_INVALID:
    case ERROR_LIMIT:
        return EINVAL;
    default:
        return EIO;
    }
}

/* The caller learns only a number, so the reason goes to the log. */
static bool refuse_with(struct session *session, int64_t result, const struct error *why, struct error *err)
{
    if (why->kind != ERROR_NOT_FOUND)
        log_info("refused a queue call from %s: %s", session->call->user, why->text);
    cedar_put_int(session->stream, result);
    return answer(session, errno_of(why), err);
}

static bool refuse(struct session *session, const struct error *why, struct error *err)
{
    return refuse_with(session, -1, why, err);
}

static bool refuse_with_reason(struct session *session, const struct error *why, struct error *err)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("ErrorReason"), why->text);
    classad_set_int(ad, ATTR("ErrorCode"), errno_of(why));
    cedar_put_int(session->stream, -1);
    cedar_put_int(session->stream, errno_of(why));
    cedar_put_ad(session->stream, ad, NULL);
    return cedar_send(session->stream, err);
}

static bool on_capabilities(struct session *session, struct error *err)
{
    if (!cedar_finish(session->stream, err))
        return false;
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_bool(ad, ATTR("LateMaterialize"), true);
    classad_set_int(ad, ATTR("LateMaterializeVersion"), 2);
    cedar_put_ad(session->stream, ad, NULL);
    return cedar_send(session->stream, err);
}

static bool on_new_cluster(struct session *session, struct error *err)
{
    if (!cedar_finish(session->stream, err))
        return false;
    struct error why;
    if (!session->has_failed &&
        ((!session->jobs && !(session->jobs = new_jobs_open(session->call, &why))) ||
         !new_jobs_start_cluster(session->jobs, &session->cluster, &session->room, &why)))
        fail(session, &why);
    session->next_proc = 0;
    return session->has_failed ? refuse_with_reason(session, &session->failure, err)
                               : answer(session, session->cluster, err);
}

static bool check_cluster(const struct session *session, int64_t cluster, struct error *why)
{
    return (session->cluster && cluster == session->cluster) ||
           error_set(why, ERROR_DENIED, "cluster %lld is not the one that is being submitted",
                     (long long)cluster);
}

/* Serves a call whose only argument is the cluster that is being submitted. */
static bool about_cluster(struct session *session, bool (*serve)(struct session *, struct error *),
                          struct error *err)
{
    int64_t cluster = cedar_get_int(session->stream);
    struct error why;
    return cedar_finish(session->stream, err) &&
           (check_cluster(session, cluster, &why) ? serve(session, err) : refuse(session, &why, err));
}

static bool on_new_job(struct session *session, struct error *err)
{
    struct error why;
    if (session->next_proc >= session->room) {
        error_fill(&why, ERROR_LIMIT,
                   "that is more jobs than MAX_JOBS_PER_SUBMISSION allows; submit them in parts");
        fail(session, &why);
        return refuse_with(session, RESULT_TOO_MANY_JOBS, &why, err);
    }
    if (!session->has_failed && !new_jobs_start_job(session->jobs, &why))
        fail(session, &why);
    return answer(session, session->next_proc++, err);
}

static bool on_destroy_cluster(struct session *session, struct error *err)
{
    struct error why;
    error_fill(&why, ERROR_INVALID, "cluster %d was withdrawn, and the whole transaction with it",
               session->cluster);
    fail(session, &why);
    return answer(session, 0, err);
}

/* Reads what every call that sets an attribute ends with. */
static bool read_setting(struct session *session, bool has_flags, uint8_t *flags, struct error *err)
{
    (void)get_text(session, &session->value);
    (void)get_text(session, &session->name);
    *flags = has_flags ? cedar_get_byte(session->stream) : 0;
    return cedar_finish(session->stream, err);
}

static struct expr *parse_setting(const struct session *session, attr_id *attr, struct error *why)
{
    const char *name = buffer_text(&session->name);
    if (!text_is_name(name) || !(*attr = attr_of(name))) {
        error_fill(why, ERROR_INVALID, "'%.100s' cannot name an attribute", name);
        return NULL;
    }
    struct expr *value = expr_parse(buffer_text(&session->value), CLASSAD_OLD, why);
    if (!value)
        error_prefix(why, "the value of %s", name);
    return value;
}

static bool edit_queue(struct session *session, const char *target, const char *constraint, uint8_t flags,
                       int64_t *count, struct error *why)
{
    attr_id attr = 0;
    AUTO_EXPR struct expr *value = parse_setting(session, &attr, why);
    if (!value)
        return false;
    AUTO_AD struct classad *changes = classad_new(NULL);
    classad_set_expr(changes, attr, value);
    const struct edit edit = {target, constraint, changes};
    return edit_try(session->call, &edit, count, why) &&
           (flags & FLAG_ONLY_TRY || edits_add(&session->edits, &edit, why));
}

static bool set_in_new_job(struct session *session, struct job_id id, struct error *why)
{
    if (session->has_failed)
        return true;
    attr_id attr = 0;
    AUTO_EXPR struct expr *value = parse_setting(session, &attr, why);
    if (value && new_jobs_set(session->jobs, id, attr, value, session->name.size + session->value.size, why))
        return true;
    fail(session, why);
    return false;
}

static bool set_by_id(struct session *session, int64_t cluster, int64_t proc, uint8_t flags,
                      struct error *why)
{
    if (cluster < 1 || cluster > INT32_MAX || proc < -1 || proc > INT32_MAX)
        return error_set(why, ERROR_NOT_FOUND, "there is no job %lld.%lld", (long long)cluster,
                         (long long)proc);
    struct job_id id = {(int32_t)cluster, (int32_t)proc};
    if (new_jobs_has(session->jobs, cluster))
        return set_in_new_job(session, id, why);
    AUTO_FREE char *target = job_id_target(id);
    int64_t count;
    return edit_queue(session, target, "", flags, &count, why);
}

static bool on_set(struct session *session, bool has_flags, struct error *err)
{
    int64_t cluster = cedar_get_int(session->stream), proc = cedar_get_int(session->stream);
    uint8_t flags;
    if (!read_setting(session, has_flags, &flags, err))
        return false;
    struct error why;
    bool is_set = set_by_id(session, cluster, proc, flags, &why);
    if (!(flags & FLAG_NO_ANSWER))
        return is_set ? answer(session, 0, err) : refuse(session, &why, err);
    if (!is_set)
        fail(session, &why);
    return true;
}

static bool on_set_where(struct session *session, bool has_flags, struct error *err)
{
    const char *constraint = get_text(session, &session->constraint);
    uint8_t flags;
    if (!read_setting(session, has_flags, &flags, err))
        return false;
    struct error why;
    int64_t count = 0;
    return edit_queue(session, "", constraint, flags, &count, &why) ? answer(session, count, err)
                                                                    : refuse(session, &why, err);
}

static int64_t count_rows(const struct buffer *items)
{
    int64_t rows = 0;
    for (size_t i = 0; i < items->size; i++)
        rows += items->data[i] == '\n' || i + 1 == items->size;
    return rows;
}

static bool on_items(struct session *session, struct error *err)
{
    int64_t cluster = cedar_get_int(session->stream);
    (void)cedar_get_int(session->stream);
    AUTO_BUFFER struct buffer items = {0};
    struct error why;
    bool is_wanted = check_cluster(session, cluster, &why); /* so that a mere reader holds no memory */
    while (is_wanted && items.size <= MOST_ITEM_BYTES &&
           cedar_get_bytes(session->stream, ITEM_BLOCK_BYTES, &items))
        continue;
    if (!cedar_finish(session->stream, err))
        return false;
    cedar_put_text(session->stream, ITEMS_NAME);
    cedar_put_int(session->stream, count_rows(&items));
    if (items.size > MOST_ITEM_BYTES) {
        error_fill(&why, ERROR_LIMIT, "the item data is too large: the limit is %d bytes", MOST_ITEM_BYTES);
        fail(session, &why);
        return refuse(session, &why, err);
    }
    if (!is_wanted)
        return refuse(session, &why, err);
    if (!session->has_failed)
        new_jobs_set_items(session->jobs, &items);
    return answer(session, 0, err);
}

static bool on_digest(struct session *session, struct error *err)
{
    int64_t cluster = cedar_get_int(session->stream), most_at_once = cedar_get_int(session->stream);
    (void)get_text(session, &session->name);
    const char *digest = get_text(session, &session->value);
    if (!cedar_finish(session->stream, err))
        return false;
    struct error why;
    if (!check_cluster(session, cluster, &why))
        return refuse(session, &why, err);
    if (!*digest) {
        error_fill(&why, ERROR_UNSUPPORTED, "a submit digest must be sent, and not named as a file");
        fail(session, &why);
    }
    if (!session->has_failed)
        new_jobs_set_digest(session->jobs, digest, most_at_once);
    return answer(session, 0, err);
}

static bool on_commit(struct session *session, struct error *err)
{
    if (!cedar_finish(session->stream, err))
        return false;
    AUTO_STRINGS struct strings warnings = {0};
    bool is_done = !session->has_failed &&
                   (!session->jobs || new_jobs_commit(session->jobs, &warnings, &session->failure)) &&
                   edits_commit(&session->edits, session->call, &session->failure);
    end_transaction(session);
    if (!is_done)
        return refuse_with_reason(session, &session->failure, err);
    AUTO_AD struct classad *ad = classad_new(NULL);
    AUTO_BUFFER struct buffer text = {0};
    strings_join(&warnings, "\n", &text);
    if (text.size)
        classad_set_string(ad, ATTR("WarningReason"), buffer_text(&text));
    cedar_put_int(session->stream, 0);
    cedar_put_ad(session->stream, ad, NULL);
    return cedar_send(session->stream, err);
}

static bool on_act_as(struct session *session, struct error *err)
{
    const char *owner = get_text(session, &session->name), *rest = text_after(owner, session->call->user);
    if (!cedar_finish(session->stream, err))
        return false;
    if (!*owner || (rest && (!*rest || (*rest == '@' && text_equal_nocase(rest + 1, session->call->domain)))))
        return answer(session, 0, err);
    struct error why;
    error_fill(&why, ERROR_DENIED, "acting as another user is not supported");
    return refuse(session, &why, err);
}

static bool serve_call(struct session *session, int64_t number, struct error *err)
{
    switch (number) {
    case CALL_SET:
    case CALL_SET_WITH_FLAGS:
        return on_set(session, number == CALL_SET_WITH_FLAGS, err);
    case CALL_SET_WHERE:
    case CALL_SET_WHERE_WITH_FLAGS:
        return on_set_where(session, number == CALL_SET_WHERE_WITH_FLAGS, err);
    case CALL_NEW_CLUSTER:
        return on_new_cluster(session, err);
    case CALL_NEW_JOB:
        return about_cluster(session, on_new_job, err);
    case CALL_DESTROY_CLUSTER:
        return about_cluster(session, on_destroy_cluster, err);
    case CALL_ITEMS:
        return on_items(session, err);
    case CALL_DIGEST:
        return on_digest(session, err);
    case CALL_COMMIT:
    case CALL_COMMIT_WITH_FLAGS:
        return on_commit(session, err);
    case CALL_ABORT:
        end_transaction(session);
        return cedar_finish(session->stream, err) && answer(session, 0, err);
    case CALL_BEGIN:
        return cedar_finish(session->stream, err) && answer(session, 0, err);
    case CALL_ACT_AS:
        return on_act_as(session, err);
    case CALL_CAPABILITIES:
        return on_capabilities(session, err);
    default:
        /* Clients take a refusal of the calls that read jobs to mean that there are none, so we hang up. */
        return error_set(err, ERROR_UNSUPPORTED, "the queue call %lld is not supported", (long long)number);
    }
}

bool serve_queue_session(struct call *call, struct error *err)
{
    struct session session = {.call = call, .stream = call->stream};
    cedar_set_patience(call->stream, PATIENCE_MS);
    bool is_sound = true;
    while (is_sound) {
        int64_t number = cedar_get_int(call->stream);
        if (number == CALL_CLOSE)
            break;
        is_sound = cedar_check(call->stream, err) && serve_call(&session, number, err);
    }
    end_transaction(&session);
    buffer_release(&session.constraint);
    buffer_release(&session.name);
    buffer_release(&session.value);
    return is_sound;
}
