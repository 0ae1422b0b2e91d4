#include "cli/options/spelling.h"

#include <string.h>

#include "base/text.h"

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

char *option_joined_value(char *argument)
{
    char *end = argument + strcspn(argument, "=:");
    return text_after(argument, "--") && *end == '=' ? end + 1 : NULL;
}
