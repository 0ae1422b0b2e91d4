/* What FS, IDTOKENS and sessions refuse. The system tests have real clients pass them. */
#include <netinet/in.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "cedar/bearer.h"
#include "cedar/frames.h"
#include "cedar/neighbour.h"
#include "cedar/session.h"
#include "net/keyring.h"
#include "unit/net/keys.h"

enum {
    PATIENCE_MS = 60000,
    NONCE_BYTES = 256
};

struct link {
    struct cedar *caller, *server;
};

static struct link link_make(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    AUTO_FD int listener = socket(AF_INET, SOCK_STREAM, 0), caller = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(listener >= 0 && caller >= 0 &&
                !bind(listener, (struct sockaddr *)&address, sizeof address) && !listen(listener, 1) &&
                !getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) &&
                !connect(caller, (struct sockaddr *)&address, sizeof address));
    return (struct link){cedar_new(fd_take(&caller), PATIENCE_MS),
                         cedar_new(accept(listener, NULL, NULL), PATIENCE_MS)};
}

static void link_release(struct link *link)
{
    cedar_free(link->caller);
    cedar_free(link->server);
}
#define AUTO_LINK __attribute__((cleanup(link_release)))

enum answer {
    PRIVATE_DIRECTORY,
    NOTHING,
    OPEN_DIRECTORY,
    PLAIN_FILE,
    SYMLINK
};

struct answerer {
    struct cedar *stream;
    enum answer answer;
    const char *private_directory;
};

static void *answer_challenge(void *argument)
{
    const struct answerer *answerer = argument;
    AUTO_BUFFER struct buffer name = {0};
    struct error err;
    const char *path = cedar_get_text(answerer->stream, &name);
    (void)cedar_finish(answerer->stream, &err);
    int status = 0;
    if (answerer->answer == SYMLINK)
        status = symlink(answerer->private_directory, path);
    else if (answerer->answer == PLAIN_FILE)
        status = mknod(path, S_IFREG | 0700, 0);
    else if (answerer->answer != NOTHING)
        status = mkdir(path, 0700) || chmod(path, answerer->answer == OPEN_DIRECTORY ? 0777 : 0700);
    cedar_put_int(answerer->stream, status);
    (void)cedar_send(answerer->stream, &err);
    (void)cedar_get_int(answerer->stream);
    (void)remove(path);
    return NULL;
}

static void fs_takes_only_the_callers_own_private_directory(void **state)
{
    (void)state;
    const struct {
        enum answer answer;
        uid_t socket_owner;
        const char *says;
    } cases[] = {
        {PRIVATE_DIRECTORY, geteuid(), NULL},
        {PRIVATE_DIRECTORY, geteuid() + 1, "but the connection"},
        {NOTHING, geteuid(), "has not made"},
        {OPEN_DIRECTORY, geteuid(), "not a new, private"},
        {PLAIN_FILE, geteuid(), "not a new, private"},
        {SYMLINK, geteuid(), "not a new, private"},
    };
    AUTO_KEYS struct keys keys = keys_make(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_LINK struct link link = link_make();
        AUTO_CEDAR_CALLER struct cedar_caller caller = {0};
        struct answerer answerer = {link.caller, cases[i].answer, keys.directory};
        struct error err;
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, answer_challenge, &answerer), 0);
        bool ok =
            neighbour_log_in(link.server, (struct neighbour){true, cases[i].socket_owner}, &caller, &err);
        assert_true(cedar_flush(link.server, &(struct error){0}));
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_int_equal(ok, !cases[i].says);
        if (cases[i].says)
            assert_contains(err.text, cases[i].says);
        else
            assert_true(caller.account && caller.uid == geteuid());
    }
}

static void the_kernel_names_a_neighbour(void **state)
{
    (void)state;
    AUTO_LINK struct link link = link_make();
    struct neighbour neighbour = neighbour_of(link.server->fd);
    assert_true(neighbour_may_be(neighbour, geteuid()));
    assert_false(neighbour_may_be((struct neighbour){.is_here = false}, geteuid()));
}

static void claims_without_the_signature_get_nowhere(void **state)
{
    (void)state;
    static const char zeros[NONCE_BYTES];
    static const size_t proof_sizes[] = {0, SHA1_BYTES};
    AUTO_KEYS struct keys keys = keys_make(POOL_KEY);
    for (size_t i = 0; i < COUNT_OF(proof_sizes); i++) {
        AUTO_LINK struct link link = link_make();
        AUTO_TOKEN struct token token = {0}, shown = {0};
        struct error err;
        assert_true(token_parse(TOKEN_ADA_MAY_WRITE, &token, &err));
        for (int message = 0; message < 2; message++) {
            cedar_put_int(link.caller, 0);
            cedar_put_int(link.caller, 3);
            cedar_put_text(link.caller, "ada");
            if (!message)
                cedar_put_text(link.caller, token.claims);
            cedar_put_int(link.caller, NONCE_BYTES);
            cedar_put_bytes(link.caller, (struct bytes){zeros, NONCE_BYTES});
            cedar_put_int(link.caller, (int64_t)proof_sizes[i]);
            cedar_put_bytes(link.caller, (struct bytes){zeros, proof_sizes[i]});
            assert_true(cedar_send(link.caller, &err) && cedar_flush(link.caller, &err));
        }
        assert_false(bearer_log_in(link.server, keys.config, &shown, &err));
        assert_contains(err.text, "was not signed with this pool's key");
    }
}

static void refuses_to_open(const struct config *config, const char *id, int command, const char *says)
{
    AUTO_CEDAR_CALLER struct cedar_caller caller = {.command = command};
    struct error err;
    assert_false(session_open(config, id, &(struct session){0}, &caller, &err));
    assert_contains(err.text, says);
}

static void a_session_is_for_one_command_token_and_time(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(POOL_KEY);
    struct error err;
    AUTO_FREE char *text = xasprintf("SPOOL = %s\nSEC_PASSWORD_DIRECTORY = $(SPOOL)\n", keys.directory);
    CLEANUP(config_free) struct config *config = config_parse("GATEWAY", text, &err);
    AUTO_TOKEN struct token token = {0};
    assert_true(token_parse(TOKEN_ADA_MAY_WRITE, &token, &err));
    struct cedar_caller caller = {.command = 5, .claims = token.claims, .version = "v"};
    struct session session = {{{7}}, token.signature, clock_wall_seconds()}, opened = {0};
    AUTO_BUFFER struct buffer old = {0}, id = {0};
    assert_true(session_seal(config, &session, &caller, &old, &err));
    session.expires_at += 3600;
    assert_true(session_seal(config, &session, &caller, &id, &err));

    AUTO_CEDAR_CALLER struct cedar_caller back = {.command = 5};
    assert_true(session_open(config, id.data, &opened, &back, &err));
    assert_memory_equal(opened.key.bytes, session.key.bytes, SECRET_BYTES);
    assert_string_equal(back.claims, token.claims);
    assert_null(back.account);

    refuses_to_open(config, old.data, 5, "has expired");
    refuses_to_open(config, id.data, 1112, "not for command 1112");
    refuses_to_open(config, "", 5, "not one of this host's");
    old.data[40] = old.data[40] == 'A' ? 'B' : 'A';
    refuses_to_open(config, old.data, 5, "not one of this host's");
    keys_write(&keys, "POOL", OTHER_KEY, 0600);
    refuses_to_open(config, id.data, 5, "has been replaced");
    AUTO_FREE char *sealing_key = path_join(keys.directory, "session_key");
    assert_int_equal(chmod(sealing_key, 0644), 0);
    refuses_to_open(config, id.data, 5, "not one of this host's");
}

static void a_bare_command_is_refused(void **state)
{
    (void)state;
    AUTO_LINK struct link link = link_make();
    AUTO_CEDAR_CALLER struct cedar_caller caller = {0};
    struct error err;
    cedar_put_int(link.caller, 75);
    cedar_put_text(link.caller, "schedd");
    assert_true(cedar_send(link.caller, &err));
    cedar_put_int(link.caller, 516);
    assert_true(cedar_send(link.caller, &err) && cedar_flush(link.caller, &err));
    assert_false(cedar_accept(link.server, &(struct cedar_server){0}, &caller, &err));
    assert_contains(err.text, "command 516 without authenticating");
    assert_string_equal(caller.target, "schedd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fs_takes_only_the_callers_own_private_directory),
        cmocka_unit_test(the_kernel_names_a_neighbour),
        cmocka_unit_test(claims_without_the_signature_get_nowhere),
        cmocka_unit_test(a_session_is_for_one_command_token_and_time),
        cmocka_unit_test(a_bare_command_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
