#include "execute/jobs/streams.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdio.h>

#include "base/random.h"
#include "execute/jobs/agents.h"
#include "execute/jobs/job_order.h"
#include "execute/jobs/job_site.h"
#include "protocol/parcel.h"
#include "transfer/layout.h"

void streams_draw_cookie(struct run *run)
{
    (void)snprintf(run->cookie, sizeof run->cookie, "%016" PRIx64 "%016" PRIx64, random_u64(), random_u64());
}

void streams_print_config(const struct run *run, struct buffer *out)
{
    buffer_printf(out, "%s\n%s\n", run->claim->slot->execute->site->socket_path, run->cookie);
}

/* Whoever is given the connection sets its handler. */
static struct conn *dial_access(const struct run *run, const struct message *first)
{
    static const struct conn_handler none = {0};
    const struct link *link = run->claim->link;
    struct conn *conn = net_dial(link->execute->service->net, link->address, ROLE_ACCESS, &none, NULL);
    conn_send(conn, first);
    return conn;
}

static bool open_tail(const struct run *run, uint64_t stream, struct error *err)
{
    struct execute *execute = run->claim->slot->execute;
    struct conn *agent = agents_connection(run, err);
    if (!agent)
        return false;
    AUTO_LAYOUT struct layout layout = layout_of_job(run->ad, run->is_staged);
    const struct message *order =
        MSG(serve_tail, .sandbox = run->sandbox,
            .directory = run->is_staged ? run->sandbox : classad_get_string(run->ad, ATTR("Iwd"), "/"),
            .output = job_stream_path(&layout.output), .error = job_stream_path(&layout.error));
    struct conn *conn = dial_access(run, MSG(stream_join, .stream = stream, .claim = run->claim->id));
    if (splice_to_agent(&execute->splices, execute->service->loop, conn, agent, order, err))
        return true;
    conn_close(conn);
    return false;
}

static bool open_shell(struct run *run, uint64_t stream, struct error *err)
{
    if (!run_is_allowed_by(run, KNOB_ENABLE_SSH_TO_JOB))
        return error_set(err, ERROR_DENIED, "ENABLE_SSH_TO_JOB on %s does not allow entering this job",
                         run->claim->slot->name);
    if (run->suspended_at || run->stop != RUN_NOT_STOPPED)
        return error_set(err, ERROR_UNAVAILABLE, "the job is %s",
                         run->suspended_at ? "suspended" : "being stopped");
    return job_order_send_shell(run, stream, err);
}

void streams_open(struct claim *claim, struct link *link, const struct msg_stream_wanted *wanted)
{
    struct run *run = claim ? claim->run : NULL;
    struct error err;
    if (!run_is_attempt(run, wanted->job, wanted->attempt) || run->phase != RUN_EXECUTING || !run->pid)
        error_fill(&err, ERROR_UNAVAILABLE, "the job's program is not running");
    else if (wanted->purpose > STREAM_SHELL)
        error_fill(&err, ERROR_UNSUPPORTED, "the job's machine cannot do that; it may be an older Kuntur");
    else if (wanted->purpose == STREAM_TAIL ? open_tail(run, wanted->stream, &err)
                                            : open_shell(run, wanted->stream, &err))
        return;
    link_send(link, MSG(stream_refused, .stream = wanted->stream, .kind = err.kind, .text = err.text));
}

static const struct run *run_with_cookie(const struct execute *execute, struct bytes words)
{
    const struct claim *claim = NULL;
    for (size_t at = 0; words.size >= RUN_COOKIE_BYTES && (claim = intmap_next(&execute->claims, &at));)
        if (run_is_active(claim->run) && *claim->run->cookie &&
            CRYPTO_memcmp(claim->run->cookie, words.data, RUN_COOKIE_BYTES) == 0)
            return claim->run;
    return NULL;
}

static unsigned chirp_rights(const struct config *config)
{
    if (!config_bool(config, KNOB_ENABLE_CHIRP))
        return 0;
    return CHIRP_READS | (config_bool(config, KNOB_ENABLE_CHIRP_UPDATES) ? CHIRP_UPDATES : 0) |
           (config_bool(config, KNOB_ENABLE_CHIRP_DELAYED) ? CHIRP_DELAYED : 0) |
           (config_bool(config, KNOB_ENABLE_CHIRP_IO) ? CHIRP_FILES : 0);
}

bool streams_take_call(struct execute *execute, struct conn *conn, const struct msg_parcel *call,
                       struct error *err)
{
    const struct run *run =
        call->kind == PARCEL_CALL && conn_peer(conn)->is_local ? run_with_cookie(execute, call->bytes) : NULL;
    if (!run)
        return error_set(err, ERROR_DENIED, "no job that runs on this machine has that cookie");
    struct bytes request = {call->bytes.data + RUN_COOKIE_BYTES, call->bytes.size - RUN_COOKIE_BYTES};
    const struct message *first =
        call->number ? MSG(stream_join, .stream = (uint64_t)call->number, .claim = run->claim->id)
                     : MSG(chirp, .claim = run->claim->id, .job = run->job, .attempt = run->attempt,
                           .rights = chirp_rights(execute->service->config), .request = request);
    splice_join(&execute->splices, conn, dial_access(run, first));
    return true;
}
