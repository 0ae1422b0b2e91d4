#include "unit/unit.h"

#include "base/pack.h"
#include "protocol/rows.h"

static struct classad *ad_with(struct classad *parent, const char *name, const char *text)
{
    struct classad *ad = classad_new(parent);
    struct error err;
    assert_true(classad_set_parsed(ad, attr_of(name), text, &err));
    return ad;
}

static void a_message_comes_back_as_it_was_sent(void **state)
{
    (void)state;
    AUTO_AD struct classad *ad = ad_with(NULL, "Args", "\"a b\"");
    AUTO_BUFFER struct buffer wire = {0};
    message_encode(
        MSG(run_job, .claim = UINT64_MAX, .job = {7, 3}, .ad = ad, .lease_ms = -1, .ticket = {"a\0b", 3}),
        &wire);
    struct message got;
    struct error err;
    assert_true(message_decode(buffer_bytes(&wire), &got, &err));
    assert_int_equal(got.type, MSG_RUN_JOB);
    assert_true(got.run_job.claim == UINT64_MAX && got.run_job.job.proc == 3 && got.run_job.lease_ms == -1);
    assert_int_equal(classad_own_count(got.run_job.cluster), 0);
    assert_string_equal(classad_get_string(got.run_job.ad, ATTR("Args"), ""), "a b");
    assert_memory_equal(got.run_job.ticket.data, "a\0b", 3);
    message_release(&got);
}

static void older_and_newer_senders_are_understood(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer wire = {0};
    pack_uint(&wire, MSG_FAILURE);
    pack_uint(&wire, ERROR_DENIED);
    struct message got;
    struct error err;
    assert_true(message_decode(buffer_bytes(&wire), &got, &err));
    assert_string_equal(got.failure.text, "");

    pack_int(&wire, 13);
    pack_text(&wire, "no");
    pack_text(&wire, "a later field");
    assert_true(message_decode(buffer_bytes(&wire), &got, &err));
    assert_false(message_unexpected(&got, &err));
    assert_true(err.kind == ERROR_DENIED && err.os_errno == 13);
    assert_string_equal(err.text, "no");

    assert_false(message_decode((struct bytes){wire.data, 5}, &got, &err));
    assert_false(message_decode((struct bytes){"\xff\x7f", 2}, &got, &err));
    assert_int_equal(err.kind, ERROR_UNSUPPORTED);
}

static bool note_total(struct classad *row, void *context)
{
    buffer_printf(context, "%lld%s ", (long long)classad_get_int(row, ATTR("Total"), -1),
                  classad_has(row, ATTR("Unasked")) ? "!" : "");
    return true;
}

static void a_projection_brings_what_it_refers_to(void **state)
{
    (void)state;
    struct error err;
    AUTO_AD struct classad *cluster = ad_with(NULL, "Total", "Base + ProcId");
    classad_set_int(cluster, ATTR("Base"), 10);
    classad_set_int(cluster, ATTR("Other"), 500);
    classad_set_int(cluster, ATTR("Unasked"), 1);
    struct row_writer *writer =
        row_writer_new(&(struct msg_query){.constraint = "ProcId != 1", .projection = "total"}, &err);
    for (int proc = 0; proc < 5; proc++) {
        AUTO_AD struct classad *job =
            proc == 3 ? ad_with(cluster, "Base", "Other * 2") : classad_new(cluster);
        classad_set_int(job, ATTR("ProcId"), proc);
        if (proc == 4)
            classad_delete(job, ATTR("Base"));
        if (row_writer_selects(writer, job))
            row_writer_add(writer, job);
    }
    AUTO_BUFFER struct buffer seen = {0};
    bool stopped = true;
    assert_true(rows_read(row_writer_take(writer), note_total, &seen, &stopped, &err));
    assert_string_equal(seen.data, "10 12 1003 -1 ");
    assert_false(stopped);
    assert_int_equal(row_writer_take(writer).size, 0);
    row_writer_free(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_comes_back_as_it_was_sent),
        cmocka_unit_test(older_and_newer_senders_are_understood),
        cmocka_unit_test(a_projection_brings_what_it_refers_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
