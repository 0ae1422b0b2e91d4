/* accounts.c: each user's and group's priority, usage and settings. */
#include "base/clock.h"
#include "classad/codec.h"
#include "classad/eval.h"
#include "import/import.h"
#include "store/books.h"

/* Usage does not fade over the time in which neither manager ran. */
static void restate(struct classad *account)
{
    classad_copy_attr(account, ATTR("RealPriority"), account, ATTR("Priority"));
    classad_set_int(account, ATTR("LastUpdate"), clock_wall_seconds());
    /* HTCondor says that there is none by a value below the least. */
    static const struct {
        const char *name;
        double least;
    } settings[] = {{"PriorityFactor", 1}, {"Floor", 1}, {"Ceiling", 0}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const attr_id attrs[] = {attr_of(settings[i].name), attr_printf("%sPreLeaseValue", settings[i].name)};
        for (size_t j = 0; j < COUNT_OF(attrs); j++)
            if (classad_get_real(account, attrs[j], -1) < settings[i].least)
                classad_inherit(account, attrs[j]);
    }
}

bool import_accounts(struct import *import, struct ad_log *log, const char *database, struct error *err)
{
    AUTO_BUFFER struct buffer batch = {0}, encoded = {0};
    const char *key = NULL;
    struct classad *account = NULL;
    for (size_t at = 0; (account = strmap_next(&log->ads, &at, &key));) {
        const char *name = text_after(key, "Customer.");
        if (!name)
            continue;
        restate(account);
        buffer_truncate(&encoded, 0);
        classad_encode(account, &encoded);
        books_batch_put(&batch, BOOK_ACCOUNTS, name, buffer_bytes(&encoded));
        import->accounts++;
    }
    if (!database)
        return true;
    struct books *books = books_open(database, err);
    if (!books)
        return false;
    bool is_done = books_commit(books, buffer_bytes(&batch), err);
    books_close(books);
    return is_done;
}
