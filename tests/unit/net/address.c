/* Addresses as users and HTCondor write them, and where a call goes. */
#include "net/address.h"

#include "unit/unit.h"

static void parses_every_form(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cm.example.org", "<cm.example.org:9618>"},
        {" cm:0", "<cm:0>"},
        {"first:1, second:2", "<first:1>"},
        {"cm:9619?sock=collector", "<cm:9619>"},
        {"<10.0.0.1:9618?addrs=10.0.0.1-9618&noUDP>", "<10.0.0.1:9618>"},
        {"<[::1]:5>", "<[::1]:5>"},
        {"[::1]", "<[::1]:9618>"},
        {"fd00::7", "<[fd00::7]:9618>"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        struct error err;
        assert_true(address_parse(cases[i][0], &address, &err));
        AUTO_FREE char *text = address_format(&address);
        assert_string_equal(text, cases[i][1]);
    }
}

static void refuses_nonsense(void **state)
{
    (void)state;
    static const char *const cases[] = {"",      "<>",      ":9618", "cm:",   "cm:65536",
                                        "cm:-1", "cm:http", "[::1",  "[::1]x"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_false(address_parse(cases[i], &(struct address){0}, &(struct error){0}));
}

static bool is_local(const char *daemons, const char *address, enum role role)
{
    struct error err;
    struct route route = {0};
    AUTO_FREE char *text = xasprintf("RUN = /dev/null\nCONDOR_HOST = cm\nDAEMON_LIST = %s\n", daemons);
    CLEANUP(config_free) struct config *config = config_parse("TOOL", text, &err);
    assert_true(config && address_route(config, address, role, &route, &err));
    return route.is_local;
}

static void only_the_managers_host_reaches_it_locally(void **state)
{
    (void)state;
    assert_true(is_local("MASTER, Collector", NULL, ROLE_MANAGER));
    assert_true(is_local("MASTER COLLECTOR", "CM:9618", ROLE_MANAGER));
    assert_false(is_local("MASTER COLLECTOR", "cm:9619", ROLE_MANAGER));
    assert_false(is_local("MASTER SCHEDD", NULL, ROLE_MANAGER));
    assert_true(is_local("MASTER SCHEDD", NULL, ROLE_ACCESS));
    assert_false(is_local("MASTER SCHEDD", "cm", ROLE_ACCESS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_every_form),
        cmocka_unit_test(refuses_nonsense),
        cmocka_unit_test(only_the_managers_host_reaches_it_locally),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
