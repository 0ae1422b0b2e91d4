#include "store/books.h"

#include "base/pack.h"
#include "store/database.h"

enum {
    SCHEMA_VERSION = 1
};

/* Ads are in the form of classad/codec.h. A machine's is empty. */
static const char schema[] =
    "BEGIN;"
    "CREATE TABLE accounts (name TEXT PRIMARY KEY, ad BLOB NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE machines (name TEXT PRIMARY KEY COLLATE NOCASE, ad BLOB NOT NULL) WITHOUT ROWID;"
    "PRAGMA user_version = 1;"
    "COMMIT;";

enum verb {
    VERB_PUT,
    VERB_DELETE,
    VERB_LOAD,
    VERB_COUNT,
};

#define STATEMENTS_OF(table)                                                            \
    {                                                                                   \
        "REPLACE INTO " table " VALUES (?, ?)", "DELETE FROM " table " WHERE name = ?", \
            "SELECT name, ad FROM " table                                               \
    }

static const char *const sql[BOOK_COUNT][VERB_COUNT] = {
    [BOOK_ACCOUNTS] = STATEMENTS_OF("accounts"),
    [BOOK_MACHINES] = STATEMENTS_OF("machines"),
};

struct books {
    sqlite3 *db;
    sqlite3_stmt *statements[BOOK_COUNT][VERB_COUNT];
};

static void add_change(struct buffer *batch, enum book book, enum verb verb, const char *name)
{
    pack_uint(batch, book);
    pack_uint(batch, verb);
    pack_text(batch, name);
}

void books_batch_put(struct buffer *batch, enum book book, const char *name, struct bytes ad)
{
    add_change(batch, book, VERB_PUT, name);
    pack_bytes(batch, ad);
}

void books_batch_delete(struct buffer *batch, enum book book, const char *name)
{
    add_change(batch, book, VERB_DELETE, name);
}

struct books *books_open(const char *path, struct error *err)
{
    struct books *books = NEW(struct books);
    bool good = (books->db = database_open_with_schema(path, schema, SCHEMA_VERSION, err));
    for (size_t book = 0; book < BOOK_COUNT; book++)
        for (size_t verb = 0; good && verb < VERB_COUNT; verb++)
            good = (books->statements[book][verb] = database_prepare(books->db, sql[book][verb], err));
    if (!good)
        books_close(TAKE(books));
    return books;
}

void books_close(struct books *books)
{
    if (!books)
        return;
    database_close(books->db);
    free(books);
}

static bool apply(struct books *books, struct unpacker *in, struct error *err)
{
    uint64_t book = unpack_uint(in), verb = unpack_uint(in);
    sqlite3_stmt *statement = books->statements[book][verb];
    sqlite3_bind_text(statement, 1, unpack_text(in), -1, SQLITE_STATIC);
    if (verb == VERB_PUT) {
        struct bytes ad = unpack_bytes(in);
        sqlite3_bind_blob64(statement, 2, ad.size ? ad.data : "", ad.size, SQLITE_STATIC);
    }
    bool good = sqlite3_step(statement) == SQLITE_DONE || database_error(books->db, err);
    sqlite3_reset(statement);
    return good;
}

bool books_commit(struct books *books, struct bytes batch, struct error *err)
{
    struct unpacker in = unpacker_of(batch);
    bool good = database_run(books->db, "BEGIN IMMEDIATE", err);
    while (good && unpacker_has_more(&in))
        good = apply(books, &in, err);
    if (good && database_run(books->db, "COMMIT", err))
        return true;
    (void)database_roll_back(books->db, &(struct error){0});
    return false;
}

bool books_load(struct books *books, enum book book, book_visitor *visit, void *context, struct error *err)
{
    sqlite3_stmt *query = books->statements[book][VERB_LOAD];
    int step = 0;
    bool good = true;
    while (good && (step = sqlite3_step(query)) == SQLITE_ROW)
        good = visit(column_text(query, 0), column_bytes(query, 1), context, err);
    good = good && (step == SQLITE_DONE || database_error(books->db, err));
    sqlite3_reset(query);
    return good;
}
