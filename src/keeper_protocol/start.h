/* start.h: what passes between root's part of the master and a keeper that it starts. */
#pragma once

/* "JOB.POOL", the numbers of the two accounts, for a keeper that is started as root. */
#define KEEPER_ACCOUNTS_VARIABLE "KUNTUR_KEEPER_ACCOUNTS"

/* Tells the daemon at the other end of this socket why it gets no keeper. */
void keeper_refuse(int socket, const char *reason);
