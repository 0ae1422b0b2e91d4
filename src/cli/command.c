#include "cli/command.h"

#include <stdio.h>
#include <string.h>

const char *option_modifiers(const char *argument, const char *name, size_t shortest)
{
    if (argument[0] != '-')
        return NULL;
    argument += argument[1] == '-' ? 2 : 1;
    size_t length = strcspn(argument, ":");
    if (!length || length < shortest || strncmp(argument, name, length) != 0)
        return NULL;
    return argument + length + (argument[length] == ':');
}

bool option_is(const char *argument, const char *name, size_t shortest)
{
    return option_modifiers(argument, name, shortest) && !strchr(argument, ':');
}

int command_fail(const struct error *err)
{
    (void)fflush(stdout);
    (void)fprintf(stderr, "ERROR: %s\n", err->text);
    return 1;
}
