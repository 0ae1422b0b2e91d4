/* mailer.h: runs the system's mailer, a few at a time. A failure is only logged. */
#pragma once

#include "protocol/message.h"
#include "service/workers.h"

struct mailer *mailer_new(struct workers *workers);
void mailer_send(struct mailer *mailer, const struct msg_send_mail *mail);
