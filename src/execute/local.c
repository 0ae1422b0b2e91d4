#include "execute/local.h"

#include "base/file.h"
#include "cgroup/place.h"
#include "execute/claims.h"

bool local_prepare(const struct service *service, struct error *err)
{
    /* Those are the execute daemon's, which names them after keepers whose numbers may equal ours. */
    (void)unsetenv(CGROUP_PLACE_VARIABLE);
    return directory_make(config_string(service->config, KNOB_EXECUTE), 0755, err);
}

void local_connect_access(struct execute *execute)
{
    link_connect(links_get(execute->links, "of this host", net_address(execute->service->net)));
}

struct claim *local_claim(struct link *link, uint64_t id)
{
    struct execute *execute = link->execute;
    if (execute->is_stopping || intmap_get(&execute->claims, id))
        return NULL;
    struct error full;
    AUTO_AD struct classad *no_requests = classad_new(NULL);
    struct slot *slot = slot_carve(execute->slots.items[0], no_requests, &full);
    return slot ? claim_new(slot, id, link, "", 0, NULL) : NULL;
}
