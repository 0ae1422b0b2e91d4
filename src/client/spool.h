/* spool.h: moving jobs' files between this host and an access point's spool. Every call blocks. */
#pragma once

#include "client/client.h"

struct sink;
struct spool_link;

/* Told, often, how many bytes have moved over the link so far. */
struct spool_progress {
    void (*report)(int64_t bytes, void *context);
    void *context;
};

/* Borrows a channel to the access point, on which nothing may be under way during any of these calls. */
struct spool_link *spool_link_open(const struct config *config, struct channel *access,
                                   struct spool_progress progress, struct error *err);
void spool_link_close(struct spool_link *link);
DEFINE_CLEANUP(struct spool_link *, spool_link_close)

/* Sends the input that the ad names, for a job that is held with HOLD_SPOOLING_INPUT. A file that an earlier
 * job on this link has under the same name is not sent again. After a failure the link is of no further use.
 */
bool spool_link_send(struct spool_link *link, struct job_id id, const struct classad *job, struct error *err);
/* The same for input that is not in files here: its parts are transfer_directory, transfer_file and
 * transfer_data messages. Input that is not ended is dropped when the link closes. */
bool spool_link_begin_input(struct spool_link *link, struct job_id id, int64_t bytes, struct error *err);
bool spool_link_send_part(struct spool_link *link, const struct message *part, struct error *err);
bool spool_link_end_input(struct spool_link *link, struct job_id id, struct error *err);
/* Lets the jobs run whose input has been sent. */
bool spool_link_release_jobs(struct spool_link *link, struct error *err);

/* Puts what the job has returned so far where its ad says, and adds its events to its log if that was out of
 * the access point's reach. Unless the error is ERROR_UNAVAILABLE, the link serves further jobs. */
bool spool_link_fetch(struct spool_link *link, const struct classad *job, struct error *err);
/* The same, but all goes to the sink, under its name in the sandbox; the events as SPOOLED_EVENTS. */
bool spool_link_fetch_into(struct spool_link *link, const struct classad *job, struct sink *sink,
                           struct error *err);
/* Tells the access point which completed jobs have been fetched, so that they may leave the queue. */
bool spool_link_acknowledge(struct spool_link *link, struct error *err);
