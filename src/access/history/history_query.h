/* history_query.h: answers queries about history. One thread reads a short page for each in turn, so that
 * neither the loop nor a quick query waits for a long scan. */
#pragma once

#include "access/clients.h"

struct history_reader *history_reader_new(struct access *access, const char *database_path);
/* Only after the clients. */
void history_reader_free(struct history_reader *reader);

bool history_query_start(struct client *client, const struct msg_query *query, struct error *err);
