#include "execute/jobs/keepers.h"

#include <dirent.h>
#include <event2/event.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "execute/jobs/run.h"
#include "execute/jobs/run_record.h"
#include "execute/local.h"
#include "net/account.h"
#include "net/local.h"
#include "transfer/layout.h"

enum {
    SPARE_MS = 60000,
    MOST_SILENT_DEATHS = 2
};

struct keepers {
    struct execute *execute;
    char *directory, *execute_dir;
    struct intmap by_id;
    TAILQ_HEAD(spares, keeper) spares; /* the longest unused is last */
    int64_t last_id;
};

static char *path_of(const struct keeper *keeper, const char *extension)
{
    return xasprintf("%s/%" PRId64 ".%s", keeper->keepers->directory, keeper->id, extension);
}

static int open_file(const struct keeper *keeper, const char *extension, struct error *err)
{
    AUTO_FREE char *path = path_of(keeper, extension);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        error_from_errno(err, "cannot open '%s'", path);
    return fd;
}

static void disconnect(struct keeper *keeper)
{
    if (keeper->readable) {
        event_free(TAKE(keeper->readable));
        event_free(TAKE(keeper->writable));
    }
    wire_close(&keeper->wire);
}

static void stop_being_spare(struct keeper *keeper)
{
    if (keeper->is_spare)
        TAILQ_REMOVE(&keeper->keepers->spares, keeper, spare_link);
    keeper->is_spare = false;
}

static void keeper_free(struct keeper *keeper)
{
    disconnect(keeper);
    fd_release(&keeper->record_fd);
    free(keeper->user);
    free(keeper);
}

/* With its socket closed and no job, the process finishes its cleaning and exits. */
static void dismiss(struct keeper *keeper)
{
    static const char *const extensions[] = {"run", "result", "socket"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        AUTO_FREE char *path = path_of(keeper, extensions[i]);
        (void)unlink(path);
    }
    if (keeper->claim)
        keeper->claim->keeper = NULL;
    stop_being_spare(keeper);
    intmap_remove(&keeper->keepers->by_id, (uint64_t)keeper->id);
    keeper_free(keeper);
}

static void flush(struct keeper *keeper)
{
    if (!wire_flush(&keeper->wire))
        event_add(keeper->writable, NULL);
}

void keeper_order(struct keeper *keeper, const struct order *order)
{
    if (!keeper)
        return;
    keeper->was_found &= order->type != ORDER_JOB;
    order_send(&keeper->wire, order);
    flush(keeper);
}

static void on_readable(evutil_socket_t fd, short what, void *context);

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    flush(context);
}

static void connect_to(struct keeper *keeper, int fd)
{
    struct event_base *loop = keeper->keepers->execute->service->loop;
    keeper->wire.fd = fd;
    keeper->was_found = true;
    keeper->readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, keeper);
    keeper->writable = event_new(loop, fd, EV_WRITE, on_writable, keeper);
    event_add(keeper->readable, NULL);
}

static bool spawn(struct keeper *keeper, bool succeeds, bool just_died, struct error *err)
{
    AUTO_FREE char *path = path_of(keeper, "socket");
    AUTO_FD int listener = local_listen(path, err);
    AUTO_FD int result = listener < 0 ? -1 : open_file(keeper, "result", err);
    int fd =
        result < 0 ? -1 : service_spawn(keeper->keepers->execute->service, HELPER_KEEPER, keeper->user, err);
    if (fd < 0)
        return false;
    connect_to(keeper, fd);
    const struct execute *execute = keeper->keepers->execute;
    order_send(&keeper->wire,
               &(struct order){.type = ORDER_SETUP,
                               .setup = {.keeper_id = keeper->id,
                                         .succeeds = succeeds,
                                         .just_died = just_died,
                                         .execute_dir = keeper->keepers->execute_dir,
                                         .job_ad_name = SANDBOX_JOB_AD,
                                         .machine_ad_name = SANDBOX_MACHINE_AD,
                                         .tmp_name = SANDBOX_TMP,
                                         .uses_cgroups = !execute_is_local(execute),
                                         .is_pilot = config_bool(execute->service->config, KNOB_IsPilot)}});
    wire_flush_with_fds(&keeper->wire, (int[]){listener, result});
    return true;
}

static void give_up(struct keeper *keeper, const struct error *why)
{
    struct claim *claim = keeper->claim;
    log_error("keeper %" PRId64 ": %s", keeper->id, why->text);
    dismiss(keeper);
    if (claim && run_is_active(claim->run))
        run_fail(claim->run, OUTCOME_MACHINE_FAULT, why->text);
}

static void replace(struct keeper *keeper, bool just_died)
{
    struct error err;
    error_set(&err, ERROR_SYSTEM, "kuntur-keeper does not start: see the master's log");
    disconnect(keeper);
    stop_being_spare(keeper);
    if (keeper->silent_deaths++ >= MOST_SILENT_DEATHS || !spawn(keeper, true, just_died, &err))
        give_up(keeper, &err);
}

/* Nobody wants what a keeper without a claim has. Returns whether the keeper is still there. */
static bool clear_up(struct keeper *keeper, const struct keeper_status *status)
{
    if (status->phase == PHASE_RUNNING) {
        keeper_order(keeper, &(struct order){.type = ORDER_STOP});
        return true;
    }
    keeper_order(keeper, &(struct order){.type = ORDER_CLEAR});
    dismiss(keeper);
    return false;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct keeper *keeper = context;
    if (!wire_receive(&keeper->wire, NULL)) {
        log_warning("keeper %" PRId64 " has gone", keeper->id);
        replace(keeper, true);
        return;
    }
    struct keeper_status status;
    for (struct bytes frame; wire_next_frame(&keeper->wire, &frame) && status_decode(frame, &status);) {
        if (status.is_refusal) {
            struct error why;
            error_set(&why, ERROR_DENIED, "%s", status.reason);
            give_up(keeper, &why);
            return;
        }
        keeper->silent_deaths = 0;
        status.is_greeting &= keeper->was_found;
        if (keeper->claim && keeper->claim->run)
            run_hear_keeper(keeper->claim->run, &status);
        else if (!keeper->claim && !keeper->is_spare && !clear_up(keeper, &status))
            return;
    }
}

static struct keeper *keeper_new(struct keepers *keepers, int64_t id, const char *user, struct error *err)
{
    struct keeper *keeper = NEW(struct keeper);
    *keeper = (struct keeper){.keepers = keepers, .id = id, .user = xstrdup(user), .wire.fd = -1};
    keeper->record_fd = open_file(keeper, "run", err);
    if (keeper->record_fd < 0) {
        keeper_free(keeper);
        return NULL;
    }
    intmap_put(&keepers->by_id, (uint64_t)id, keeper);
    keepers->last_id = MAX(keepers->last_id, id);
    return keeper;
}

static struct keeper *find_or_start(struct keepers *keepers, const char *user, struct error *err)
{
    struct keeper *keeper = NULL;
    TAILQ_FOREACH (keeper, &keepers->spares, spare_link) {
        if (text_equal(keeper->user, user)) {
            stop_being_spare(keeper);
            return keeper;
        }
    }
    keeper = keeper_new(keepers, keepers->last_id + 1, user, err);
    if (keeper && !spawn(keeper, false, false, err))
        dismiss(TAKE(keeper));
    return keeper;
}

bool keeper_take(struct claim *claim, const char *user, struct error *err)
{
    if (claim->keeper && text_equal(claim->keeper->user, user))
        return true;
    keeper_give_back(claim);
    claim->keeper = find_or_start(claim->slot->execute->keepers, user, err);
    if (claim->keeper)
        claim->keeper->claim = claim;
    return claim->keeper;
}

void keeper_give_back(struct claim *claim)
{
    struct keeper *keeper = TAKE(claim->keeper);
    if (!keeper)
        return;
    run_record_erase(keeper);
    keeper_order(keeper, &(struct order){.type = ORDER_CLEAR});
    keeper->claim = NULL;
    keeper->is_spare = true;
    keeper->spare_since = clock_steady_ms();
    TAILQ_INSERT_HEAD(&keeper->keepers->spares, keeper, spare_link);
}

static void dismiss_spares_before(struct keepers *keepers, int64_t time)
{
    for (struct keeper *keeper = NULL;
         (keeper = TAILQ_LAST(&keepers->spares, spares)) && keeper->spare_since < time;)
        dismiss(keeper);
}

void keepers_prune(struct keepers *keepers)
{
    dismiss_spares_before(keepers, clock_steady_ms() - SPARE_MS);
}

DEFINE_CLEANUP(DIR *, closedir)

/* Without a record, only its sandboxes say whose it was. */
static void guess_user(struct keeper *keeper)
{
    CLEANUP(closedir) DIR *listing = opendir(keeper->keepers->execute_dir);
    AUTO_FREE char *stem = xasprintf(SANDBOX_PREFIX "%" PRId64 "_", keeper->id);
    uid_t owner = NOBODY_ID;
    struct stat file;
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));)
        if (text_after(entry->d_name, stem) &&
            fstatat(dirfd(listing), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0)
            owner = file.st_uid;
    free(keeper->user);
    keeper->user = xasprintf(":%u", owner);
}

static void recover_listed(struct keepers *keepers, const char *directory, const char *prefix,
                           void (*restore)(struct execute *execute, struct keeper *keeper))
{
    CLEANUP(closedir) DIR *listing = opendir(directory);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        const char *digits = text_after(entry->d_name, prefix);
        bool is_htcondors = digits && *prefix && !strchr(digits, '_');
        int64_t id = digits && !is_htcondors ? strtoll(digits, NULL, 10) : 0;
        struct error err;
        struct keeper *keeper = id < 1 || id > INT32_MAX || intmap_get(&keepers->by_id, (uint64_t)id)
                                    ? NULL
                                    : keeper_new(keepers, id, "", &err);
        if (!keeper)
            continue;
        restore(keepers->execute, keeper);
        if (!*keeper->user)
            guess_user(keeper);
        AUTO_FREE char *path = path_of(keeper, "socket");
        uid_t owner = 0;
        int fd = local_connect(path, false, &owner, &err);
        if (fd >= 0)
            connect_to(keeper, fd);
        else
            replace(keeper, false);
    }
}

void keepers_recover(struct keepers *keepers, void (*restore)(struct execute *execute, struct keeper *keeper))
{
    recover_listed(keepers, keepers->directory, "", restore);
    recover_listed(keepers, keepers->execute_dir, SANDBOX_PREFIX, restore);
}

struct keepers *keepers_new(struct execute *execute, struct error *err)
{
    const struct config *config = execute->service->config;
    AUTO_FREE char *directory =
        path_join(config_string(config, KNOB_RUN), execute_is_local(execute) ? "local-keepers" : "keepers");
    if (!directory_make(directory, 0700, err))
        return NULL;
    struct keepers *keepers = NEW(struct keepers);
    /* Numbers that start at our own keep the sandboxes of successive daemons apart. */
    *keepers = (struct keepers){.execute = execute,
                                .directory = TAKE(directory),
                                .execute_dir = xstrdup(config_string(config, KNOB_EXECUTE)),
                                .last_id = getpid()};
    TAILQ_INIT(&keepers->spares);
    return keepers;
}

void keepers_free(struct keepers *keepers)
{
    if (!keepers)
        return;
    dismiss_spares_before(keepers, INT64_MAX);
    struct keeper *keeper = NULL;
    for (size_t at = 0; (keeper = intmap_next(&keepers->by_id, &at));)
        keeper_free(keeper);
    intmap_release(&keepers->by_id);
    free(keepers->directory);
    free(keepers->execute_dir);
    free(keepers);
}
