/* condor_token_list: the claims of the user's tokens, and of this host's if the user can read them. */
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "net/keyring.h"

enum {
    OPTION_DIRECTORY = OPTION_FIRST_OWN
};

static bool apply(void *directory, const struct option_use *use, struct error *err)
{
    if (use->id != OPTION_DIRECTORY)
        return error_set(err, ERROR_INVALID, "unexpected '%s': name a directory with -dir", use->typed);
    *(const char **)directory = use->arguments[0];
    return access(use->arguments[0], R_OK | X_OK) == 0 ||
           error_from_errno(err, "cannot read '%s'", use->arguments[0]);
}

static bool print(const char *path, struct token *token, const struct error *fault, void *status)
{
    AUTO_BUFFER struct buffer claims = {0};
    if (token) {
        token_describe(token, &claims);
        (void)printf("%s File: %s\n", buffer_text(&claims), path);
    } else {
        *(int *)status = command_fail(fault);
    }
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"dir", 2, OPTION_DIRECTORY, "DIRECTORY", "list the tokens there instead"},
        {0},
    };
    static const struct option_parser parser = {"[OPTION]...", {options}, apply};
    const char *directory = NULL;
    struct error err;
    if (!options_parse(&parser, argc, argv, &directory, &err))
        return command_fail(&err);
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    if (!config)
        return command_fail(&err);
    AUTO_FREE char *users = keyring_user_directory(config);
    const char *systems = config_string(config, KNOB_SEC_TOKEN_SYSTEM_DIRECTORY);
    int status = 0;
    keyring_visit(directory ?: users, print, &status);
    if (!directory && !text_equal(users, systems))
        keyring_visit(systems, print, &status);
    return status;
}

const struct command command_token_list = {
    .name = "token_list",
    .htcondor_name = "condor_token_list",
    .summary = "List your tokens",
    .run = run,
};
