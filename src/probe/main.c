/* kuntur-probe DIRECTORY PROGRAM [ARGUMENT]...
 *
 * Its last act is to tell the daemon how the program ended: with its exit status, or else in words.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "probe/supervise.h"

int main(int argc, char **argv)
{
    if (argc < 3) {
        (void)fputs("kuntur-probe is started by the execute daemon\n", stderr);
        return 2;
    }
    descriptors_close_from(STDERR_FILENO + 1);
    struct error err;
    int status = 0;
    if (!supervise(argv[1], argv + 2, &status, &err))
        (void)dprintf(STDIN_FILENO, "%s", err.text);
    else if (WIFSIGNALED(status))
        (void)dprintf(STDIN_FILENO, "it was killed by signal %d", WTERMSIG(status));
    else
        (void)dprintf(STDIN_FILENO, "%d", WEXITSTATUS(status));
    return 0;
}
