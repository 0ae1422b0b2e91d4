/* elsewhere.c: for jobs that a machine has failed: keeping them off it, and whether they have anywhere else.
 */
#include "manager/match/room.h"

void access_point_shun(struct access_point *access, uint64_t class_id, const struct machine *machine,
                       int64_t until)
{
    const struct job_class *class = intmap_get(&access->classes, class_id);
    if (class)
        backoffs_impose(&access->matchmaker->backoffs, machine->id, class->id, until);
}

bool machine_could_run(const struct machine *machine, const struct access_point *access,
                       const struct classad *job)
{
    if (backoffs_bar(&machine->matchmaker->backoffs, machine->id, access->id))
        return false;
    const struct slot *slot = NULL;
    for (size_t at = 0; (slot = strmap_next(&machine->slots, &at, NULL));)
        if (room_suits_when_empty(slot, job))
            return true;
    return false;
}
