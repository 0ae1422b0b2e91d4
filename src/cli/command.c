#include "cli/command.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/version.h"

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

int command_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    struct error err;
    error_fill_from_errno(&err, "cannot write the output");
    return command_fail(&err);
}

void command_print_version(void)
{
    (void)puts(CONDOR_VERSION_STRING "\n" CONDOR_PLATFORM_STRING);
}

bool command_become(const char *const words[], struct error *err)
{
    AUTO_FREE char *program = path_beside_program(words[0]);
    (void)execv(program, (char **)words);
    return error_from_errno(err, "cannot run '%s'", program);
}
