/* books.h: the manager's lasting state: an ad for each account, and the names of the machines that may hold
 * claims. As with the queue, changes are gathered in a batch of plain bytes. One thread uses it at a time. */
#pragma once

#include "base/buffer.h"

enum book {
    BOOK_ACCOUNTS,
    BOOK_MACHINES,
    BOOK_COUNT,
};

void books_batch_put(struct buffer *batch, enum book book, const char *name, struct bytes ad);
void books_batch_delete(struct buffer *batch, enum book book, const char *name);

struct books;

struct books *books_open(const char *path, struct error *err);
void books_close(struct books *books);

/* All of the batch is on disk, or none of it. */
bool books_commit(struct books *books, struct bytes batch, struct error *err);

typedef bool book_visitor(const char *name, struct bytes ad, void *context, struct error *err);
bool books_load(struct books *books, enum book book, book_visitor *visit, void *context, struct error *err);
