/* launcher.h: the first process in a container, and the job's parent there.
 *
 * It is given the job's command, variables and streams through the door, so the runtime sees none of them. It
 * passes signals on, starts shells and says exactly how the job ended. If its supervisor goes, so does the
 * container.
 */
#pragma once

/* Further first arguments of kuntur-inside. */
#define INSIDE_LAUNCH "launch" /* SANDBOX */
#define INSIDE_SUCCEED "true"

/* Where a container finds this program, also as condor_chirp. */
#define LAUNCHER_DIRECTORY "/.kuntur"
#define LAUNCHER LAUNCHER_DIRECTORY "/launcher"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

int launcher_main(const char *sandbox);
