/* Which condition is blamed when no machine could run a job. */
#include "unit/submit/outcome.h"

#include "submit/fit.h"

static const char *const machines[] = {
    "[Memory = 10; TotalSlotMemory = 1000; Site = \"a && b\"]",
    "[Memory = 500; Site = \"far\"]",
};

static void expect(const char *text, size_t machine_count, const char *said)
{
    AUTO_OUTCOME struct outcome outcome = outcome_of("", text);
    assert_true(outcome.queued);
    CLEANUP(fit_free) struct fit *fit = fit_new(7);
    VEC_FOREACH (job, &outcome.jobs)
        fit_add_job(fit, *job);
    struct error err;
    AUTO_EXPR struct expr *usual = expr_parse(
        "[Arch = \"X86_64\"; OpSys = \"LINUX\"; Disk = 1e9; HasFileTransfer = true]", CLASSAD_NEW, &err);
    for (size_t i = 0; i < machine_count; i++) {
        AUTO_EXPR struct expr *own = expr_parse(machines[i], CLASSAD_NEW, &err);
        AUTO_AD struct classad *machine = classad_flat_copy(expr_as_classad(usual));
        classad_update(machine, expr_as_classad(own));
        (void)fit_add_machine(fit, machine);
    }
    AUTO_FREE char *warning = fit_explain(fit);
    if (said)
        assert_contains(warning ? warning : "", said);
    else
        assert_null(warning);
}

static void silent_when_a_job_could_run(void **state)
{
    expect("request_memory = 1000\nqueue", 2, NULL);
    expect("request_memory = 1001\nqueue", 0, NULL);
    expect("requirements = time() < 0\nqueue", 2, NULL);
}

static void names_the_condition(void **state)
{
    expect("request_memory = $(m)\nqueue 50 m in (5 6 1001)", 2,
           "job 7.100: none meets TARGET.Memory >= RequestMemory, with RequestMemory = 1001.");
    expect("requirements = Site == \"a && b\" && (Disk > 1 && Fast =?= true)\nqueue", 2,
           "none meets Fast =?= true.");
    expect("requirements = A && B || C\nqueue", 2, "none meets A && B || C.");
    expect("requirements = Site == \"far\"\nrequest_memory = 600\nqueue", 2,
           "none that meets its other conditions meets TARGET.Memory >= RequestMemory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silent_when_a_job_could_run),
        cmocka_unit_test(names_the_condition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
