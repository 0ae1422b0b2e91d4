#include "execute/jobs/agents.h"

#include "base/log.h"
#include "execute/jobs/run_files.h"
#include "execute/machine/plugins.h"
#include "service/agent_use.h"

enum {
    /* Twice what disk_guard.c takes for a full disk at most, unless it is told otherwise. */
    LEAST_CACHE_FLOOR_MB = 256
};

struct agent {
    struct agents *agents;
    char *user;
    struct conn *conn;
    struct agent_use use;
    struct intmap runs; /* by move; a run does not end while it has one */
};

struct agents {
    struct execute *execute;
    struct strmap by_user;
    uint64_t last_move;
};

struct agents *agents_new(struct execute *execute)
{
    struct agents *agents = NEW(struct agents);
    agents->execute = execute;
    return agents;
}

static void agent_free(struct agent *agent)
{
    intmap_release(&agent->runs);
    free(agent->user);
    free(agent);
}

void agents_free(struct agents *agents)
{
    struct agent *agent = NULL;
    for (size_t at = 0; (agent = strmap_next(&agents->by_user, &at, NULL));) {
        conn_close(agent->conn);
        agent_free(agent);
    }
    strmap_release(&agents->by_user);
    free(agents);
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    (void)conn;
    struct agent *agent = context;
    if (agent_use_hear(&agent->use, agent->agents->execute->service, message, err))
        return !agent->use.is_over;
    struct run *run =
        message->type == MSG_FILES_MOVED ? intmap_remove(&agent->runs, message->files_moved.move) : NULL;
    if (!run)
        return message_unexpected(message, err);
    run_hear_agent(run, &message->files_moved);
    return true;
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct agent *agent = context;
    if (!agent->use.is_over)
        log_warning("lost the agent of %s: %s", agent->user, why->text);
    strmap_remove(&agent->agents->by_user, agent->user);
    struct run *run = NULL;
    for (size_t at = 0; (run = intmap_next(&agent->runs, &at));)
        run_hear_agent(run, &(struct msg_files_moved){.unreachable = true,
                                                      .reason = "the agent that moves the job's files died"});
    agent_free(agent);
}

/* Owners who share an account here share no agent. */
static char *key_of(const struct run *run)
{
    return xasprintf("%s as %s", classad_get_string(run->ad, ATTR("User"), ""), run->account);
}

static struct agent *agent_for(struct agents *agents, const struct run *run, struct error *err)
{
    static const struct conn_handler handler = {.on_message = on_message, .on_close = on_close};
    AUTO_FREE char *user = key_of(run);
    struct agent *agent = strmap_get(&agents->by_user, user);
    if (agent) {
        agent_use_note(&agent->use);
        return agent;
    }
    int fd = service_spawn(agents->execute->service, HELPER_AGENT, run->account, err);
    if (fd < 0)
        return NULL;
    agent = NEW(struct agent);
    *agent = (struct agent){.agents = agents, .user = xstrdup(user)};
    agent->conn = conn_adopt(agents->execute->service->loop, fd, &handler, agent);
    agent_use_note(&agent->use);
    strmap_put(&agents->by_user, user, agent);
    return agent;
}

bool agents_move(struct run *run, struct error *err)
{
    struct agents *agents = run->claim->slot->execute->agents;
    struct agent *agent = agent_for(agents, run, err);
    if (!agent)
        return false;
    const struct config *config = agents->execute->service->config;
    bool is_output = run->phase != RUN_FETCHING;
    int64_t floor_mb =
        MAX(2 * MIN(config_int(config, KNOB_HEALTH_MIN_FREE_DISK), INT32_MAX), LEAST_CACHE_FLOOR_MB);
    const struct msg_move_files request = {
        .move = run->move = ++agents->last_move,
        .output = is_output,
        .job_failed = is_output && run_has_failed(run),
        .evicted = run->ending.outcome != OUTCOME_NONE,
        .job = run->job,
        .attempt = run->attempt,
        .cluster = classad_parent(run->ad),
        .ad = run->ad,
        .sandbox = run->sandbox,
        .access_address = run->claim->link->address,
        .ticket = buffer_bytes(&run->ticket),
        .manifest = buffer_bytes(&run->manifest),
        .purpose = run->purpose,
        .streamed_output = run->streamed_output,
        .streamed_error = run->streamed_error,
        .plugins = plugins_list(agents->execute->plugins),
        .plugin_seconds = config_int(config, KNOB_MAX_FILE_TRANSFER_PLUGIN_LIFETIME),
        .stall_seconds = config_int(config, KNOB_URL_STALL_TIMEOUT),
        .url_retries = config_int(config, KNOB_URL_RETRIES),
        .cache_bytes = config_int(config, KNOB_INPUT_CACHE_SIZE),
        .cache_floor_bytes = floor_mb << 20,
    };
    intmap_put(&agent->runs, run->move, run);
    conn_send(agent->conn, MSG_FROM(move_files, request));
    return true;
}

struct conn *agents_connection(const struct run *run, struct error *err)
{
    const struct agent *agent = agent_for(run->claim->slot->execute->agents, run, err);
    return agent ? agent->conn : NULL;
}

void agents_cancel(const struct run *run)
{
    AUTO_FREE char *user = key_of(run);
    const struct agent *agent = strmap_get(&run->claim->slot->execute->agents->by_user, user);
    if (agent)
        conn_send(agent->conn, MSG(move_cancel, .move = run->move));
}
