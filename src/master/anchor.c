#include "master/anchor.h"

#include <sys/prctl.h>

#include "base/file.h"
#include "base/text.h"

/* Not the master's, so that whoever ends a master by its name does not end the jobs. */
#define ANCHOR_NAME "kuntur-jobs"

enum {
    LONGEST_FILE = 100
};

void anchor_take_name(void)
{
    (void)prctl(PR_SET_NAME, ANCHOR_NAME);
}

pid_t anchor_find(const char *pid_file, struct error *err)
{
    AUTO_BUFFER struct buffer number = {0}, name = {0};
    if (file_read(pid_file, LONGEST_FILE, &number, err)) {
        pid_t pid = (pid_t)strtol(buffer_text(&number), NULL, 10);
        AUTO_FREE char *path = xasprintf("/proc/%d/comm", pid);
        if (file_read(path, LONGEST_FILE, &name, err) && text_equal(buffer_text(&name), ANCHOR_NAME "\n"))
            return pid;
        error_set(err, ERROR_NOT_FOUND, "'%s' does not name a running " ANCHOR_NAME, pid_file);
    }
    error_prefix(err, "the jobs' service must be started first");
    return 0;
}
