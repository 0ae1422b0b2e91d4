/* The submit language: the attributes that a description gives, and what is said of a faulty one. */
#include "unit/submit/outcome.h"

#include "submit/command.h"

/* "wanted" has each job's definition of the attribute, or "-", between " | ". */
static void expect_with(const char *settings, const char *text, const char *attribute, const char *wanted)
{
    AUTO_OUTCOME struct outcome outcome = outcome_of(settings, text);
    if (!outcome.queued)
        fail_msg("%s", outcome.error.text);
    AUTO_BUFFER struct buffer values = {0};
    VEC_FOREACH (job, &outcome.jobs) {
        buffer_add_text(&values, values.size ? " | " : "");
        const char *string = classad_get_string(*job, attr_of(attribute), NULL);
        if (string)
            buffer_printf(&values, "<%s>", string);
        else if (!classad_print_attr(*job, attr_of(attribute), CLASSAD_OLD, &values))
            buffer_add_char(&values, '-');
    }
    assert_string_equal(buffer_text(&values), wanted);
}

static void expect(const char *text, const char *attribute, const char *wanted)
{
    expect_with("", text, attribute, wanted);
}

static void refuse_with(const char *settings, const char *text, const char *said)
{
    AUTO_OUTCOME struct outcome outcome = outcome_of(settings, text);
    assert_false(outcome.queued);
    assert_contains(outcome.error.text, said);
}

static void refuse(const char *text, const char *said)
{
    refuse_with("", text, said);
}

/* "" wants silence. */
static void warn(const char *text, const char *said)
{
    AUTO_OUTCOME struct outcome outcome = outcome_of("", text);
    assert_true(outcome.queued);
    if (*said)
        assert_contains(buffer_text(&outcome.warnings), said);
    else
        assert_string_equal(buffer_text(&outcome.warnings), "");
}

static void queue_forms(void **state)
{
    expect("arguments = $(Cluster).$(Process) $(Step)\nqueue 1 + 1", "Args", "<7.0 0> | <7.1 1>");
    expect("arguments = $(Item)$(Step)\nqueue 2 in (a,b)", "Args", "<a0> | <a1> | <b0> | <b1>");
    expect("arguments = $(x)$(Row)\nqueue x in [1:-1:2] a b c d e", "Args", "<b1> | <d3>");
    expect("arguments = $(x)\nqueue x in [9:] a b", "Args", "");
    expect("arguments = $(x)/$(y)\nqueue x,y from (\na , 1\n\n,\n# no\nb\t2 3\nc\n)", "Args",
           "<a/1> | <b/2 3> | <c/>");
    expect("arguments = $(x)/$(y)\nqueue x y from (\na b, c\x1f d\n)", "Args", "<a b, c/d>");
    expect("arguments = $(x)\nqueue x from echo one two |", "Args", "<one two>");
    expect("arguments = $(x)\nqueue x matching dirs /de[v] /dev/nul? /d?v", "Args", "</dev/>");
    expect("arguments = $(step)\nqueue 2 step in (x)\n", "Args", "<x> | <x>");
    expect("step = 0.5\narguments = $(step)\nqueue 2\n", "Args", "<0.5> | <0.5>");
    expect("arguments = [$(x)]\nqueue x in (a)\nqueue", "Args", "<[a]> | <[]>");
}

static void faulty_queue_statements(void **state)
{
    refuse("", "no queue statement");
    refuse("qeueu 3", "did you mean queue?");
    refuse("queue x", "job.sub, line 2: 'x' is not a number of jobs");
    refuse("queue x in (a\nb", "close it with ')'");
    refuse("queue x in [::-1] (a)", "STEP above 0");
    refuse("queue x, X from (a b)", "twice");
    refuse("queue x from", "name a file");
    refuse("queue 600\nqueue 201 in (a b)", "line 3: that is too many jobs: MAX_JOBS_PER_SUBMISSION");
    refuse("queue 9223372036854775807 in (a b c)", "too many jobs");
    refuse_with("SUBMIT_MAX_PROCS_IN_CLUSTER = 2", "queue 3", "SUBMIT_MAX_PROCS_IN_CLUSTER");
    warn("arguments = $(x) $(y)\nqueue x, y from (\na;1\n)", "separated by semicolons");
    warn("queue matching /no/such/*", "line 2: this queues no job");
}

static void jobs_hold_only_their_differences(void **state)
{
    AUTO_OUTCOME struct outcome outcome = outcome_of(
        "", "log = $(Cluster).log\noutput = $(Process).out\nrequest_memory = $(m)\nqueue m in (2 2 3)");
    assert_int_equal(outcome.jobs.count, 3);
    for (size_t proc = 0; proc < outcome.jobs.count; proc++)
        assert_int_equal(classad_own_count(outcome.jobs.items[proc]), proc);
    expect("hold = $(h)\nqueue h in (true false true)", "HoldReasonCode", "15 | - | 15");
    expect("periodic_hold = A\nqueue\nperiodic_hold =\nqueue\nperiodic_hold = B\nqueue", "PeriodicHold",
           "A | - | B");
}

static void custom_attributes_win(void **state)
{
    expect("output = $(Process)\n+Out = \"fixed\"\nqueue 2", "Out", "<fixed> | <fixed>");
    expect("priority = 5\nMY.JobPrio = $(Process)\nqueue 2", "JobPrio", "0 | 1");
    expect_with("Site = 1\nSUBMIT_ATTRS = Site", "queue\n+Site = 2\nqueue", "Site", "1 | 2");
    expect("+Gone =\nqueue", "Gone", "undefined");
    refuse("+Name = two words\nqueue", "put it in double quotes");
    refuse("+a.b = 1\nqueue", "line 2: +a.b = 1: that cannot name an attribute");
}

static void sizes(void **state)
{
    expect("request_memory = $(m)\nqueue m from (\n4 GiB\n1.1G\n100 k\n.5gb\n1048577 B\n2 * 3\nundefined\n)",
           "RequestMemory", "4096 | 1127 | 1 | 512 | 2 | 2 * 3 | -");
    expect("request_disk = 0.1 TB\nqueue", "RequestDisk", "107374183");
    refuse("request_memory = 4 gigs\nqueue", "job.sub, line 2: request_memory = 4 gigs: write a size");
    refuse("request_memory = 4,000\nqueue", "write a size");
    refuse("request_memory = -1\nqueue", "write a size");
    refuse("request_disk = 99999999999999999999 T\nqueue", "write a size");
    refuse_with("SUBMIT_REQUEST_MISSING_UNITS = error", "request_disk = 5\nqueue", "wants a unit");
}

static void requirements(void **state)
{
    expect("queue", "Requirements",
           "(TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\") && (TARGET.Disk >= RequestDisk) && "
           "(TARGET.Memory >= RequestMemory) && "
           "((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))");
    const char *const bare = "requirements = Arch || OpSysAndVer || HasFileTransfer\nrequest_disk = 0\n"
                             "request_memory = 1\n";
    AUTO_FREE char *counts = xasprintf("%srequest_cpus = $(n)\nrequest_fpga = $(n) \nqueue n in (0 2)", bare);
    expect(counts, "Requirements",
           "(Arch || OpSysAndVer || HasFileTransfer) | (Arch || OpSysAndVer || HasFileTransfer) && "
           "(TARGET.Cpus >= RequestCpus) && (TARGET.fpga >= Requestfpga)");
    AUTO_FREE char *gpus = xasprintf("%s+RequestGPUs = 1\ngpus_minimum_memory = 1G\nqueue", bare);
    expect_with("APPEND_REQUIREMENTS = Site", gpus, "Requirements",
                "(Arch || OpSysAndVer || HasFileTransfer) && (Site) && "
                "(countMatches(MY.RequireGPUs,TARGET.AvailableGPUs) >= RequestGPUs)");
    expect("request_gpus = 1\nrequire_gpus = A || B\ngpus_minimum_capability = 7.5\nqueue", "RequireGPUs",
           "(A || B) && Capability >= GPUsMinCapability");
    expect_with("APPEND_RANK = Mips", "rank = Memory\nqueue", "Rank", "(Memory) + (Mips)");
    refuse("requirements = OpSys = \"LINUX\"\nqueue", "compare with ==");
    refuse("requirements = true) || (true\nqueue", "line 2");
    refuse("requirements = Requirements && A\nqueue", "$(requirements)");
}

static void retries(void **state)
{
    expect("retry_until = 42\nqueue", "OnExitRemove",
           "NumJobCompletions > JobMaxRetries || ExitCode =?= 0 || ExitCode =?= 42");
    expect("retry_until = 42\nqueue", "JobMaxRetries", "2");
    expect("success_exit_code = 3\non_exit_remove = A ? B : C\nqueue", "OnExitRemove",
           "NumJobCompletions > JobMaxRetries || ExitCode =?= JobSuccessExitCode || (A ? B : C)");
}

static void arguments_and_environment(void **state)
{
    expect("arguments = a \t b\\\"\nqueue", "Args", "<a b\">");
    expect("shell = echo 'hi' > x\nqueue", "Arguments", "<-c echo' '''hi''' '>' 'x>");
    expect("getenv = true\nenvironment = \"LAB_A=2 B=\"\nqueue", "Environment",
           "<B= HOME=/home/ana LAB_A=2 LAB_B=x' 'y>");
    expect("getenv = !lab_*\nqueue", "Environment", "<HOME=/home/ana>");
    refuse_with("SUBMIT_ALLOW_GETENV = false", "getenv = true\nqueue", "SUBMIT_ALLOW_GETENV");
}

static void quoting_errors_show_the_corrected_line(void **state)
{
    refuse("arguments = -t \"a b\" c\nqueue", "\n    arguments = \"-t 'a b' c\"");
    refuse("arguments = \"a b\" \"c\"\nqueue", "\n    arguments = \"'a b' c\"");
    refuse("arguments = \"-c \"echo hi\"\"\nqueue", "\n    arguments = \"-c 'echo hi'\"");
    refuse("arguments = \"a 'b c\"\nqueue", "\n    arguments = \"a 'b c'\"");
    refuse("arguments = \"it's\"\nqueue", "\n    arguments = \"'it''s'\"");
    refuse("arguments = \"a b\nqueue", "\n    arguments = \"a b\"");
    refuse("environment = \"A=\"x y\"\"\nqueue", "\n    environment = \"'A=x y'\"");
}

static void typos(void **state)
{
    warn("request_memroy = 1\nqueue", "line 2: request_memroy asks for a custom resource called 'memroy'. "
                                      "Did you mean request_memory?");
    warn("ouptut = o\nqueue", "Did you mean output?");
    warn("request_gpu_memory = 1\nqueue", "Did you mean gpus_minimum_memory?");
    warn("seed = 1\nqueue", "'seed = 1' was unused by condor_submit. Is it a typo?");
    warn("queue seed in (1)", "the Queue variable 'seed' was unused");
    warn("outputs = o\narguments = $Fn(outputs)\nrequest_tpus = 1\nqueue in (1)", "");
    warn("debug = 1\nif defined debug\nendif\nn = 1\nqueue $(n)", "");
    expect("request_cpu = 2\nqueue", "Requestcpu", "-");
    AUTO_OUTCOME struct outcome outcome = outcome_of("", "executable =\nexectuable = /bin/sh\nqueue");
    assert_contains(buffer_text(&outcome.warnings), "Did you mean executable?");
}

static void files(void **state)
{
    warn("transfer_input_files = /dev/null, /no/$(Process)\nqueue 100",
         "line 2: transfer_input_files = "
         "/dev/null, /no/0: cannot read '/no/0'");
    warn("input = /no/$(Process)\nqueue 100",
         "'/no/2': No such file or directory; the job will be held unless "
         "that is put right in time (further warnings");
    warn("output = /no/out\nqueue", "cannot write '/no/out'");
    warn("output = no/out\nshould_transfer_files = YES\nqueue", "");
    warn("universe = local\noutput = no/out\nshould_transfer_files = YES\nqueue", "cannot write");
    warn("input = /no/in\nskip_filechecks = true\nqueue", "");
    warn("input = /no/$$(OpSys)\nqueue", "");
    refuse_with("SUBMIT_SKIP_FILECHECKS = false", "log = /no/log\nqueue", "cannot write '/no/log'");
    refuse("initialdir = /dev/null\nqueue", "Not a directory");
    refuse("executable = /dev\nqueue", "Is a directory");
    refuse("should_transfer_files = no\ntransfer_output_files = a\nqueue", "line 3");
}

/* Whatever is turned on later, a command must do as its row says. */
static void rows_decide_support(void **state)
{
    for (enum submit_command_id id = 0; id < SUBMIT_COMMAND_COUNT; id++) {
        const struct submit_command *row = submit_command_get(id);
        AUTO_STRINGS struct strings names = {0};
        strings_add(&names, row->name);
        strings_split(&names, row->aliases, " ");
        assert_in_range(names.count, 1, SUBMIT_MOST_NAMES);
        for (size_t i = 0; i < names.count; i++) {
            enum submit_command_id found;
            int rank;
            if (submit_command_find(names.items[i], &found, &rank) != row || rank != (int)i)
                fail_msg("%s is in two rows", names.items[i]);
        }
        if (row->support < SUBMIT_WARNED)
            continue;
        assert_true(*row->reason);
        AUTO_FREE char *text = xasprintf("%s = %s\nqueue", row->name,
                                         row->type == SUBMIT_TYPE_BOOL_ON ? "false"
                                         : id == CMD_notification         ? "always"
                                                                          : "1");
        AUTO_FREE char *said = xasprintf("%s is not supported", row->name);
        (row->support == SUBMIT_REFUSED ? refuse : warn)(text, said);
    }
    warn("stream_output = False\nnotification = Never\nuse_x509userproxy = no\nqueue", "");
    refuse("universe = vm\nqueue", "the vm universe is not supported");
}

static void an_image_may_be_in_quotes(void **state)
{
    (void)state;
    expect("container_image = \"docker://a/b:1\"\nqueue", "ContainerImage", "<docker://a/b:1>");
    expect("container_image = \"/dev/pts/\"\nqueue", "ContainerImage", "<pts>");
    expect("container_image = \"/dev/pts/\"\nqueue", "TransferInput", "</dev/pts>");
}

static void templates(void **state)
{
    expect_with("SUBMIT_TEMPLATE_Big = request_cpus = $(1)", "use template : Big(8)\nqueue", "RequestCpus",
                "8");
}

static void timing_and_retries(void **state)
{
    expect("cron_minute = */5\ncron_prep_time = 9\nqueue", "DeferralPrepTime", "9");
    expect("deferral_time = QDate + 60\nqueue", "DeferralWindow", "0");
    expect("retry_request_memory = 1 GB, 2048, MemoryUsage * 2\nqueue", "RetryRequestMemory",
           "{ 1024,2048,MemoryUsage * 2 }");
    refuse("cron_hour = 24\nqueue", "from 0 to 23");
    refuse("cron_month = 2\ncron_day_of_month = 30\nqueue", "no such day");
    refuse("deferral_time = -5\nqueue", "0 or more");
    refuse("retry_request_memory = 2 GB, 1 GB\nqueue", "larger than the one before");
    refuse("retry_request_memory_increase = Cpus\nqueue", "RequestMemory * 2");
    refuse("request_memory = 1 GB, 2 GB\nretry_request_memory = 3 GB\nqueue", "keep one list");
    warn("notify_user = |id\nqueue", "no mail can be sent there");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queue_forms),
        cmocka_unit_test(faulty_queue_statements),
        cmocka_unit_test(jobs_hold_only_their_differences),
        cmocka_unit_test(custom_attributes_win),
        cmocka_unit_test(sizes),
        cmocka_unit_test(requirements),
        cmocka_unit_test(retries),
        cmocka_unit_test(arguments_and_environment),
        cmocka_unit_test(quoting_errors_show_the_corrected_line),
        cmocka_unit_test(typos),
        cmocka_unit_test(files),
        cmocka_unit_test(rows_decide_support),
        cmocka_unit_test(an_image_may_be_in_quotes),
        cmocka_unit_test(templates),
        cmocka_unit_test(timing_and_retries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
