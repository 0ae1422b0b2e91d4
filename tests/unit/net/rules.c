/* ALLOW_* and DENY_*: who gets which levels, and which lists are refused. */
#include "net/rules.h"

#include "net/trust.h"
#include "unit/net/keys.h"

#define BIT PERMISSION_BIT
#define NOTHING BIT(NONE)
#define READER (NOTHING | BIT(READ))
#define WRITER (READER | BIT(WRITE))
#define EVERYTHING (PERMISSIONS_ALL & ~BIT(ADVERTISE))

static struct rules *rules_of(const char *settings, struct error *err)
{
    AUTO_FREE char *text = xasprintf("UID_DOMAIN = lab.org\n%s\n", settings);
    CLEANUP(config_free) struct config *config = config_parse("SCHEDD", text, err);
    assert_non_null(config);
    return rules_new(config, ROLE_ACCESS, err);
}

static void lists_grant_levels(void **state)
{
    (void)state;
    static const struct {
        const char *settings, *user, *domain, *hosts;
        unsigned want;
    } cases[] = {
        {"", "ada", "lab.org", "192.0.2.1", WRITER},
        {"", "ada", "LAB.org", "192.0.2.1", WRITER},
        {"", "ada", "other.org", "192.0.2.1", READER},
        {"", "root", "lab.org", "192.0.2.1", WRITER | BIT(ADMINISTRATOR)},
        {"", "root", "other.org", "192.0.2.1", READER},
        {"", "condor", "node1", "192.0.2.1", EVERYTHING},
        {"", "Condor", "node1", "192.0.2.1", READER},
        {"ALLOW_READ =\nALLOW_WRITE =", "ada", "lab.org", "192.0.2.1", NOTHING},
        {"ALLOW_READ =", "ada", "lab.org", "192.0.2.1", WRITER},
        {"DENY_WRITE = ada@*", "ada", "lab.org", "192.0.2.1", READER},
        {"DENY_WRITE = root@*", "root", "lab.org", "192.0.2.1", READER},
        {"DENY_READ = 192.0.2.*", "condor", "lab.org", "192.0.2.1", NOTHING},
        {"DENY_DAEMON = *", "condor", "x", "::1", WRITER | BIT(ADMINISTRATOR) | BIT(NEGOTIATOR)},
        {"ALLOW_ADVERTISE_STARTD = m@*", "m", "x", "::1", READER | BIT(ADVERTISE_STARTD)},
        {"ALLOW_ADVERTISE_STARTD = m@*", "condor", "x", "::1", EVERYTHING & ~BIT(ADVERTISE_STARTD)},
        {"SCHEDD.ALLOW_WRITE = bob@*", "ada", "lab.org", "::1", READER},
        {"ALLOW_WRITE_SCHEDD = bob@*", "ada", "lab.org", "::1", READER},
        {"ALLOW_WRITE_COLLECTOR = bob@*", "ada", "lab.org", "::1", WRITER},
        {"ALLOW_WRITE = ada@*/192.0.2.0/25", "ada", "x", "192.0.2.127", WRITER},
        {"ALLOW_WRITE = ada@*/192.0.2.0/25", "ada", "x", "192.0.2.128", READER},
        {"ALLOW_WRITE = ada@*/192.0.2.0/255.255.255.128", "ada", "x", "192.0.2.127", WRITER},
        {"ALLOW_WRITE = ada@*/192.0.2.0/255.255.255.128", "ada", "x", "192.0.2.128", READER},
        {"ALLOW_WRITE = ada@*/0.0.0.0/0", "ada", "x", "2001:db8::1", READER},
        {"ALLOW_WRITE = ada@*/2001:db8::/32", "ada", "x", "2001:db8::1", WRITER},
        {"ALLOW_WRITE = ada@*/[2001:db8::1]", "ada", "x", "2001:db8::1", WRITER},
        {"ALLOW_WRITE = ada@*/192.0.*", "ada", "x", "203.0.113.1 192.0.evil.org", READER},
        {"ALLOW_WRITE = ada@*/*.lab.org", "ada", "x", "192.0.2.1 Node.Lab.Org", WRITER},
        {"ALLOW_WRITE = ada@*/*.lab.org", "ada", "x", "192.0.2.1", READER},
        {"ALLOW_WRITE = ada@*/head:9618", "ada", "x", "192.0.2.1 head", WRITER},
        /* A host alone narrows who would have the level anyway, and raises nobody. */
        {"ALLOW_ADMINISTRATOR = bob@*, head", "ada", "lab.org", "192.0.2.1 head", WRITER},
        {"ALLOW_WRITE = bob@*, head", "ada", "lab.org", "192.0.2.1 head", WRITER},
        {"ALLOW_WRITE = bob@*, head", "ada", "lab.org", "192.0.2.2", READER},
        {"ALLOW_READ = 192.0.2.0/24", "ada", "x", "203.0.113.1", NOTHING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        CLEANUP(rules_free) struct rules *rules = rules_of(cases[i].settings, &err);
        assert_non_null(rules);
        AUTO_STRINGS struct strings hosts = {0};
        strings_split(&hosts, cases[i].hosts, " ");
        unsigned got = rules_grant(rules, &(struct applicant){cases[i].user, cases[i].domain, false, &hosts});
        if (got != cases[i].want)
            fail_msg("case %zu, '%s': %#x, not %#x", i, cases[i].settings, got, cases[i].want);
    }
}

static void a_holder_of_the_key_is_the_pool_but_only_from_where_it_may_be(void **state)
{
    (void)state;
    struct error err;
    CLEANUP(rules_free) struct rules *rules = rules_of("ALLOW_DAEMON = condor@password/192.0.2.1", &err);
    struct strings near = {.items = (char *[]){"192.0.2.1"}, .count = 1},
                   far = {.items = (char *[]){"192.0.2.2"}, .count = 1};
    assert_true(rules_grant(rules, &(struct applicant){"kuntur", "x", true, &near}) & BIT(DAEMON));
    assert_false(rules_grant(rules, &(struct applicant){"kuntur", "x", true, &far}) & BIT(DAEMON));
    assert_false(rules_grant(rules, &(struct applicant){"kuntur", "x", false, &near}) & BIT(DAEMON));
}

static void refuses_what_proves_nothing_or_cannot_be_read(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"ALLOW_WRITE = *.lab.org", "line 2: ALLOW_WRITE lists only hosts"},
        {"ALLOW_WRITE = *.lab.org", "'*@lab.org/*.lab.org'"},
        {"ALLOW_ADMINISTRATOR = */192.0.2.1, head", "kuntur invite"},
        {"allow_advertise_startd = 192.0.2.0/24", "only hosts"},
        {"use SECURITY : Host_Based", "condor_token_create"},
        {"HOSTALLOW_WRITE = *", "prove nothing"},
        {"SEC_DEFAULT_AUTHENTICATION_METHODS = fs, claimtobe", "CLAIMTOBE"},
        {"SCHEDD.SEC_WRITE_AUTHENTICATION_METHODS = CLAIMTOBE", "CLAIMTOBE"},
        {"DENY_READ = 192.0.2.0/33", "ADDRESS/BITS"},
        {"DENY_READ = 192.0.2", "ADDRESS/BITS"},
        {"DENY_READ = ada@x/", "ADDRESS/BITS"},
        {"DENY_READ = +netgroup", "ADDRESS/BITS"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(rules_of(cases[i][0], &err));
        assert_contains(err.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_grant_levels),
        cmocka_unit_test(a_holder_of_the_key_is_the_pool_but_only_from_where_it_may_be),
        cmocka_unit_test(refuses_what_proves_nothing_or_cannot_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
