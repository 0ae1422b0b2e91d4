/* condor_store_cred: writes, removes or looks for a signing key on this host. */
#include <stdio.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "net/keyring.h"

enum {
    OPTION_POOL_KEY = OPTION_FIRST_OWN,
    OPTION_FILE,
    OPTION_PASSWORD,
    OPTION_INPUT,
};

enum {
    MAX_PASSWORD_BYTES = 1024
};

struct request {
    const char *action, *path, *password, *input;
    bool is_pools;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_POOL_KEY)
        request->is_pools = true;
    else if (use->id == OPTION_FILE)
        request->path = use->arguments[0];
    else if (use->id == OPTION_INPUT || (use->id == OPTION_PASSWORD && text_equal(use->arguments[0], "-")))
        request->input = use->arguments[0];
    else if (use->id == OPTION_PASSWORD)
        request->password = use->arguments[0];
    else if (text_equal(use->typed, "add") || text_equal(use->typed, "delete") ||
             text_equal(use->typed, "query"))
        request->action = use->typed;
    else
        return error_set(err, ERROR_UNSUPPORTED,
                         "'%s' is not supported: the actions are add, delete and query", use->typed);
    return true;
}

static bool read_password(const struct request *request, struct buffer *password, struct error *err)
{
    const char *input = request->input ?: "-";
    if (request->password)
        buffer_add_text(password, request->password);
    else if (!request->input && isatty(STDIN_FILENO))
        buffer_add_text(password, getpass("Enter password: ") ?: "");
    else if (!(text_equal(input, "-")
                   ? fd_read_all(STDIN_FILENO, "the password", MAX_PASSWORD_BYTES, password, err)
                   : file_read(input, MAX_PASSWORD_BYTES, password, err)))
        return false;
    while (password->size && strchr("\r\n", password->data[password->size - 1]))
        buffer_truncate(password, password->size - 1);
    return password->size || error_set(err, ERROR_INVALID, "the password is empty");
}

static bool perform(const struct request *request, struct error *err)
{
    if (!request->is_pools && !request->path)
        return error_set(err, ERROR_UNSUPPORTED,
                         "only signing keys are stored: give -c for the pool's, or -f FILE");
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    if (!config)
        return false;
    const char *path = request->path ?: config_string(config, KNOB_SEC_TOKEN_POOL_SIGNING_KEY_FILE);
    if (text_equal(request->action, "query"))
        return access(path, F_OK) == 0 || error_from_errno(err, "cannot find '%s'", path);
    if (text_equal(request->action, "delete"))
        return unlink(path) == 0 || error_from_errno(err, "cannot remove '%s'", path);
    AUTO_BUFFER struct buffer password = {0};
    return read_password(request, &password, err) && keyring_store_key(path, buffer_bytes(&password), err) &&
           keyring_hand_over(config, path, err);
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"c", 1, OPTION_POOL_KEY, "", "the pool's signing key"},
        {"f", 1, OPTION_FILE, "FILE", "the key in this file"},
        {"p", 1, OPTION_PASSWORD, "PASSWORD", "the key itself, or - for standard input"},
        {"i", 1, OPTION_INPUT, "FILE", "read the key from this file"},
        OPTION_LACKED("u", 1),
        OPTION_LACKED("n", 1),
        {0},
    };
    static const struct option_parser parser = {"add|delete|query [OPTION]...", {options}, apply};
    struct request request = {.action = "add"};
    struct error err;
    if (!options_parse(&parser, argc, argv, &request, &err) || !perform(&request, &err))
        return command_fail(&err);
    (void)puts("Operation succeeded.");
    return 0;
}

const struct command command_store_cred = {
    .name = "store_cred",
    .htcondor_name = "condor_store_cred",
    .summary = "Set a signing key",
    .run = run,
};
