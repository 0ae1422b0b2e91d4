/* privilege.h: whom a keeper acts as.
 *
 * One that root has started has the job's account as its effective user, so no path gives it more than the
 * job has. Its real user is the pool's account and its saved one root, so a job can neither signal nor trace
 * it. It takes on those two for single steps. In any other keeper, all this does nothing.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Before anything else. Fails if root has not named two other accounts. */
bool privilege_set_up(void);
bool privilege_is_held(void);
/* For good, as the keeper ends: what runs at exit needs none, and a leak checker cannot work with it. */
void privilege_give_up(void);

/* Each returns what privilege_restore needs. None changes errno. */
uid_t privilege_take_root(void);
uid_t privilege_take_pool(void);
void privilege_restore(const uid_t *before);

/* Until the end of the block. Root is for cgroups and mounts, and must follow no path that anyone else chose.
 */
#define AS_ROOT \
    __attribute__((cleanup(privilege_restore), unused)) const uid_t acted_as = privilege_take_root()
/* For the entries of EXECUTE, which jobs cannot change. */
#define AS_POOL \
    __attribute__((cleanup(privilege_restore), unused)) const uid_t acted_as = privilege_take_pool()

/* Gives the job's account a directory that was made AS_POOL. Sets errno on failure. */
bool privilege_hand_over(int directory);
