/* Values and ads on the wire, in the clear and encrypted. */
#include <pthread.h>
#include <sys/socket.h>

#include "cedar/frames.h"
#include "classad/eval.h"
#include "protocol/message.h"
#include "unit/net/keys.h"

enum {
    PATIENCE_MS = 60000
};

struct pair {
    struct cedar *writer, *reader;
};

static struct pair pair_make(bool is_encrypted)
{
    int fds[2];
    struct error err;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    struct pair pair = {cedar_new(fds[0], PATIENCE_MS), cedar_new(fds[1], PATIENCE_MS)};
    struct secret key = {{1}};
    if (is_encrypted)
        assert_true(frames_encrypt(pair.writer, &key, &err) && frames_encrypt(pair.reader, &key, &err));
    return pair;
}

static void pair_release(struct pair *pair)
{
    cedar_free(pair->reader);
    cedar_free(pair->writer);
}
#define AUTO_PAIR __attribute__((cleanup(pair_release)))

static void deliver(const struct pair *pair)
{
    struct error err;
    assert_true(cedar_send(pair->writer, &err) && cedar_flush(pair->writer, &err));
}

#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

static void writes_the_documented_bytes(void **state)
{
    (void)state;
    static const struct bytes expected =
        BYTES("\1\0\0\0\x1d\0\0\0\0\0\0\0\x2apool\0\0\0\0\0\x3f\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff");
    AUTO_PAIR struct pair pair = pair_make(false);
    deliver(&pair); /* an empty message is no frame */
    cedar_put_int(pair.writer, 42);
    cedar_put_text(pair.writer, "pool");
    cedar_put_real(pair.writer, 0.25);
    deliver(&pair);
    char got[64];
    assert_int_equal(read(pair.reader->fd, got, sizeof got), expected.size);
    assert_memory_equal(got, expected.data, expected.size);
}

static void values_come_back(void **state)
{
    (void)state;
    for (int is_encrypted = 0; is_encrypted < 2; is_encrypted++) {
        AUTO_PAIR struct pair pair = pair_make(is_encrypted);
        AUTO_BUFFER struct buffer text = {0};
        struct error err;
        cedar_put_int(pair.writer, INT64_MIN);
        cedar_put_text(pair.writer, "dropped");
        deliver(&pair);
        cedar_put_real(pair.writer, -250);
        cedar_put_text(pair.writer, "é");
        cedar_put_bytes(pair.writer, bytes_of_text("\2xyz"));
        deliver(&pair);
        assert_true(cedar_finish(pair.reader, &err)); /* none has begun */
        assert_true(cedar_get_int(pair.reader) == INT64_MIN && cedar_finish(pair.reader, &err));
        assert_float_equal(cedar_get_real(pair.reader), -250, 1e-6);
        assert_string_equal(cedar_get_text(pair.reader, &text), "é");
        assert_int_equal(cedar_get_byte(pair.reader), 2);
        assert_int_equal(cedar_get_bytes(pair.reader, 100, &text), 3);
        assert_true(!cedar_has_more(pair.reader) && cedar_check(pair.reader, &err));
        assert_int_equal(cedar_get_int(pair.reader), 0);
        assert_false(cedar_finish(pair.reader, &err));
        assert_contains(err.text, "ends too soon");
    }
}

static void ads_keep_their_strings_and_not_their_secrets(void **state)
{
    (void)state;
    static const char *const strings[] = {"", "a \"b\"", "C:\\dir\\", "\\\"", "two\nlines\r", "\\n"};
    AUTO_PAIR struct pair pair = pair_make(true);
    AUTO_AD struct classad *parent = classad_new(NULL), *ad = classad_new(parent);
    struct error err;
    assert_true(classad_set_parsed(parent, ATTR("Sum"), "1 + 2", &err));
    classad_set_string(ad, ATTR("claimid"), "secret");
    classad_set_string(ad, ATTR("_condor_privKey"), "secret");
    classad_set_int(ad, ATTR("a = b"), 1);
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        classad_set_string(ad, ATTR("Text"), strings[i]);
        cedar_put_ad(pair.writer, ad, NULL);
        deliver(&pair);
        AUTO_AD struct classad *got = cedar_get_ad(pair.reader);
        assert_true(!cedar_has_more(pair.reader) && cedar_finish(pair.reader, &err));
        assert_string_equal(classad_get_string(got, ATTR("Text"), "absent"), strings[i]);
        assert_int_equal(classad_get_int(got, ATTR("Sum"), 0), 3);
        assert_int_equal(classad_own_count(got), 2);
    }
    AUTO_ATTR_SET struct attr_set only = {0};
    attr_set_add_list(&only, "Missing Sum ClaimId");
    cedar_put_ad(pair.writer, ad, &only);
    deliver(&pair);
    AUTO_AD struct classad *got = cedar_get_ad(pair.reader);
    assert_true(classad_own_count(got) == 1 && classad_has(got, ATTR("Sum")));
}

static void reads_marks_and_values_across_frames(void **state)
{
    (void)state;
    static const struct bytes frames = BYTES("\0\0\0\0\3\0\0\0"
                                             "\0\0\0\0\x0c\0\0\0\0\1ZKM\0Key"
                                             "\1\0\0\0\7 = 7\0\xad\xad");
    AUTO_PAIR struct pair pair = pair_make(false);
    assert_true(fd_write_all(pair.writer->fd, frames.data, frames.size));
    AUTO_AD struct classad *ad = cedar_get_ad(pair.reader);
    assert_int_equal(classad_get_int(ad, ATTR("Key"), 0), 7);
}

static void refuses_bad_frames_and_ads(void **state)
{
    (void)state;
    static const struct {
        struct bytes input;
        const char *says;
    } cases[] = {
        {BYTES("GET / HTTP/1.1"), "does not speak"},
        {BYTES("\1\0\0\0\0"), "does not speak"},
        {BYTES("\1\0\x10\0\1"), "does not speak"},
        {BYTES("\1\0\0\0\x08\0\0"), "has closed"},
        {BYTES("\1\0\0\0\x08\xff\0\0\0\0\0\0\0"), "negative"},
        {BYTES("\1\0\0\0\x08\x7f\0\0\0\0\0\0\0"), "ends too soon"},
        {BYTES("\1\0\0\0\x0a\0\0\0\0\0\0\0\1x\0"), "Name = value"},
        {BYTES("\1\0\0\0\x0e\0\0\0\0\0\0\0\1x = (\0"), "attribute x: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_PAIR struct pair pair = pair_make(false);
        struct error err;
        assert_true(fd_write_all(pair.writer->fd, cases[i].input.data, cases[i].input.size));
        assert_int_equal(shutdown(pair.writer->fd, SHUT_WR), 0);
        classad_unref(cedar_get_ad(pair.reader));
        assert_false(cedar_finish(pair.reader, &err));
        assert_contains(err.text, cases[i].says);
    }
}

static void notices_any_altered_byte(void **state)
{
    (void)state;
    for (size_t at = 0; at < 5 + GCM_IV_BYTES + 8 + GCM_TAG_BYTES; at++) {
        AUTO_PAIR struct pair pair = pair_make(true);
        struct error err;
        cedar_put_int(pair.writer, 7);
        assert_true(cedar_send(pair.writer, &err));
        pair.writer->unsent.data[at] ^= 1;
        deliver(&pair);
        assert_int_equal(shutdown(pair.writer->fd, SHUT_WR), 0);
        assert_int_equal(cedar_get_int(pair.reader), 0);
        assert_false(cedar_finish(pair.reader, &err));
    }
}

static bool admit_first(void *calls, struct error *err)
{
    return !(*(int *)calls)++ || error_set(err, ERROR_LIMIT, "there is no room");
}

static void a_peer_is_admitted_once_and_only_with_the_key(void **state)
{
    (void)state;
    static const struct {
        bool has_key;
        int calls;
        const char *says;
    } cases[] = {{false, 0, "another key"}, {true, 1, NULL}, {true, 2, "no room"}};
    int calls = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_PAIR struct pair pair = pair_make(cases[i].has_key);
        struct error err;
        assert_true(cases[i].has_key || (frames_encrypt(pair.writer, &(struct secret){{1}}, &err) &&
                                         frames_encrypt(pair.reader, &(struct secret){{2}}, &err)));
        cedar_on_proof(pair.reader, admit_first, &calls);
        for (int message = 0; message < 2; message++) {
            cedar_put_int(pair.writer, 7);
            deliver(&pair);
            assert_int_equal(cedar_get_int(pair.reader), cases[i].says ? 0 : 7);
            assert_int_equal(cedar_finish(pair.reader, &err), !cases[i].says);
        }
        assert_int_equal(calls, cases[i].calls);
        if (cases[i].says)
            assert_contains(err.text, cases[i].says);
    }
}

static void *send_too_much_twice(void *writer)
{
    static const char block[FRAME_TARGET_BYTES];
    for (int message = 0; message < 2; message++) {
        for (size_t sent = 0; sent <= MESSAGE_MAX_BYTES; sent += sizeof block)
            cedar_put_bytes(writer, (struct bytes){block, sizeof block});
        (void)cedar_send(writer, &(struct error){0});
    }
    return NULL;
}

static void only_raw_bytes_may_pass_the_limit(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair = pair_make(true);
    AUTO_BUFFER struct buffer bytes = {0};
    struct error err;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, send_too_much_twice, pair.writer), 0);
    assert_int_equal(cedar_get_bytes(pair.reader, SIZE_MAX, &bytes), MESSAGE_MAX_BYTES + FRAME_TARGET_BYTES);
    assert_true(cedar_finish(pair.reader, &err) && cedar_has_more(pair.reader));
    assert_false(cedar_finish(pair.reader, &err));
    assert_int_equal(err.kind, ERROR_LIMIT);
    assert_int_equal(shutdown(pair.reader->fd, SHUT_RDWR), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void gives_up_on_a_silent_peer(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair = pair_make(false);
    struct error err;
    cedar_set_patience(pair.reader, 1);
    assert_false(cedar_has_more(pair.reader));
    assert_false(cedar_check(pair.reader, &err));
    assert_int_equal(err.kind, ERROR_UNAVAILABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_the_documented_bytes),
        cmocka_unit_test(values_come_back),
        cmocka_unit_test(ads_keep_their_strings_and_not_their_secrets),
        cmocka_unit_test(reads_marks_and_values_across_frames),
        cmocka_unit_test(refuses_bad_frames_and_ads),
        cmocka_unit_test(notices_any_altered_byte),
        cmocka_unit_test(a_peer_is_admitted_once_and_only_with_the_key),
        cmocka_unit_test(only_raw_bytes_may_pass_the_limit),
        cmocka_unit_test(gives_up_on_a_silent_peer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
