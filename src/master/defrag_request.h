/* defrag_request.h: DEFRAG in DAEMON_LIST starts no program. It asks the pool's manager to defragment. */
#pragma once

#include "config/config.h"
#include "protocol/message.h"

#define DEFRAG_SUBSYSTEM "DEFRAG"

bool defrag_is_listed(const struct config *config);
/* This host's DEFRAG_* settings, borrowed from the configuration. */
bool defrag_request_read(const struct config *config, struct msg_defrag *request, struct error *err);
