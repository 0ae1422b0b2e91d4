#include "import/ad_log.h"

enum operation {
    NEW_AD = 101,
    DESTROY_AD,
    SET_ATTRIBUTE,
    DELETE_ATTRIBUTE,
    BEGIN_TRANSACTION,
    END_TRANSACTION,
    SEQUENCE_NUMBER,
};

/* Returns false if the text is not a record. */
static bool apply(struct ad_log *log, struct lines *lines, size_t line, char *rest)
{
    int64_t operation = 0;
    if (!text_to_int(strsep(&rest, " "), &operation) || operation < NEW_AD || operation > SEQUENCE_NUMBER)
        return false;
    if (operation >= BEGIN_TRANSACTION)
        return true;
    const char *key = strsep(&rest, " "), *name = strsep(&rest, " ");
    if (!key || (operation >= SET_ATTRIBUTE && !name))
        return false;
    struct classad *ad = strmap_get(&log->ads, key);
    if (!ad) {
        if (operation == NEW_AD)
            strmap_put(&log->ads, key, classad_new(NULL));
    } else if (operation == DESTROY_AD) {
        classad_unref(strmap_remove(&log->ads, key));
    } else if (operation == DELETE_ATTRIBUTE && attr_find(name)) {
        classad_inherit(ad, attr_find(name));
    } else if (operation == SET_ATTRIBUTE) {
        lines_set(lines, line, ad, name, rest ?: "");
    }
    return true;
}

/* "pending" holds the last "count" lines. */
static bool apply_pending(struct ad_log *log, struct lines *lines, struct buffer *pending, size_t count,
                          struct error *err)
{
    char *next = pending->data;
    for (size_t line = lines->number - count + 1; line <= lines->number; line++) {
        char *record = next;
        next += strlen(record) + 1;
        if (*record && !apply(log, lines, line, record))
            return error_set(err, ERROR_INVALID,
                             "'%s' is damaged: line %zu is not a record; import a copy without that line",
                             lines->name, line);
    }
    buffer_truncate(pending, 0);
    return true;
}

bool ad_log_replay(struct ad_log *log, struct lines *lines, struct error *err)
{
    AUTO_BUFFER struct buffer pending = {0};
    size_t count = 0;
    for (bool in_transaction = false; lines_next(lines);) {
        long operation = strtol(lines->text, NULL, 10);
        if (operation == BEGIN_TRANSACTION || operation == END_TRANSACTION)
            in_transaction = operation == BEGIN_TRANSACTION;
        buffer_add_item(&pending, lines->text);
        count++;
        if (in_transaction)
            continue;
        if (!apply_pending(log, lines, &pending, count, err))
            return false;
        count = 0;
    }
    return lines_check_end(lines, err);
}

void ad_log_release(struct ad_log *log)
{
    struct classad *ad = NULL;
    for (size_t at = 0; (ad = strmap_next(&log->ads, &at, NULL));)
        classad_unref(ad);
    strmap_release(&log->ads);
}
