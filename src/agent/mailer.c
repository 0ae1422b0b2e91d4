#include "agent/mailer.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "agent/lane.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/log.h"
#include "base/mail_address.h"
#include "base/spawn.h"
#include "base/text.h"

enum {
    MAILERS_AT_ONCE = 4,
    PATIENCE_MS = 60000,
    MOST_WAITING = 10000
};

struct mailer {
    struct lane *lane;
    size_t waiting;
    bool is_dropping;
};

struct mailing {
    struct lane_task task;
    struct mailer *mailer;
    struct strings command; /* ends with NULL */
    char *subject, *body;
    bool sent;
    struct error error;
};

struct mailer *mailer_new(struct workers *workers)
{
    struct mailer *mailer = NEW(struct mailer);
    mailer->lane =
        lane_new(workers, (struct lane_limits){.per_group = MAILERS_AT_ONCE, .patience_ms = PATIENCE_MS});
    return mailer;
}

static pid_t spawn_with_input(char *const *command, int input)
{
    posix_spawnattr_t attributes;
    spawn_plan_session(&attributes);
    posix_spawn_file_actions_t actions;
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    descriptors_plan_closing_from(STDERR_FILENO + 1, &actions);
    pid_t pid = 0;
    int failure = posix_spawn(&pid, command[0], &actions, &attributes, command, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    errno = failure;
    return failure ? 0 : pid;
}

static bool run_mailer(char *const *command, const char *body, struct error *err)
{
    AUTO_FD int input = memfd_create("mail", MFD_CLOEXEC);
    bool is_written = input >= 0 && fd_write_all(input, body, strlen(body)) && lseek(input, 0, SEEK_SET) == 0;
    pid_t pid = is_written ? spawn_with_input(command, input) : 0;
    int status = 0;
    if (!pid || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_from_errno(err, "cannot run the mailer");
    return !status || error_set(err, ERROR_SYSTEM, "the mailer (MAIL) ended with %s %d",
                                WIFSIGNALED(status) ? "signal" : "status",
                                WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static void run(struct task *task)
{
    struct mailing *mailing = (struct mailing *)task;
    mailing->sent = run_mailer(mailing->command.items, mailing->body, &mailing->error);
}

static void done(struct lane_task *task)
{
    struct mailing *mailing = (struct mailing *)task;
    if (!mailing->sent)
        log_warning("no mail was sent about '%s': %s", mailing->subject, mailing->error.text);
    mailing->mailer->is_dropping &= --mailing->mailer->waiting > 0;
    strings_release(&mailing->command);
    free(mailing->subject);
    free(mailing->body);
    free(mailing);
}

void mailer_send(struct mailer *mailer, const struct msg_send_mail *mail)
{
    if (mailer->waiting >= MOST_WAITING) {
        if (!mailer->is_dropping)
            log_warning("%d mails wait for '%s' (MAIL); further ones are dropped", MOST_WAITING,
                        mail->program);
        mailer->is_dropping = true;
        return;
    }
    AUTO_STRINGS struct strings addresses = {0};
    strings_split(&addresses, mail->to, " ");
    VEC_FOREACH (address, &addresses) {
        if (!mail_address_is_plain(*address)) {
            log_warning("no mail was sent about '%s': its NotifyUser is not a plain address", mail->subject);
            return;
        }
    }
    struct mailing *mailing = NEW(struct mailing);
    *mailing =
        (struct mailing){.mailer = mailer, .subject = xstrdup(mail->subject), .body = xstrdup(mail->body)};
    /* The agent has no umask, and a mailer may leave a dead letter. */
    const char *const words[] = {"/bin/sh",     "-c", "umask 077; exec \"$0\" \"$@\"",
                                 mail->program, "-s", mail->subject};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        strings_add(&mailing->command, words[i]);
    strings_split(&mailing->command, mail->to, " ");
    VEC_PUSH(&mailing->command, NULL);
    mailer->waiting++;
    lane_add(mailer->lane, &mailing->task, 1, run, done);
}
