/* accounts.c: each user's and group's priority, usage and settings. */
#include "base/clock.h"
#include "classad/codec.h"
#include "classad/eval.h"
#include "import/import.h"
#include "store/books.h"

bool import_accounts(struct import *import, const struct ad_log *log, const char *database, struct error *err)
{
    AUTO_BUFFER struct buffer batch = {0}, encoded = {0};
    const char *key = NULL;
    const struct classad *old = NULL;
    for (size_t at = 0; (old = strmap_next(&log->ads, &at, &key));) {
        const char *name = text_after(key, "Customer.");
        if (!name)
            continue;
        AUTO_AD struct classad *ad = classad_flat_copy(old);
        classad_copy_attr(ad, ATTR("RealPriority"), old, ATTR("Priority"));
        classad_set_int(ad, ATTR("LastUpdate"), clock_wall_seconds());
        const attr_id settings[] = {ATTR("PriorityFactor"), ATTR("Floor"), ATTR("Ceiling")};
        for (size_t i = 0; i < COUNT_OF(settings); i++)
            if (classad_get_real(ad, settings[i], 0) <= 0) /* how HTCondor says that there is none */
                classad_inherit(ad, settings[i]);
        buffer_truncate(&encoded, 0);
        classad_encode(ad, &encoded);
        books_batch_put(&batch, BOOK_ACCOUNTS, name, buffer_bytes(&encoded));
        import->accounts++;
    }
    struct books *books = books_open(database, err);
    if (!books)
        return false;
    bool is_done = books_commit(books, buffer_bytes(&batch), err);
    books_close(books);
    return is_done;
}
