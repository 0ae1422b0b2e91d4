#include "access/requests/chirp.h"

#include <fnmatch.h>

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/placing/attempt.h"
#include "access/placing/machines.h"
#include "access/users/agents.h"
#include "access/users/outbox.h"
#include "classad/print.h"
#include "line/line.h"

static void answer(struct client *client, const char *text)
{
    conn_send(client->conn, MSG(parcel, .kind = PARCEL_DATA, .bytes = bytes_of_text(text)));
    client_finish(client, MSG(parcel, .kind = PARCEL_EXIT));
}

static bool check_name(const char *name, struct error *err)
{
    return text_is_name(name) ||
           error_set(err, ERROR_INVALID, "'%.100s' is not the name of an attribute", name);
}

static bool get_attribute(struct client *client, struct job *job, char *const *words, struct error *err)
{
    if (!check_name(words[0], err))
        return false;
    AUTO_BUFFER struct buffer text = {0};
    if (!classad_print_attr(job->ad, attr_of(words[0]), CLASSAD_OLD, &text))
        buffer_add_text(&text, "UNDEFINED");
    buffer_add_char(&text, '\n');
    answer(client, buffer_text(&text));
    return true;
}

/* A job must not widen its own rights. */
static bool is_protected(const struct access *access, const struct job *job, const char *name)
{
    return job_ad_is_protected(attr_of(name)) ||
           job_ad_is_locked(access->service->config, job->ad, attr_of(name), false) ||
           text_equal_nocase(name, "WantIOProxy") || text_equal_nocase(name, "WantRemoteUpdates");
}

static bool set_attribute(struct client *client, struct job *job, char *const *words, struct error *err)
{
    struct access *access = client->access;
    if (!check_name(words[0], err) || !journal_check_space(access->journal, err))
        return false;
    if (is_protected(access, job, words[0]))
        return error_set(err, ERROR_DENIED, "a job cannot change its %s", words[0]);
    AUTO_AD struct classad *change = classad_new(NULL);
    if (!classad_set_parsed(change, attr_of(words[0]), words[1], err))
        return error_prefix(err, "the value of %s (a string needs double quotes)", words[0]);
    if (!job_ad_has_room(job->ad, change))
        return error_set(err, ERROR_LIMIT, "a job's attributes are limited to %d bytes", JOB_AD_MAX_BYTES);
    classad_update(job->ad, change);
    job_account(access, job);
    journal_save_job(access->journal, job);
    attempt_share_ad(access, job->attempt);
    job_settle(access, job);
    client_finish_when_durable(client, MSG(parcel, .kind = PARCEL_EXIT));
    return true;
}

static bool add_to_log(struct client *client, struct job *job, char *const *words, struct error *err)
{
    if (!journal_check_space(client->access->journal, err))
        return false;
    outbox_add(client->access->outbox, job, (struct log_event){.type = EVENT_GENERIC, .reason = words[0]});
    client_finish_when_durable(client, MSG(parcel, .kind = PARCEL_EXIT));
    return true;
}

static bool name_owner(struct client *client, struct job *job, char *const *words, struct error *err)
{
    (void)words, (void)err;
    AUTO_FREE char *text = xasprintf("%s\n", classad_get_string(job->ad, ATTR("User"), ""));
    answer(client, text);
    return true;
}

static const struct request {
    const char *name;
    size_t argument_count;
    enum chirp_right right;
    bool (*run)(struct client *client, struct job *job, char *const *words, struct error *err);
} requests[] = {
    {"get_job_attr", 1, CHIRP_READS, get_attribute},
    {"set_job_attr", 2, CHIRP_UPDATES, set_attribute},
    {"get_job_attr_delayed", 1, CHIRP_DELAYED, get_attribute},
    {"set_job_attr_delayed", 2, CHIRP_DELAYED, set_attribute},
    {"ulog", 1, CHIRP_UPDATES, add_to_log},
    {"whoami", 0, CHIRP_READS, name_owner},
};

static bool check_right(const struct job *job, const struct msg_chirp *chirp, enum chirp_right right,
                        struct error *err)
{
    if (!(chirp->rights & right))
        return error_set(err, ERROR_DENIED, "the machine does not allow that: see its ENABLE_CHIRP settings");
    bool wants_files = classad_get_bool(job->ad, ATTR("WantIOProxy"), false);
    return right == CHIRP_DELAYED ||
           (right == CHIRP_FILES ? wants_files
                                 : classad_get_bool(job->ad, ATTR("WantRemoteUpdates"), wants_files)) ||
           error_set(err, ERROR_DENIED, "the job needs 'want_io_proxy = true' in its submit file for that");
}

static bool check_prefix(const struct config *config, const char *name, struct error *err)
{
    const char *allowed = config_string(config, KNOB_CHIRP_DELAYED_UPDATE_PREFIX);
    AUTO_STRINGS struct strings patterns = {0};
    strings_split(&patterns, allowed, LIST_SEPARATORS);
    VEC_FOREACH (pattern, &patterns)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return error_set(err, ERROR_DENIED, "the name of a delayed attribute must match %s", allowed);
}

static bool pass_to_agent(struct client *client, const struct job *job, struct bytes request,
                          struct error *err)
{
    struct access *access = client->access;
    struct conn *agent = agents_connection(access, job->cluster->owner);
    if (!agent)
        return error_set(err, ERROR_UNAVAILABLE, "the access point cannot start the user's agent");
    const char *directory = classad_get_string(job->ad, ATTR("Iwd"), "/");
    if (!splice_to_agent(&access->splices, access->service->loop, client->conn, agent,
                         MSG(serve_chirp, .directory = directory, .request = request), err))
        return false;
    (void)client_detach(client);
    return true;
}

bool chirp_start(struct client *client, const struct msg_chirp *chirp, struct error *err)
{
    struct job *job = queue_find(client->access->queue, job_id_key(chirp->job));
    struct attempt *attempt = job ? job->attempt : NULL;
    if (!attempt || attempt->number != chirp->attempt || attempt->claim_id != chirp->claim)
        return error_set(err, ERROR_NOT_FOUND, "the access point has given up this run of the job");
    if (!peer_check_daemon(conn_peer(client->conn), ROLE_EXECUTE, attempt->machine->name, err))
        return false;
    /* Or what it logs would come before the event that tells of its start. */
    if (!(attempt->stages & STAGE_EXECUTING))
        return error_set(err, ERROR_UNAVAILABLE, "the access point has not heard that the job has started");
    AUTO_STRINGS struct strings words = {0};
    parcel_read_words(chirp->request, &words);
    for (const struct request *row = requests; row < requests + COUNT_OF(requests); row++)
        if (words.count == 1 + row->argument_count && text_equal(words.items[0], row->name))
            return check_right(job, chirp, row->right, err) &&
                   (row->right != CHIRP_DELAYED ||
                    check_prefix(client->access->service->config, words.items[1], err)) &&
                   row->run(client, job, words.items + 1, err);
    return check_right(job, chirp, CHIRP_FILES, err) && pass_to_agent(client, job, chirp->request, err);
}
