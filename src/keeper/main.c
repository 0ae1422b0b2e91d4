/* main.c: kuntur-keeper, which the master starts for the execute daemon. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "keeper/keeper.h"

enum {
    DAEMON_FD = 3 /* where the master leaves every helper's socket */
};

int main(void)
{
    struct stat given;
    if (fstat(DAEMON_FD, &given) < 0 || !S_ISSOCK(given.st_mode)) {
        (void)fputs("kuntur-keeper: this program is started by condor_master, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    return keeper_main(DAEMON_FD);
}
