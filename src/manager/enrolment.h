/* enrolment.h: how the manager lets hosts into the pool, and keeps revoked ones out. */
#pragma once

#include "manager/caller.h"

/* Answers "invite", "enrol" and "pilot_admit". */
bool enrolment_serve(struct manager *manager, struct conn *conn, const struct message *request,
                     struct error *err);
void enrolment_send_revocation(const struct manager *manager, struct caller *access_point);
