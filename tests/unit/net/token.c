/* Tokens, the files that hold them, and what they allow. */
#include "net/keyring.h"
#include "net/trust.h"
#include "unit/net/keys.h"

static void signs_as_htcondor_does(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(POOL_KEY);
    keys_write(&keys, "other", OTHER_KEY, 0600);
    const char *texts[] = {TOKEN_ADA_MAY_WRITE, TOKEN_CONDOR_BY_OTHER_KEY};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err;
        AUTO_TOKEN struct token token = {0};
        struct bytes claims = {texts[i], (size_t)(strrchr(texts[i], '.') - texts[i])};
        assert_true(keyring_complete(keys.config, claims, &token, &err));
        AUTO_FREE char *text = token_format(&token);
        assert_string_equal(text, texts[i]);
    }
}

static void reads_claims(void **state)
{
    (void)state;
    struct error err;
    AUTO_TOKEN struct token token = {0};
    assert_true(token_parse(TOKEN_ADA_MAY_WRITE, &token, &err));
    assert_string_equal(token.user, "ada");
    assert_string_equal(token.domain, "example.org");
    assert_string_equal(token.issuer, "example.org");
    assert_string_equal(token.scope, "condor:/READ condor:/WRITE");
    assert_true(token_check_time(&token, INT64_MAX - 1, &err));
}

static void refuses_every_truncation(void **state)
{
    (void)state;
    for (size_t length = 0; length < strlen(TOKEN_ADA_MAY_WRITE); length++) {
        struct error err;
        AUTO_FREE char *text = xstrndup(TOKEN_ADA_MAY_WRITE, length);
        assert_false(token_parse(text, &(struct token){0}, &err));
    }
}

static void refuses_an_unsigned_token(void **state)
{
    (void)state;
    struct error err;
    /* {"alg":"none"} and {"iss":"a","sub":"b"} */
    const char *claims = "eyJhbGciOiJub25lIn0.eyJpc3MiOiJhIiwic3ViIjoiYiJ9";
    assert_false(token_parse_claims(bytes_of_text(claims), &(struct token){0}, &err));
    assert_contains(err.text, "HS256");
}

static void expires_on_the_second(void **state)
{
    (void)state;
    struct error err;
    AUTO_TOKEN struct token token = {0};
    assert_true(token_compose(TERMS("bob@example.org", .expires_at = 86400), &token, &err));
    assert_true(token_check_time(&token, 86399, &err));
    assert_false(token_check_time(&token, 86400, &err));
    assert_contains(err.text, "bob@example.org expired at 1970-01-02 00:00:00 UTC");
}

static void scopes_limit_permissions(void **state)
{
    (void)state;
    unsigned none = PERMISSION_BIT(NONE), reader = none | PERMISSION_BIT(READ),
             writer = reader | PERMISSION_BIT(WRITE);
    assert_int_equal(scope_limit(NULL, ROLE_ACCESS), PERMISSIONS_ALL);
    assert_int_equal(scope_limit("", ROLE_ACCESS), none);
    assert_int_equal(scope_limit("storage.read:/ WRITE", ROLE_ACCESS), none);
    assert_int_equal(scope_limit("condor:/READ", ROLE_ACCESS), reader);
    assert_int_equal(scope_limit("condor:/WRITE", ROLE_ACCESS), writer);
    assert_int_equal(scope_limit("condor:/DAEMON", ROLE_ACCESS),
                     writer | PERMISSION_BIT(DAEMON) | PERMISSIONS_TO_ADVERTISE);
    AUTO_FREE char *machines = scope_of_levels(PERMISSIONS_OF_MACHINE);
    assert_int_equal(scope_limit(machines, ROLE_MANAGER), reader | PERMISSIONS_OF_MACHINE);
    assert_int_equal(scope_limit(machines, ROLE_ACCESS), none | PERMISSIONS_OF_MACHINE);
}

static void finds_a_token_in_a_file_as_editors_save_it(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(POOL_KEY);
    keys_write(&keys, "tokens/a", "not a token\n", 0600);
    keys_write(&keys, "tokens/b", "\xEF\xBB\xBF# Mine.\r\n\r\n  " TOKEN_ADA_MAY_WRITE " ", 0600);
    struct error err;
    AUTO_TOKEN struct token commands = {0}, daemons = {0};
    assert_true(keyring_choose(keys.config, "example.org", "me", false, &commands, &err));
    assert_string_equal(commands.user, "ada");
    assert_true(keyring_choose(keys.config, "example.org", "me", true, &daemons, &err));
    assert_string_equal(daemons.user, "me");
}

static void says_why_no_token_fits(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(NULL);
    keys_write(&keys, "tokens/a", TOKEN_ADA_MAY_WRITE, 0600);
    struct error err;
    assert_false(keyring_choose(keys.config, "elsewhere", "me", false, &(struct token){0}, &err));
    assert_contains(err.text, "tokens/a': the token is for the trust domain 'example.org'");
}

static void guards_key_files(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(NULL);
    struct error err;
    struct secret first, second;
    assert_true(keyring_create(keys.config, &err) && keyring_signing_key(keys.config, "POOL", &first, &err));
    assert_true(keyring_create(keys.config, &err) && keyring_signing_key(keys.config, "POOL", &second, &err));
    assert_memory_equal(&first, &second, sizeof first);

    keys_write(&keys, "tokens/inner", POOL_KEY, 0600);
    assert_false(keyring_signing_key(keys.config, "tokens/inner", &first, &err));
    keys_write(&keys, "POOL", "", 0600);
    assert_false(keyring_signing_key(keys.config, "POOL", &first, &err));
    keys_write(&keys, "POOL", POOL_KEY, 0644);
    assert_false(keyring_signing_key(keys.config, "POOL", &first, &err));
    assert_contains(err.text, "chmod 600");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signs_as_htcondor_does),
        cmocka_unit_test(reads_claims),
        cmocka_unit_test(refuses_every_truncation),
        cmocka_unit_test(refuses_an_unsigned_token),
        cmocka_unit_test(expires_on_the_second),
        cmocka_unit_test(scopes_limit_permissions),
        cmocka_unit_test(finds_a_token_in_a_file_as_editors_save_it),
        cmocka_unit_test(says_why_no_token_fits),
        cmocka_unit_test(guards_key_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
