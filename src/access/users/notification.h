/* notification.h: mail to a job's owner. The owner's agent sends it, at most once, when the news is durable.
 */
#pragma once

#include "access/access.h"
#include "access/queue.h"

enum occasion {
    OCCASION_START,
    OCCASION_END,
    OCCASION_HOLD,
};

struct notifications *notifications_new(void);
void notifications_free(struct notifications *notifications);

/* Does nothing unless the job asks for mail on this occasion. */
void notify(struct access *access, const struct job *job, enum occasion occasion);
