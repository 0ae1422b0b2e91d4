/* kuntur backup. The work is kuntur-backup's, so that no other command loads SQLite. */
#include "cli/command.h"
#include "cli/options/option_table.h"

enum {
    OPTION_RESTORE = OPTION_FIRST_OWN
};

static const struct option_row options[] = {
    {"restore", 1, OPTION_RESTORE, "", "go back to the copy in FOLDER; the pool must be stopped"},
    {0},
};

struct request {
    const char *action, *folder;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_RESTORE)
        request->action = "restore";
    else if (request->folder)
        return error_set(err, ERROR_INVALID, "unexpected '%s': name one folder", use->typed);
    else
        request->folder = use->typed;
    return true;
}

static bool hand_over(const struct request *request, struct error *err)
{
    if (!request->folder)
        return error_set(err, ERROR_INVALID, "name the folder of the backup");
    return command_become((const char *[]){"kuntur-backup", request->action, request->folder, NULL}, err);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[-restore] FOLDER", {options}, apply};
    struct request request = {.action = "take"};
    struct error err;
    return options_parse(&parser, argc, argv, &request, &err) && hand_over(&request, &err)
               ? 0
               : command_fail(&err);
}

const struct command command_backup = {
    .name = "backup",
    .summary = "Copy the queue, history and accounting while the pool runs, or restore them",
    .run = run,
};
