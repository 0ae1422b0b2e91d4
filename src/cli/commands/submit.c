/* condor_submit: queues the jobs that a submit file describes, all of them or none. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/outcome/await.h"
#include "cli/reach/shell.h"
#include "cli/submit/jobs.h"

static int enter(const struct submit_request *request, const struct config *config, int32_t cluster)
{
    struct reach reach = {
        request->pool, request->name, {cluster, 0}, .retries = true, .removes_on_interrupt = true};
    return shell_run(&(struct shell_request){reach, .command = "", .wants_terminal = isatty(STDIN_FILENO)},
                     config);
}

static int run(int argc, char **argv)
{
    __attribute__((cleanup(submit_request_release))) struct submit_request request = {0};
    struct error err;
    if (!submit_request_parse(&request, argc, argv, &err))
        return command_fail(&err);
    CLEANUP(config_free) struct config *config = config_load("SUBMIT", &err);
    if (config && request.is_interactive && !request.file &&
        *config_string(config, KNOB_INTERACTIVE_SUBMIT_FILE))
        request.file = config_string(config, KNOB_INTERACTIVE_SUBMIT_FILE);
    int32_t cluster = 0;
    if (!config || !submit_jobs(&request, config, &cluster, &err))
        return command_fail(&err);
    if (request.waits && cluster)
        return await_jobs(config, &(struct awaited){request.pool,
                                                    request.name,
                                                    {cluster, -1},
                                                    .seconds = -1,
                                                    .as_json = request.style == STYLE_JSON});
    return request.is_interactive && cluster ? enter(&request, config, cluster) : 0;
}

const struct command command_submit = {
    .name = "submit",
    .htcondor_name = "condor_submit",
    .summary = "Queue the jobs of a submit file",
    .run = run,
};
