#include "cli/host/daemons.h"

#include "client/client.h"

struct classad *host_daemons(const struct config *config, const char *address, struct error *err)
{
    AUTO_CHANNEL struct channel *channel = channel_open(config, address, ROLE_MASTER, err);
    const struct message *answer = channel ? client_call(channel, MSG(who), MSG_DAEMONS, err) : NULL;
    if (!channel && !address && err->kind == ERROR_UNAVAILABLE)
        error_set(err, err->kind, "no pool is running on this host (%s); start it with 'kuntur up'",
                  err->text);
    return answer ? classad_ref(answer->daemons.ad) : NULL;
}
