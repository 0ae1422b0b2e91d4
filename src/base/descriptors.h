/* descriptors.h: keeping stray descriptors from other programs. glibc has calls for this only since 2.34. */
#pragma once

#include <spawn.h>

/* Allocates nothing, so it may follow a fork among threads. */
void descriptors_close_from(int lowest);

/* Has the new program close those that are open now, after the actions that came before. */
void descriptors_plan_closing_from(int lowest, posix_spawn_file_actions_t *actions);
