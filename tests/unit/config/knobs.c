/* Knobs by type, their validation, and detected macros. */
#include "unit/unit.h"

#include "classad/eval.h"
#include "config/loaded.h"

static struct config *parse(const char *subsystem, const char *text)
{
    struct error err;
    struct config *config = config_parse(subsystem, text, &err);
    if (!config)
        fail_msg("%s", err.text);
    return config;
}

/* -1 if it is refused. */
static int64_t read_as(enum knob_type type, const char *text)
{
    AUTO_FREE char *setting = xasprintf("A = %s", text);
    CLEANUP(config_free) struct config *config = parse("TOOL", setting);
    AUTO_KNOB_VALUE struct knob_value value = {0};
    struct error err;
    return knob_value_read(config, "A", type, &value, &err) ? value.integer : -1;
}

static void numbers_may_be_expressions_and_sizes_have_units(void **state)
{
    (void)state;
    assert_int_equal(read_as(KNOB_TYPE_SECONDS, "5 * $(MINUTE)"), 300);
    assert_int_equal(read_as(KNOB_TYPE_INT, "7.9"), 7);
    assert_int_equal(read_as(KNOB_TYPE_INT, "-2"), -1);
    assert_int_equal(read_as(KNOB_TYPE_INT, "many"), -1);
    assert_int_equal(read_as(KNOB_TYPE_BYTES, "1.5 Mb"), 3 << 19);
    assert_int_equal(read_as(KNOB_TYPE_BYTES, "2*512"), 1024);
    assert_int_equal(read_as(KNOB_TYPE_BYTES, "1 day"), -1);
    assert_int_equal(read_as(KNOB_TYPE_BOOL, "Yes"), 1);
    assert_int_equal(read_as(KNOB_TYPE_BOOL, "$(IsSchedd) || 1 > 2"), 0);
    assert_int_equal(read_as(KNOB_TYPE_EXPRESSION, "1 +"), -1);
}

static void defaults_are_valid_and_draw_no_warning(void **state)
{
    (void)state;
    CLEANUP(config_free) struct config *config = parse("MASTER", "NO_DNS = true");
    AUTO_STRINGS struct strings warnings = {0};
    struct error err;
    if (!config_validate(config, &warnings, &err))
        fail_msg("%s", err.text);
    assert_int_equal(warnings.count, 0);
    for (enum knob_id id = 0; id < KNOB_COUNT; id++)
        assert_ptr_equal(knob_find(knob_get(id)->name), knob_get(id));
}

static void a_bad_value_gives_the_default_and_fails_validation(void **state)
{
    (void)state;
    CLEANUP(config_free)
    struct config *config =
        parse("TOOL",
              "NO_DNS = true\nREQUIRE_LOCAL_CONFIG_FILE = perhaps\nCOUNT_HYPERTHREAD_CPUS =\nDAEMON_LIST =");
    assert_true(config_bool(config, KNOB_REQUIRE_LOCAL_CONFIG_FILE));
    assert_true(config_bool(config, KNOB_COUNT_HYPERTHREAD_CPUS));
    assert_string_equal(config_string(config, KNOB_DAEMON_LIST), "");
    AUTO_STRINGS struct strings warnings = {0};
    struct error err;
    assert_false(config_validate(config, &warnings, &err));
    assert_string_equal(err.text,
                        "<Text>, line 2: REQUIRE_LOCAL_CONFIG_FILE must be true or false, not 'perhaps'");
}

static void only_what_would_matter_draws_a_warning(void **state)
{
    (void)state;
    CLEANUP(config_free)
    struct config *config =
        parse("SCHEDD", "NO_DNS = true\nOUR_SITE = x\nNEGOTIATOR_CYCLE_DELAY = 1\nSTARTD.vm_type = kvm\n"
                        "use FEATURE : Ganglia\nHOSTNAME = other");
    AUTO_STRINGS struct strings warnings = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct error err;
    assert_true(config_validate(config, &warnings, &err));
    strings_join(&warnings, "\n", &text);
    assert_string_equal(text.data, "<Text>, line 5: use FEATURE:Ganglia is not supported, and has no effect\n"
                                   "<Text>, line 6: HOSTNAME is detected, and cannot be set\n"
                                   "<Text>, line 4: STARTD.vm_type is not supported, and has no effect");
}

static void names_are_listed_as_the_daemon_sees_them(void **state)
{
    (void)state;
    CLEANUP(config_free)
    struct config *config =
        parse("COLLECTOR", "X_1 = a\nCOLLECTOR.X_1 = b\nNEGOTIATOR.x_2 = c\nSTARTD.X_3 = d\nX_4 =");
    AUTO_STRINGS struct strings names = {0};
    AUTO_BUFFER struct buffer text = {0};
    config_names(config, "X_", &names);
    strings_join(&names, " ", &text);
    assert_string_equal(text.data, "X_1 x_2");
    assert_string_equal(config_lookup(config, "X_1"), "b");
    assert_null(config_lookup(config, "X_4"));
}

static void settings_steer_detection(void **state)
{
    (void)state;
    CLEANUP(config_free)
    struct config *named = parse("TOOL", "NETWORK_HOSTNAME = a.example\nNETWORK_INTERFACE = 127.*");
    assert_string_equal(config_lookup(named, "HOSTNAME"), "a");
    assert_string_equal(config_string(named, KNOB_UID_DOMAIN), "a.example");
    assert_string_equal(config_lookup(named, "IP_ADDRESS"), "127.0.0.1");

    CLEANUP(config_free) struct config *plain = parse("TOOL", "");
    CLEANUP(config_free) struct config *derived = parse("TOOL", "NETWORK_HOSTNAME = $(HOSTNAME)-ib");
    AUTO_FREE char *wanted = xasprintf("%s-ib", config_lookup(plain, "HOSTNAME"));
    assert_string_equal(config_string(derived, KNOB_FULL_HOSTNAME), wanted);
}

static void systems_have_htcondors_names(void **state)
{
    (void)state;
    const char *release = "VERSION_ID=\"8.10\"\nID_LIKE=fedora\nID=\"rhel\"";
    AUTO_BUFFER struct buffer text = {0};
    detect_system(release, SYSTEM_NAME, &text);
    detect_system(release, SYSTEM_VERSION, &text);
    detect_system("ID=debian\n", SYSTEM_NAME, &text);
    detect_system("ID=debian\n", SYSTEM_MAJOR_VERSION, &text);
    assert_string_equal(text.data, "RedHat810Debian0");
}

static void a_policy_template_holds_the_job_that_it_should(void **state)
{
    (void)state;
    CLEANUP(config_free)
    struct config *config = parse("STARTD", "use POLICY : Hold_If_Memory_Exceeded, Hold_If_Disk_Exceeded");
    AUTO_AD struct classad *slot = classad_new(NULL);
    struct error err;
    assert_true(classad_set_parsed(slot, ATTR("Hold"), config_lookup(config, "WANT_HOLD"), &err));
    assert_true(classad_set_parsed(slot, ATTR("Why"), config_lookup(config, "WANT_HOLD_SUBCODE"), &err));
    classad_set_int(slot, ATTR("Memory"), 100);
    assert_false(classad_get_bool(slot, ATTR("Hold"), true));
    classad_set_int(slot, ATTR("MemoryUsage"), 101);
    assert_true(classad_get_bool(slot, ATTR("Hold"), false));
    assert_int_equal(classad_get_int(slot, ATTR("Why"), 0), 102);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_may_be_expressions_and_sizes_have_units),
        cmocka_unit_test(defaults_are_valid_and_draw_no_warning),
        cmocka_unit_test(a_bad_value_gives_the_default_and_fails_validation),
        cmocka_unit_test(only_what_would_matter_draws_a_warning),
        cmocka_unit_test(names_are_listed_as_the_daemon_sees_them),
        cmocka_unit_test(settings_steer_detection),
        cmocka_unit_test(systems_have_htcondors_names),
        cmocka_unit_test(a_policy_template_holds_the_job_that_it_should),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
