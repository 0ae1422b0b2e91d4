/* condor_tail: the end of a running job's output, or of other files in its directory. */
#include "cli/command.h"
#include "cli/reach/reach.h"
#include "line/line.h"

enum {
    OPTION_MAX_BYTES = OPTION_FIRST_AFTER_REACH,
    OPTION_FOLLOW,
    OPTION_NO_OUTPUT,
    OPTION_ERROR,
    USUAL_MAX_BYTES = 1024
};

static const struct option_row options[] = {
    {"maxbytes", 1, OPTION_MAX_BYTES, "NUMBER", "Show this much of each file, rather than 1024 bytes"},
    {"follow", 1, OPTION_FOLLOW, "", "Go on to show all that is added, until the job ends"},
    {"no-stdout", 2, OPTION_NO_OUTPUT, "", "Leave out the standard output"},
    {"stderr", 1, OPTION_ERROR, "", "Show the standard error instead"},
    {0},
};

struct request {
    struct reach reach;
    int64_t max_bytes;
    bool follows, skips_output, wants_error;
    struct buffer files; /* as words */
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    request->follows |= use->id == OPTION_FOLLOW;
    request->skips_output |= use->id == OPTION_NO_OUTPUT;
    request->wants_error |= use->id == OPTION_ERROR;
    if (use->id == OPTION_MAX_BYTES)
        return option_number(use, 0, &request->max_bytes, err);
    if (use->id != OPTION_OPERAND || !request->reach.job.cluster)
        return reach_apply(&request->reach, use, err);
    buffer_add_text(&request->files, TAIL_NAMED);
    buffer_add_item(&request->files, use->typed);
    return true;
}

static bool tail(const struct request *request, struct error *err)
{
    if (request->skips_output && !request->wants_error && !request->files.size)
        return error_set(err, ERROR_INVALID,
                         "-no-stdout leaves nothing to show: add -stderr, or name a file");
    AUTO_BUFFER struct buffer words = {0};
    buffer_add_item(&words, request->follows ? "follow" : "once");
    if (request->wants_error || !request->files.size)
        buffer_add_item(&words, request->wants_error ? TAIL_ERROR : TAIL_OUTPUT);
    buffer_add(&words, request->files.data, request->files.size);

    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *channel =
        config ? reach_open(&request->reach, config, STREAM_TAIL, err) : NULL;
    if (!channel || !channel_send(channel,
                                  MSG(parcel, .kind = PARCEL_REQUEST, .number = request->max_bytes,
                                      .bytes = buffer_bytes(&words)),
                                  err))
        return false;
    for (const struct message *message = NULL;
         (message = channel_expect(channel, MSG_PARCEL, err)) && reach_print(&message->parcel, err);)
        if (message->parcel.kind == PARCEL_EXIT)
            return true;
    return false;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]... JOB [FILE]...", {options, reach_options}, apply};
    struct request request = {.max_bytes = USUAL_MAX_BYTES};
    struct error err;
    bool succeeded = options_parse(&parser, argc, argv, &request, &err) && tail(&request, &err);
    buffer_release(&request.files);
    return succeeded ? 0 : command_fail(&err);
}

const struct command command_tail = {
    .name = "tail",
    .htcondor_name = "condor_tail",
    .summary = "Show the end of a running job's output",
    .run = run,
};
