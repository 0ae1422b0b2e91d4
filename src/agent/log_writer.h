/* log_writer.h: writes the events that the access point sends into its user's logs, and reports how far it
 * is. */
#pragma once

#include "net/conn.h"
#include "service/workers.h"

struct log_writer;

struct log_writer *log_writer_new(struct workers *workers, struct conn *daemon);
void log_writer_append(struct log_writer *writer, const struct msg_log_append *append);
/* The daemon is gone. Nothing more is written, since its successor replays whatever was not synced. */
void log_writer_stop(struct log_writer *writer);
