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

struct replay {
    struct ad_log *log;
    const char *name;
    struct strings *losses;
    bool in_transaction;
    struct strings pending;
    size_t line; /* the last that was applied */
};

static bool apply(struct replay *replay, char *rest, struct error *err)
{
    int64_t operation = 0;
    if (!text_to_int(strsep(&rest, " "), &operation) || operation < NEW_AD || operation > SEQUENCE_NUMBER)
        return error_set(err, ERROR_INVALID, "this is not a record");
    if (operation >= BEGIN_TRANSACTION)
        return true;
    const char *key = strsep(&rest, " "), *name = strsep(&rest, " ");
    attr_id attr = name && operation >= SET_ATTRIBUTE ? attr_of(name) : 0;
    if (!key || (operation >= SET_ATTRIBUTE && !attr) || (operation == SET_ATTRIBUTE && !rest))
        return error_set(err, ERROR_INVALID, "the record is incomplete");
    struct classad *ad = strmap_get(&replay->log->ads, key);
    if (!ad) {
        if (operation == NEW_AD)
            strmap_put(&replay->log->ads, key, classad_new(NULL));
    } else if (operation == DESTROY_AD) {
        classad_unref(strmap_remove(&replay->log->ads, key));
    } else if (operation == DELETE_ATTRIBUTE) {
        classad_inherit(ad, attr);
    } else if (operation == SET_ATTRIBUTE && !classad_set_parsed(ad, attr, rest, err)) {
        VEC_PUSH(replay->losses, xasprintf("%s, line %zu: %s of %s was read as 'error': %s", replay->name,
                                           replay->line, name, key, err->text));
        return classad_set_parsed(ad, attr, "error", err);
    }
    return true;
}

static bool apply_pending(struct replay *replay, struct error *err)
{
    VEC_FOREACH (record, &replay->pending) {
        replay->line++;
        if (**record && !apply(replay, *record, err))
            return error_prefix(err, "'%s' is damaged at line %zu", replay->name, replay->line);
    }
    strings_release(&replay->pending);
    replay->pending = (struct strings){0};
    return true;
}

static bool take_line(struct replay *replay, char *line, struct error *err)
{
    const char *record = text_trim(line);
    long operation = strtol(record, NULL, 10);
    if (operation == BEGIN_TRANSACTION || operation == END_TRANSACTION)
        replay->in_transaction = operation == BEGIN_TRANSACTION;
    strings_add(&replay->pending, record);
    return replay->in_transaction || apply_pending(replay, err);
}

bool ad_log_replay(struct ad_log *log, FILE *file, const char *name, struct strings *losses,
                   struct error *err)
{
    struct replay replay = {.log = log, .name = name, .losses = losses};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    bool is_good = true;
    for (ssize_t size = 0; is_good && (size = getline(&line, &capacity, file)) > 0 && line[size - 1] == '\n';)
        is_good = take_line(&replay, line, err);
    strings_release(&replay.pending);
    return is_good && (!ferror(file) || error_from_errno(err, "cannot read '%s'", name));
}

void ad_log_release(struct ad_log *log)
{
    struct classad *ad = NULL;
    for (size_t at = 0; (ad = strmap_next(&log->ads, &at, NULL));)
        classad_unref(ad);
    strmap_release(&log->ads);
}
