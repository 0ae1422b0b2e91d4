#include "unit/unit.h"

#include "classad/print.h"
#include "submit/digest.h"

static bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    *reservation = (struct submit_reservation){.cluster = 7, .owner = "ana", .max_jobs = 100};
    return true;
}

static bool check_cluster(void *context, struct classad *ad, struct error *err)
{
    assert_int_equal(classad_get_int(ad, ATTR("JobStatus"), 0), 1);
    return true;
}

static bool print_job(void *context, struct classad *ad, struct error *err)
{
    classad_print_long(ad, NULL, context);
    buffer_add_text(context, "--\n");
    return true;
}

/* How each job differs from the cluster, or else the error. */
static void expect(const char *text, const char *items, bool succeeds, const char *expected)
{
    struct error err;
    CLEANUP(config_free)
    struct config *config = config_parse("SUBMIT", "SPOOL = /secret\nSUBMIT_TEMPLATE_T = a = 1", &err);
    AUTO_AD struct classad *cluster = classad_new(NULL);
    classad_set_string(cluster, ATTR("Cmd"), "first");
    classad_set_bool(cluster, ATTR("TransferExecutable"), false);
    classad_set_string(cluster, ATTR("Environment"), "HOME=/home/ana");
    classad_set_string(cluster, ATTR("AcctGroupUser"), "lab");
    AUTO_FREE char *whole = xasprintf("FACTORY.Iwd=/no/such\n%s", text);
    AUTO_BUFFER struct buffer jobs = {0};
    const struct digest digest = {bytes_of_text(whole), bytes_of_text(items), cluster};
    bool expanded =
        digest_expand(config, &digest, &(struct submit_sink){reserve, check_cluster, print_job, &jobs}, &err);
    if (expanded != succeeds || (!expanded && !strstr(err.text, expected)))
        fail_msg("%s gave %s", text, expanded ? "jobs" : err.text);
    if (expanded)
        assert_string_equal(buffer_text(&jobs), expected);
}

static void jobs_keep_what_the_digest_leaves_out(void **state)
{
    expect("executable=$(a)\nenvironment=\"B='$(b)'\"\naccounting_group=$(a)\nQueue 1 a,b from items\n",
           "first\x1fx\nsecond\x1fy, z\n", true,
           "--\nAccountingGroup = \"second.lab\"\nAcctGroup = \"second\"\nCmd = \"second\"\n"
           "Environment = \"B=y,' 'z HOME=/home/ana\"\n--\n");
    expect("request_gpus=$(Step)\nQueue 2\n", "", true, "--\nRequestGPUs = 1\n--\n");
}

static void nothing_outside_is_reached(void **state)
{
    expect("initialdir=d$(Step)\narguments=$Ff(Step)$(SPOOL)\nQueue 2\n", "", true,
           "--\nArgs = \"/no/such/1\"\nIwd = \"/no/such/d1\"\n--\n");
    expect("arguments=$ENV(PATH)\nQueue\n", "", false, "no environment");
    expect("include : /dev/null\nQueue\n", "", false, "no file is read");
    expect("include ifexist command : true\nQueue\n", "", false, "no command is run");
    expect("use template : T\nQueue\n", "", false, "no template");
    expect("Queue from /dev/null\n", "", false, "no file is read");
    expect("Queue from echo a |\n", "b\n", false, "no command is run");
    expect("Queue matching /*\n", "", false, "no file is looked for");
    expect("Queue 101\n", "", false, "too many jobs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_keep_what_the_digest_leaves_out),
        cmocka_unit_test(nothing_outside_is_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
