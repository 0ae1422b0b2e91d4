#include "service/agent_use.h"

#include "base/clock.h"

void agent_use_note(struct agent_use *use)
{
    use->last_at = clock_steady_ms();
}

bool agent_use_hear(struct agent_use *use, const struct service *service, const struct message *message,
                    struct error *err)
{
    if (message->type != MSG_AGENT_IDLE) {
        agent_use_note(use);
        return false;
    }
    use->is_over = (clock_steady_ms() - use->last_at) / 1000 >=
                   MAX(config_int(service->config, KNOB_AGENT_IDLE_TIME), 1);
    error_set(err, ERROR_UNAVAILABLE, "the agent is no longer needed");
    return true;
}
