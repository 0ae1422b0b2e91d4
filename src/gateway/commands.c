#include "gateway/commands.h"

static const struct gateway_command commands[] = {
#define COMMAND(number, handler, role, permission) {number, handler, role, PERMISSION_##permission},
#include "gateway/commands.def"
#undef COMMAND
};

const struct gateway_command *gateway_command_of(int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].number == number)
            return &commands[i];
    return NULL;
}

bool serve_nothing(struct call *call, struct error *err)
{
    (void)call, (void)err;
    return true;
}
