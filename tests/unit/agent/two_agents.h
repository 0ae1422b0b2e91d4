/* two_agents.h: an access point's agent and a machine's. A thread plays the access point, and the test plays
 * the execute daemon. The job's directory is "iwd" and its sandbox "box". */
#pragma once

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>

#include "classad/eval.h"
#include "net/address.h"
#include "net/local.h"
#include "net/wire.h"
#include "transfer/volumes.h"
#include "unit/agent/rig.h"

#define TICKET_TEXT "0123456789abcdef0123456789abcdefalice node7"
#define TICKET ((struct bytes){TICKET_TEXT, sizeof TICKET_TEXT})
#define THE_JOB ((struct job_id){12, 3})

struct rig {
    char *folder, *address, *local_socket;
    struct agent access, machine;
    int listener, stop[2];
    pthread_t thread;

    struct classad *job;
    struct buffer manifest;
    atomic_int refused_step, unanswered_step; /* -1 for none */
    atomic_int connections, asks[TRANSFER_STEP_COUNT];
};

static inline void pass_connection_on(struct rig *rig)
{
    struct line caller = {.fd = accept4(rig->listener, NULL, NULL, SOCK_CLOEXEC)};
    char magic[PREAMBLE_MAGIC_BYTES];
    if (!rig->local_socket)
        assert_int_equal(recv(caller.fd, magic, sizeof magic, MSG_WAITALL), sizeof magic);
    assert_int_equal(line_receive(&caller)->type, MSG_CALL);
    rig->connections++;
    line_send(&rig->access.line, MSG(transfer_connection, TICKET), caller.fd);
    line_close(&caller);
}

static inline void answer_ask(struct rig *rig)
{
    const struct msg_transfer_ask *ask = &line_receive(&rig->access.line)->transfer_ask;
    int step = (int)ask->step;
    bool allowed = step != rig->refused_step && text_equal(ask->machine, "node7") &&
                   job_id_key(ask->job) == job_id_key(THE_JOB) && ask->attempt == 2;
    if (step != TRANSFER_STEP_PUBLISHED && step != TRANSFER_STEP_TURN_OVER && step != rig->unanswered_step)
        line_send(&rig->access.line, MSG(transfer_answer, ask->ask, allowed, .cluster = rig->job), -1);
    rig->asks[step]++;
}

static inline void *play_access_point(void *context)
{
    struct rig *rig = context;
    struct pollfd fds[] = {
        {rig->stop[0], POLLIN, 0}, {rig->listener, POLLIN, 0}, {rig->access.line.fd, POLLIN, 0}};
    while (poll(fds, COUNT_OF(fds), -1) > 0 && !fds[0].revents) {
        if (fds[1].revents)
            pass_connection_on(rig);
        if (fds[2].revents)
            answer_ask(rig);
    }
    return NULL;
}

static inline void access_point_start(struct rig *rig)
{
    rig->access = agent_start();
    assert_int_equal(pipe2(rig->stop, O_CLOEXEC), 0);
    assert_int_equal(pthread_create(&rig->thread, NULL, play_access_point, rig), 0);
}

static inline void access_point_stop(struct rig *rig, void (*end_agent)(struct agent *))
{
    fd_release(&rig->stop[1]);
    assert_int_equal(pthread_join(rig->thread, NULL), 0);
    fd_release(&rig->stop[0]);
    end_agent(&rig->access);
}

static inline void await_asks(struct rig *rig, enum transfer_step step, int count)
{
    for (int waited = 0; rig->asks[step] < count; waited++) {
        assert_true(waited < PATIENCE_MS);
        (void)usleep(1000);
    }
}

static inline void set(struct rig *rig, const char *attr, const char *expression)
{
    struct error err;
    assert_true(classad_set_parsed(rig->job, attr_of(attr), expression, &err));
}

static inline void set_text(struct rig *rig, const char *attr, const char *text)
{
    classad_set_string(rig->job, attr_of(attr), text);
}

static inline struct rig *rig_new(void)
{
    struct rig *rig = NEW(struct rig);
    rig->folder = agents_folder_enter();
    rig->refused_step = rig->unanswered_step = -1;
    sh("mkdir iwd box; echo program >iwd/job");
    AUTO_FREE char *iwd = path_join(rig->folder, "iwd");
    AUTO_FREE char *program = path_join(iwd, "job");
    rig->job = classad_new(NULL);
    set_text(rig, "Iwd", iwd);
    set_text(rig, "Cmd", program);
    rig->machine = agent_start();
    return rig;
}

static inline int set_up_local(void **state)
{
    struct rig *rig = *state = rig_new();
    struct error err;
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    const struct address own = {"127.0.0.1", 1, true};
    assert_true(config && address_publish(config, &own, &err));
    rig->address = address_format(&own);
    rig->local_socket = local_path(config, ROLE_ACCESS, LOCAL_CALLS);
    rig->listener = local_listen(rig->local_socket, &err);
    assert_true(rig->listener >= 0);
    access_point_start(rig);
    return 0;
}

static inline int set_up_tls(void **state)
{
    struct rig *rig = *state = rig_new();
    struct sockaddr_in name = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    rig->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(rig->listener, (struct sockaddr *)&name, sizeof name), 0);
    assert_int_equal(getsockname(rig->listener, (struct sockaddr *)&name, &(socklen_t){sizeof name}), 0);
    assert_int_equal(listen(rig->listener, 64), 0);
    rig->address = xasprintf("<127.0.0.1:%d>", ntohs(name.sin_port));
    access_point_start(rig);
    return 0;
}

static inline void assert_nothing_staged(void)
{
    sh("[ -z \"$(find . -name '.kuntur*')\" ]");
}

static inline int tear_down(void **state)
{
    AUTO_FREE struct rig *rig = *state;
    agent_stop(&rig->machine);
    access_point_stop(rig, agent_stop);
    assert_nothing_staged();
    fd_release(&rig->listener);
    classad_unref(rig->job);
    buffer_release(&rig->manifest);
    free(rig->address);
    free(rig->local_socket);
    agents_folder_leave(rig->folder);
    return 0;
}

/* Fills in what is the same for every move. */
static inline void begin_move(struct rig *rig, struct msg_move_files request)
{
    AUTO_FREE char *sandbox = path_join(rig->folder, request.sandbox ? request.sandbox : "box");
    request.job = THE_JOB;
    request.attempt = 2;
    request.cluster = rig->job;
    request.sandbox = sandbox;
    request.access_address = rig->address;
    request.ticket = TICKET;
    request.manifest = buffer_bytes(&rig->manifest);
    line_send(&rig->machine.line, MSG_FROM(move_files, request), -1);
}

static inline const struct msg_files_moved *end_move(struct rig *rig)
{
    const struct message *message = line_receive(&rig->machine.line);
    assert_int_equal(message->type, MSG_FILES_MOVED);
    return &message->files_moved;
}

static inline const struct msg_files_moved *move_input(struct rig *rig)
{
    begin_move(rig, (struct msg_move_files){0});
    const struct msg_files_moved *moved = end_move(rig);
    buffer_truncate(&rig->manifest, 0);
    buffer_add(&rig->manifest, moved->manifest.data, moved->manifest.size);
    return moved;
}

static inline const struct msg_files_moved *move_output(struct rig *rig)
{
    begin_move(rig, (struct msg_move_files){.output = true});
    return end_move(rig);
}

static inline void assert_moved(const struct msg_files_moved *moved)
{
    assert_string_equal(moved->reason, "");
    assert_int_equal(moved->outcome, OUTCOME_NONE);
}

static inline void assert_held(const struct msg_files_moved *moved, int code, int subcode, const char *part)
{
    assert_contains(moved->reason, part);
    assert_int_equal(moved->outcome, OUTCOME_HELD);
    assert_int_equal(moved->hold_code, code);
    assert_int_equal(moved->hold_subcode, subcode);
}

/* Everything below the directory, sorted, each with a blank after it. */
static inline void assert_tree(const char *directory, const char *expected)
{
    AUTO_FREE char *script =
        xasprintf("find %s -mindepth 1 -printf '%%P\\0' | LC_ALL=C sort -z | tr '\\0' ' ' >tree", directory);
    sh(script);
    assert_file("tree", expected);
}

/* Each test runs over a Unix socket and over TLS. */
#define ON_BOTH_CHANNELS(name)                               \
    {#name " (local)", name, set_up_local, tear_down, NULL}, \
    {                                                        \
#name " (TLS)", name, set_up_tls, tear_down, NULL    \
    }
