#include "manager/bookkeeper.h"

#include "base/file.h"
#include "base/log.h"
#include "classad/codec.h"
#include "manager/match/accounting.h"
#include "service/workers.h"
#include "store/books.h"

enum {
    SAVE_INTERVAL_MS = 5000
};

struct waiter {
    struct caller *caller;
    bool is_in_batch;
};

struct bookkeeper {
    struct task task;
    struct manager *manager;
    struct workers *workers;
    struct alarm *interval;
    bool usage_is_due;
    VEC(struct waiter) waiters;

    /* The thread's, while it is busy. A batch that has failed is tried again before anything is added. */
    struct books *books;
    struct buffer batch;
    bool has_failed;
    struct error failure;
};

static void save_account(const char *name, const struct classad *ad, void *batch)
{
    AUTO_BUFFER struct buffer encoded = {0};
    classad_encode(ad, &encoded);
    if (ad)
        books_batch_put(batch, BOOK_ACCOUNTS, name, buffer_bytes(&encoded));
    else
        books_batch_delete(batch, BOOK_ACCOUNTS, name);
}

static void save_machine(const char *name, bool is_expected, void *batch)
{
    if (is_expected)
        books_batch_put(batch, BOOK_MACHINES, name, (struct bytes){"", 0});
    else
        books_batch_delete(batch, BOOK_MACHINES, name);
}

static void gather_changes(struct bookkeeper *bookkeeper)
{
    struct accounting_saver saver = {bookkeeper->usage_is_due ? save_account : NULL, save_machine};
    manager_note_time(bookkeeper->manager);
    accounting_save(bookkeeper->manager->matchmaker, &saver, &bookkeeper->batch);
    bookkeeper->usage_is_due = false;
    VEC_FOREACH (waiter, &bookkeeper->waiters)
        waiter->is_in_batch = true;
}

static void commit(struct task *task)
{
    struct bookkeeper *bookkeeper = (struct bookkeeper *)task;
    bookkeeper->has_failed =
        bookkeeper->batch.size &&
        !books_commit(bookkeeper->books, buffer_bytes(&bookkeeper->batch), &bookkeeper->failure);
    if (!bookkeeper->has_failed)
        buffer_truncate(&bookkeeper->batch, 0);
}

void bookkeeper_check(struct bookkeeper *bookkeeper)
{
    const struct matchmaker *matchmaker = bookkeeper->manager->matchmaker;
    if (workers_are_busy(bookkeeper->workers))
        return;
    if (bookkeeper->usage_is_due ||
        (!bookkeeper->has_failed && accounting_has_unsaved_machines(matchmaker))) {
        if (!bookkeeper->has_failed)
            gather_changes(bookkeeper);
        workers_start(bookkeeper->workers, &bookkeeper->task);
    } else if (bookkeeper->has_failed || accounting_has_unsaved_usage(matchmaker)) {
        alarm_within(bookkeeper->interval, SAVE_INTERVAL_MS);
    }
}

static void answer_waiters(struct bookkeeper *bookkeeper)
{
    struct error err = bookkeeper->failure;
    error_fill_prefix(&err, "the change is in force, but a restart of the manager may lose it");
    for (size_t i = bookkeeper->waiters.count; i--;) {
        const struct waiter *waiter = &bookkeeper->waiters.items[i];
        if (waiter->is_in_batch || bookkeeper->has_failed) {
            caller_send(waiter->caller, bookkeeper->has_failed ? MSG_FAILURE_OF(&err) : MSG(ok));
            VEC_SWAP_REMOVE(&bookkeeper->waiters, i);
        }
    }
}

static void after_commit(struct task *task)
{
    struct bookkeeper *bookkeeper = (struct bookkeeper *)task;
    answer_waiters(bookkeeper);
    if (bookkeeper->has_failed) {
        log_warning("cannot save the accounts, and will try again: %s", bookkeeper->failure.text);
        bookkeeper->usage_is_due = false;
    }
    alarm_soon(bookkeeper->manager->round);
}

static void save_now(void *context)
{
    struct bookkeeper *bookkeeper = context;
    bookkeeper->usage_is_due = true;
    bookkeeper_check(bookkeeper);
}

void bookkeeper_edit(struct bookkeeper *bookkeeper, struct caller *caller, const char *user,
                     const struct msg_account_edit *edit)
{
    struct error err;
    if (!accounting_edit(bookkeeper->manager->matchmaker, edit, &err)) {
        caller_send(caller, MSG_FAILURE_OF(&err));
        return;
    }
    log_info("%s has changed the account of %s", user, *edit->name ? edit->name : "every submitter");
    VEC_PUSH(&bookkeeper->waiters, (struct waiter){.caller = caller});
    save_now(bookkeeper);
    alarm_soon(bookkeeper->manager->round);
}

void bookkeeper_forget(struct bookkeeper *bookkeeper, const struct caller *caller)
{
    for (size_t i = bookkeeper ? bookkeeper->waiters.count : 0; i--;)
        if (bookkeeper->waiters.items[i].caller == caller)
            VEC_SWAP_REMOVE(&bookkeeper->waiters, i);
}

static bool restore_account(const char *name, struct bytes encoded, void *matchmaker, struct error *err)
{
    struct unpacker in = unpacker_of(encoded);
    AUTO_AD struct classad *ad = classad_decode(&in, NULL, err);
    if (!ad)
        return error_prefix(err, "the account of %s in accounts.db is damaged", name);
    accounting_restore(matchmaker, name, ad);
    return true;
}

static bool restore_machine(const char *name, struct bytes encoded, void *matchmaker, struct error *err)
{
    (void)encoded;
    (void)err;
    matchmaker_expect_machine(matchmaker, name);
    return true;
}

struct bookkeeper *bookkeeper_new(struct manager *manager, struct error *err)
{
    AUTO_FREE char *path = path_join(config_string(manager->service->config, KNOB_SPOOL), "accounts.db");
    struct books *books = books_open(path, err);
    if (!books || !books_load(books, BOOK_ACCOUNTS, restore_account, manager->matchmaker, err) ||
        !books_load(books, BOOK_MACHINES, restore_machine, manager->matchmaker, err)) {
        books_close(books);
        return NULL;
    }
    struct bookkeeper *bookkeeper = NEW(struct bookkeeper);
    *bookkeeper = (struct bookkeeper){.task = {.run = commit, .done = after_commit},
                                      .manager = manager,
                                      .workers = workers_new(manager->service->loop),
                                      .interval = alarm_new(manager->service->loop, save_now, bookkeeper),
                                      .books = books};
    return bookkeeper;
}

void bookkeeper_free(struct bookkeeper *bookkeeper)
{
    if (!bookkeeper)
        return;
    workers_free(bookkeeper->workers);
    bookkeeper->usage_is_due = true;
    gather_changes(bookkeeper);
    commit(&bookkeeper->task);
    if (bookkeeper->has_failed)
        log_warning("cannot save the accounts: %s", bookkeeper->failure.text);
    books_close(bookkeeper->books);
    alarm_free(bookkeeper->interval);
    buffer_release(&bookkeeper->batch);
    VEC_RELEASE(&bookkeeper->waiters);
    free(bookkeeper);
}
