#include "cli/view/renderer.h"

#include "base/text.h"
#include "cli/plain_text.h"
#include "client/jobs.h"

static bool is_number(struct value value)
{
    return value.type == VALUE_INT || value.type == VALUE_REAL;
}

static bool print_date(struct value value, const struct classad *ad, struct buffer *out)
{
    (void)ad;
    date_print(value_to_int(value, 0), out);
    return is_number(value);
}

static bool print_duration(struct value value, const struct classad *ad, struct buffer *out)
{
    (void)ad;
    duration_print(value_to_int(value, 0), out);
    return is_number(value);
}

static bool print_bytes(struct value value, const struct classad *ad, struct buffer *out)
{
    (void)ad;
    static const char *const units[] = {"B ", "KB", "MB", "GB", "TB"};
    double amount = value_to_real(value, 0);
    size_t unit = 0;
    for (; amount > 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    if (is_number(value))
        buffer_printf(out, "%.1f %s", amount, units[unit]);
    else
        blanks_print(strlen("999.9 MB"), out);
    return true;
}

static bool print_job_id(struct value cluster, const struct classad *ad, struct buffer *out)
{
    buffer_add_int(out, value_to_int(cluster, 0));
    buffer_add_char(out, '.');
    buffer_add_int(out, classad_get_int(ad, ATTR("ProcId"), -1));
    return is_number(cluster);
}

static bool print_job_status(struct value value, const struct classad *ad, struct buffer *out)
{
    int64_t status = value_to_int(value, 0);
    char code[] = {"?IRXCH>S"[status > 0 && status < JOB_STATUS_END ? status : 0], ' '};
    char waiting = classad_get_bool(ad, ATTR("TransferQueued"), false) ? 'q' : ' ';
    if (status == JOB_TRANSFERRING_OUTPUT || classad_get_bool(ad, ATTR("TransferringOutput"), false)) {
        code[0] = waiting;
        code[1] = '>';
    } else if (classad_get_bool(ad, ATTR("TransferringInput"), false)) {
        code[0] = '<';
        code[1] = waiting;
    }
    buffer_add(out, code, sizeof code);
    return is_number(value);
}

static bool print_transfers(struct value value, const struct classad *ad, struct buffer *out)
{
    (void)value;
    const struct {
        attr_id attr;
        const char *word;
    } stages[] = {{ATTR("TransferringInput"), "in"},
                  {ATTR("TransferringOutput"), "out"},
                  {ATTR("TransferQueued"), "queued"}};
    const char *separator = " transfer=";
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (classad_get_bool(ad, stages[i].attr, false)) {
            buffer_printf(out, "%s%s", separator, stages[i].word);
            separator = ",";
        }
    }
    return true;
}

static void print_command(const char *program, const struct classad *ad, struct buffer *out)
{
    const char *arguments = job_arguments(ad);
    buffer_add_text(out, program);
    if (*arguments)
        buffer_add_char(out, ' ');
    buffer_add_text(out, arguments);
}

static bool print_job_command(struct value cmd, const struct classad *ad, struct buffer *out)
{
    if (cmd.type == VALUE_STRING)
        print_command(cmd.string, ad, out);
    return cmd.type == VALUE_STRING;
}

static bool print_job_description(struct value cmd, const struct classad *ad, struct buffer *out)
{
    if (cmd.type != VALUE_STRING)
        return false;
    const char *description = classad_get_string(ad, ATTR("MATCH_EXP_JobDescription"), "");
    if (!*description)
        description = classad_get_string(ad, ATTR("JobDescription"), "");
    if (*description)
        buffer_printf(out, "(%s)", description);
    else
        print_command(basename(cmd.string), ad, out);
    return true;
}

/* "choices" has a letter before each name, and a blank after it. */
static char letter_of(const char *choices, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = choices; *at; at = strchr(at, ' ') + 1)
        if (strncmp(at + 1, name, length) == 0 && at[1 + length] == ' ')
            return *at;
    return ' ';
}

char slot_state_letter(const char *state)
{
    return letter_of("OOwner UUnclaimed MMatched CClaimed PPreempting SShutdown XDelete FBackfill DDrained ",
                     state);
}

char slot_activity_letter(const char *activity)
{
    return letter_of("iIdle bBusy rRetiring vVacating sSuspended eBenchmarking kKilling cCleaning ",
                     activity);
}

static bool print_activity_code(struct value value, const struct classad *ad, struct buffer *out)
{
    buffer_add_char(out, slot_state_letter(classad_get_string(ad, ATTR("State"), "")));
    buffer_add_char(out, slot_activity_letter(classad_get_string(ad, ATTR("Activity"), "")));
    return value.type == VALUE_STRING;
}

static bool print_unique(struct value value, const struct classad *ad, struct buffer *out)
{
    (void)ad;
    if (value.type != VALUE_STRING)
        return false;
    AUTO_STRINGS struct strings items = {0};
    strings_split(&items, value.string, "\n");
    strings_sort(&items);
    for (size_t i = 0; i < items.count; i++)
        if (!i || !text_equal(items.items[i], items.items[i - 1]))
            buffer_printf(out, "%s%s", i ? ", " : "", items.items[i]);
    return true;
}

/* Unlike %v, this shows nothing for what is undefined. */
static bool print_string(struct value value, const struct classad *ad, struct buffer *out)
{
    (void)ad;
    if (value.type == VALUE_STRING)
        buffer_add_text(out, value.string);
    return value.type == VALUE_STRING;
}

#define TRANSFER_ATTRS "TransferringInput TransferringOutput TransferQueued"
#define CURRENT_RUN                                                                                          \
    "((JobStatus == 2 || JobStatus >= 6) ? (((ServerTime ?: time()) - (ShadowBday ?: JobCurrentStartDate)) " \
    "?: 0) : 0)"

static const struct renderer renderers[] = {
    {"ACTIVITY_CODE", "@", NULL, print_activity_code, "State Activity", false},
    {"ACTIVITY_OR_OCU", "Activity", NULL, print_string, "", false},
    {"ACTIVITY_TIME", "(MyCurrentTime ?: LastHeardFrom) - @", "%T", NULL, "", false},
    {"BATCH_NAME",
     "JobBatchName ?: (JobUniverse =?= 7 ? strcat(\"DAG: \", ClusterId) : "
     "(isString(DAGNodeName) ? strcat(\"NODE: \", DAGNodeName) : undefined))",
     NULL, print_string, "", false},
    {"BUFFER_IO_MISC", "@", NULL, print_transfers, TRANSFER_ATTRS, false},
    {"CONDOR_PLATFORM", "replaceAll(\"-\", replace(\"^X\", split(@, \" .\")[1], \"x\"), \"_\")", NULL,
     print_string, "", false},
    {"CONDOR_VERSION", "split(@)[1]", NULL, print_string, "", false},
    {"CPU_TIME", "(JobStatus == 1 || JobStatus == 5) ? (LastRemoteWallClockTime ?: 0) : " CURRENT_RUN, "%T",
     NULL, "", false},
    {"CUMULATIVE_TIME", "(RemoteWallClockTime ?: 0) + " CURRENT_RUN, "%T", NULL, "", false},
    {"DAG_OWNER", "isUndefined(DAGManJobId) ? Owner : (DAGNodeName ?: Owner)", NULL, print_string, "", false},
    {"DATE", "@", NULL, print_date, "", true},
    {"DUE_DATE", "LastHeardFrom + @", "%Y", NULL, "", false},
    {"ELAPSED_TIME", "max({LastHeardFrom ?: MyCurrentTime, MyCurrentTime ?: LastHeardFrom}) - @", "%T", NULL,
     "", false},
    {"GPU_NAMES", "isList(@) ? join(\"\n\", @) : @", NULL, print_unique, "", false},
    {"JOB_COMMAND", "Cmd", NULL, print_job_command, "Args Arguments", false},
    {"JOB_DESCRIPTION", "Cmd", NULL, print_job_description,
     "Args Arguments JobDescription MATCH_EXP_JobDescription", false},
    {"JOB_ID", "ClusterId", NULL, print_job_id, "ProcId", false},
    {"JOB_STATUS", "JobStatus", NULL, print_job_status, TRANSFER_ATTRS, false},
    {"JOB_STATUS_RAW",
     "{\"Idle   \", \"Running\", \"Removed\", \"Complet\", \"Held   \", \"XFerOut\", \"Suspend\"}[@ - 1]",
     NULL, print_string, "", true},
    {"JOB_UNIVERSE",
     "{\"Standard\", \"Pipe\", \"Linda\", \"PVM\", \"Vanilla\", \"PVMD\", \"Scheduler\", \"MPI\", \"Grid\", "
     "\"Java\", \"Parallel\", \"Local\", \"VM\"}[@ - 1]",
     NULL, print_string, "", true},
    {"LOAD_AVG", "@", "%.3f", NULL, "", true},
    {"MEMBER_COUNT", "isList(@) ? size(@) : stringListSize(@)", "%d", NULL, "", false},
    {"MEMORY_USAGE", "isUndefined(MemoryUsage) ? ImageSize / 1024.0 : int(MemoryUsage)", "%.1f", NULL, "",
     false},
    {"OWNER", "Owner", NULL, print_string, "", false},
    {"PLATFORM", "isString(OpSysAndVer) ? " PLATFORM_EXPR " : undefined", NULL, print_string, "", false},
    {"QDATE", "@", NULL, print_date, "", false},
    {"READABLE_BYTES", "@", NULL, print_bytes, "", true},
    {"READABLE_KB", "@ * 1024.0", NULL, print_bytes, "", true},
    {"READABLE_MB", "@ * 1048576.0", NULL, print_bytes, "", true},
    {"REMOTE_HOST", "RemoteHost", NULL, print_string, "", false},
    {"RUNTIME", "@", NULL, print_duration, "", true},
    {"STRINGS_FROM_LIST", "isList(@) ? join(\", \", @) : undefined", NULL, print_string, "", false},
    {"TIME", "@", NULL, print_duration, "", true},
    {"UNIQUE", "join(\"\n\", isList(@) ? @ : split(@))", NULL, print_unique, "", false},
};

const struct renderer *renderer_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        if (text_equal_nocase(name, renderers[i].name))
            return &renderers[i];
    return NULL;
}

char *renderer_expression(const struct renderer *renderer, const char *own)
{
    struct buffer text = {0};
    for (const char *at = renderer->expr; *at; at++) {
        if (*at == '@')
            buffer_printf(&text, "(%s)", own);
        else
            buffer_add_char(&text, *at);
    }
    return buffer_take(&text);
}
