/* Whose word a daemon takes for another's identity. */
#include "net/gate.h"

#include "unit/net/keys.h"

static bool takes_word(const char *key, struct peer voucher, const char *token_text, struct error *err)
{
    AUTO_KEYS struct keys keys = keys_make(key);
    const struct config *config = keys.config;
    __attribute__((cleanup(gate_release))) struct gate gate;
    assert_true(gate_init(&gate, &config, ROLE_ACCESS, "127.0.0.1", err));
    struct msg_vouch vouch = {.account = "ada", .uid = 1000, .address = ""};
    if (token_text)
        vouch.claims = (struct bytes){token_text, (size_t)(strrchr(token_text, '.') - token_text)};
    AUTO_TOKEN struct token token = {0};
    if (!gate_check_vouch(&gate, &voucher, &vouch, &token, err))
        return false;
    assert_string_equal(token.user ?: "no token", token_text ? "ada" : "no token");
    return true;
}

static void only_the_pools_own_may_vouch(void **state)
{
    (void)state;
    struct error err;
    struct peer administrator = {.is_local = true, .permissions = ~0U};
    assert_false(takes_word(POOL_KEY, administrator, NULL, &err));
    assert_contains(err.text, "may speak for another");
    assert_false(takes_word(POOL_KEY, administrator, TOKEN_ADA_MAY_WRITE, &err));
    assert_true(takes_word(POOL_KEY, (struct peer){.is_local = true, .is_pools_own = true}, NULL, &err));
}

static void another_host_must_show_a_token_that_is_good_here(void **state)
{
    (void)state;
    struct error err;
    struct peer gateway = {.is_pools_own = true};
    assert_false(takes_word(POOL_KEY, gateway, NULL, &err));
    assert_true(takes_word(POOL_KEY, gateway, TOKEN_ADA_MAY_WRITE, &err));
    assert_false(takes_word(NULL, gateway, TOKEN_ADA_MAY_WRITE, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_pools_own_may_vouch),
        cmocka_unit_test(another_host_must_show_a_token_that_is_good_here),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
