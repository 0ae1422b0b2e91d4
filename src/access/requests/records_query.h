/* records_query.h: serves DAGs' records, which are read a page at a time on another thread. */
#pragma once

#include "access/clients.h"

struct records_reader *records_reader_new(struct access *access, const char *database_path);
/* After the clients. */
void records_reader_free(struct records_reader *reader);

bool records_query_start(struct client *client, const struct msg_dag_read *request, struct error *err);
