#include "cli/command.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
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

bool output_takes_colour(void)
{
    return isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "");
}

int command_fail(const struct error *err)
{
    (void)fflush(stdout);
    (void)fprintf(stderr, "ERROR: %s\n", err->text);
    return 1;
}

bool command_become(const char *words[], struct error *err)
{
    AUTO_FREE char *program = path_beside_program(words[0]);
    const char *name = words[0];
    words[0] = program;
    (void)execv(program, (char **)words);
    words[0] = name;
    return error_from_errno(err, "cannot run '%s'", program);
}
