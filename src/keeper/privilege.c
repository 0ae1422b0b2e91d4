#include "keeper/privilege.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "keeper_protocol/start.h"

#define UNCHANGED ((uid_t)-1)

struct users {
    uid_t pool, acting, saved;
};

static struct users users_now(void)
{
    struct users users = {0};
    (void)getresuid(&users.pool, &users.acting, &users.saved);
    return users;
}

static bool is_held(struct users users)
{
    return users.saved == 0 && users.pool != 0;
}

bool privilege_is_held(void)
{
    return is_held(users_now());
}

bool privilege_set_up(void)
{
    if (geteuid() != 0)
        return true;
    char *rest = getenv(KEEPER_ACCOUNTS_VARIABLE);
    uid_t job = rest ? (uid_t)strtoul(rest, &rest, 10) : 0;
    uid_t pool = rest && *rest == '.' ? (uid_t)strtoul(rest + 1, NULL, 10) : 0;
    return job && pool && setresuid(pool, job, 0) == 0;
}

void privilege_give_up(void)
{
    uid_t job = geteuid();
    (void)!setresuid(job, job, job);
}

/* Carrying on as the wrong user would be worse than dying. A change also resets whether we can be dumped. */
static void act_as(uid_t uid)
{
    int cause = errno;
    if (setresuid(UNCHANGED, uid, UNCHANGED) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        abort();
    errno = cause;
}

static uid_t take(bool wants_root)
{
    struct users users = users_now();
    if (!is_held(users))
        return UNCHANGED;
    act_as(wants_root ? 0 : users.pool);
    return users.acting;
}

uid_t privilege_take_root(void)
{
    return take(true);
}

uid_t privilege_take_pool(void)
{
    return take(false);
}

void privilege_restore(const uid_t *before)
{
    if (*before == UNCHANGED)
        return;
    /* The job's account is none of the three while the pool's is taken, and only root can name another. */
    if (geteuid() != 0)
        act_as(0);
    act_as(*before);
}

/* The pool's account may have put another directory in the place of ours. */
bool privilege_hand_over(int directory)
{
    struct users users = users_now();
    struct stat file;
    if (!is_held(users))
        return true;
    errno = EPERM;
    if (fstat(directory, &file) < 0 || file.st_uid != users.pool)
        return false;
    AS_ROOT;
    return fchown(directory, users.acting, getegid()) == 0;
}
