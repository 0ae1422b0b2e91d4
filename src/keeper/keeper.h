/* keeper.h: the process that stands between the execute daemon and one slot's jobs.
 *
 * It acts as the jobs' user and does all their blocking work. It outlives the daemon while a job runs, and
 * the next daemon finds it through its listening socket. With no daemon and no running job it exits, leaving
 * any result in its file for a successor.
 */
#pragma once

/* The whole of the program. Takes over the process, and closes every descriptor above "daemon_fd". */
int keeper_main(int daemon_fd);
