/* witness.c: the chaos test's job, which keeps its own record of when and where it ran.
 *
 *     witness RECORDS NAME MILLISECONDS [RESULT]
 *
 * It adds these lines to RECORDS, in which RUN is a random number and TIME is the time since boot:
 *
 *     start RUN TIME NAME ATTEMPT NETWORK_NAMESPACE KEEPER
 *     alive RUN TIME
 *     end RUN TIME EXIT_CODE
 *
 * Its output, and the file RESULT, get "NAME RUN BYTES_OF_INPUT".
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    BEAT_MS = 200,
    LATER_ATTEMPT_MS = 1000, /* at most, so that a long job is not evicted for ever */
    EXIT_UNWRITTEN = 99,
    /* One run in so many fails, with a code of its own. More would look like a black hole. */
    FAILURE_ODDS = 64,
    FAILURE_CODES = 50
};

static long attempt_number(void)
{
    static const char key[] = "NumShadowStarts = ";
    FILE *ad = fopen(getenv("_CONDOR_JOB_AD") ?: "", "r");
    long number = 0;
    char line[4096];
    while (ad && !number && fgets(line, sizeof line, ad))
        if (strncmp(line, key, strlen(key)) == 0)
            number = strtol(line + strlen(key), NULL, 10);
    if (ad)
        (void)fclose(ad);
    return number;
}

static long count_input(void)
{
    char block[1 << 16];
    long total = 0;
    for (ssize_t got = 0; (got = read(STDIN_FILENO, block, sizeof block)) > 0;)
        total += got;
    return total;
}

static bool sign(int fd, const char *name, unsigned long run, long input)
{
    return dprintf(fd, "%s %lu %ld\n", name, run, input) > 0;
}

/* As a shell script does, since the kernel ends only a job's first process with its keeper. */
static void go_on_in_child(void)
{
    int status = 0;
    pid_t child = fork();
    if (child < 0 || (child > 0 && (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))))
        abort();
    if (child > 0)
        exit(WEXITSTATUS(status));
}

int main(int argc, char **argv)
{
    unsigned long run = 0;
    struct stat network;
    int records = argc < 4 ? -1 : open(argv[1], O_WRONLY | O_APPEND);
    if (records < 0 || getrandom(&run, sizeof run, 0) < 0 || stat("/proc/self/ns/net", &network) < 0)
        abort();
    long attempt = attempt_number(), length = strtol(argv[3], NULL, 10), now = clock_steady_ms();
    (void)dprintf(records, "start %lu %ld %s %ld %lu %d\n", run, now, argv[2], attempt, network.st_ino,
                  getppid());

    long end = now + (attempt > 1 ? MIN(length, LATER_ATTEMPT_MS) : length), input = count_input();
    if (length > BEAT_MS && run / FAILURE_ODDS % 2)
        go_on_in_child();
    while (now < end) {
        (void)usleep((useconds_t)(1000 * MIN(end - now, BEAT_MS)));
        if ((now = clock_steady_ms()) < end)
            (void)dprintf(records, "alive %lu %ld\n", run, now);
    }

    int code = run % FAILURE_ODDS ? 0 : (int)(1 + run / FAILURE_ODDS % FAILURE_CODES);
    if (!sign(STDOUT_FILENO, argv[2], run, input) ||
        (argc > 4 && !sign(creat(argv[4], 0644), argv[2], run, input)))
        code = EXIT_UNWRITTEN;
    (void)dprintf(records, "end %lu %ld %d\n", run, clock_steady_ms(), code);
    return code;
}
