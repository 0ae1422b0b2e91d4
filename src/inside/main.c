/* main.c: kuntur-inside, the part of Kuntur that runs among a job's processes. It is also condor_chirp. */
#include <stdio.h>

#include "inside/chirp.h"
#include "inside/entry.h"
#include "inside/launcher.h"
#include "inside/probe.h"
#include "inside/session.h"
#include "inside/supervisor.h"

int main(int argc, char **argv)
{
    if (argc && text_equal(basename(argv[0]), "condor_chirp"))
        return chirp_main(argc - 1, argv + 1);
    const char *mode = argc > 1 ? argv[1] : "";
    if (argc == 4 && (text_equal(mode, INSIDE_SHELL) || text_equal(mode, INSIDE_ENTER)))
        return entry_main(argv[2], argv[3], text_equal(mode, INSIDE_ENTER));
    if (text_equal(mode, INSIDE_WAIT))
        return sessions_await();
    if (argc == 3 && text_equal(mode, INSIDE_LAUNCH))
        return launcher_main(argv[2]);
    if (text_equal(mode, INSIDE_SUCCEED))
        return EXIT_SUCCESS;

    AUTO_PLAN struct container_plan plan = {0};
    char **rest = argc > 2 ? plan_parse(argv + 2, &plan) : NULL;
    if (rest && *rest && text_equal(mode, INSIDE_CONTAIN))
        return supervisor_main(&plan, rest);
    if (rest && *rest && text_equal(mode, INSIDE_PROBE))
        return probe_main(&plan, *rest);
    (void)fputs(INSIDE_PROGRAM ": this program is started with a job, not by hand\n", stderr);
    return EXIT_FAILURE;
}
