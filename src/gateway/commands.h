/* commands.h: the rows of commands.def, and their handlers. */
#pragma once

#include "gateway/call.h"

#define COMMAND(number, handler, role, permission) command_handler handler;
#include "gateway/commands.def"
#undef COMMAND

struct gateway_command {
    int number;
    command_handler *handler;
    enum role role;
    enum permission permission;
};

/* NULL if there is none. */
const struct gateway_command *gateway_command_of(int64_t number);
