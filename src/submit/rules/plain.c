/* What every job starts with, and the commands and custom attributes that are only copied. */
#include <signal.h>

#include "base/signal_name.h"
#include "base/version.h"
#include "submit/rules/rules.h"

static void set_site_attributes(struct draft *draft)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_string(draft->config, KNOB_SUBMIT_ATTRS), LIST_SEPARATORS);
    VEC_FOREACH (entry, &names) {
        const char *name = *entry + (**entry == '+'), *value = config_lookup(draft->config, name);
        attr_id attr = attr_of(name);
        struct error err;
        if (value && attr && !attr_set_contains(&draft->forced, attr) &&
            !classad_set_parsed(draft->ad, attr, value, &err))
            draft_fail_at(draft, NULL,
                          "%s, which SUBMIT_ATTRS names in the configuration, is no expression: %s", name,
                          err.text);
    }
}

void rule_defaults(struct draft *draft)
{
    const attr_id counts[] = {ATTR("JobPrio"),
                              ATTR("JobSubmitMethod"),
                              ATTR("CurrentHosts"),
                              ATTR("ExitStatus"),
                              ATTR("NumCkpts"),
                              ATTR("NumRestarts"),
                              ATTR("NumJobStarts"),
                              ATTR("NumJobCompletions"),
                              ATTR("NumSystemHolds"),
                              ATTR("CommittedTime"),
                              ATTR("CommittedSlotTime"),
                              ATTR("CumulativeSlotTime"),
                              ATTR("TotalSuspensions"),
                              ATTR("LastSuspensionTime"),
                              ATTR("CommittedSuspensionTime"),
                              ATTR("CumulativeSuspensionTime")};
    const attr_id times[] = {ATTR("RemoteSysCpu"), ATTR("RemoteUserCpu"), ATTR("RemoteWallClockTime"),
                             ATTR("CumulativeRemoteSysCpu"), ATTR("CumulativeRemoteUserCpu")};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        draft_set_int(draft, counts[i], 0);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        draft_set_expr(draft, times[i], NULL, "0.0");
    draft_set_bool(draft, ATTR("ExitBySignal"), false);
    draft_set_bool(draft, ATTR("LeaveJobInQueue"), false);
    if (draft->options->spools) /* until its results have been fetched, or for ten days */
        draft_set_expr(draft, ATTR("LeaveJobInQueue"), NULL,
                       "JobStatus == 4 && (StageOutFinish ?: 0) < EnteredCurrentStatus && time() - "
                       "(CompletionDate ?: time()) < 864000");
    draft_set_string(draft, ATTR("MyType"), "Job");
    draft_set_string(draft, ATTR("TargetType"), "Machine");
    draft_set_string(draft, ATTR("CondorVersion"), CONDOR_VERSION_STRING);
    draft_set_string(draft, ATTR("SubmitVersion"), CONDOR_VERSION_STRING);
    draft_set_string(draft, ATTR("CondorPlatform"), CONDOR_PLATFORM_STRING);
    if (draft->options->file_name)
        draft_set_string(draft, ATTR("JobSubmitFile"), draft->options->file_name);
    set_site_attributes(draft);
}

static void set_signal(struct draft *draft, enum submit_command_id command, attr_id attr, const char *text)
{
    int64_t number = signal_named(text);
    (void)text_to_int(text, &number);
    const char *name = number > 0 && number < NSIG ? signal_name((int)number) : NULL;
    if (!name) {
        draft_fail(draft, command, "there is no such signal: write a name such as SIGINT, or its number");
        return;
    }
    AUTO_FREE char *full = xasprintf("SIG%s", name);
    draft_set_string(draft, attr, full);
}

static void set_text(struct draft *draft, enum submit_type type, attr_id attr, const char *text)
{
    AUTO_FREE char *bare = type == SUBMIT_TYPE_STRING ? NULL : draft_unquoted(text);
    AUTO_STRINGS struct strings items = {0};
    AUTO_BUFFER struct buffer list = {0};
    if (type == SUBMIT_TYPE_LIST) {
        strings_split(&items, bare, LIST_SEPARATORS);
        strings_join(&items, ",", &list);
    }
    draft_set_string(draft, attr, type == SUBMIT_TYPE_LIST ? buffer_text(&list) : bare ? bare : text);
}

void rule_command(struct draft *draft, enum submit_command_id command)
{
    const struct submit_command *row = submit_command_get(command);
    draft_use_command(draft, command);
    const char *text = row->type == SUBMIT_TYPE_RULE ? NULL : draft_text(draft, command);
    if (!text)
        return;
    attr_id attr = attr_of(row->attribute);
    switch (row->type) {
    case SUBMIT_TYPE_PATH:
        if (command == CMD_log)
            check_log(draft, text);
        draft_set_string(draft, attr, draft_path(draft, text));
        break;
    case SUBMIT_TYPE_BOOL:
    case SUBMIT_TYPE_BOOL_ON:
        draft_set_bool(draft, attr, draft_bool(draft, command, false));
        break;
    case SUBMIT_TYPE_INT:
        draft_set_int(draft, attr, draft_int(draft, command, 0));
        break;
    case SUBMIT_TYPE_EXPR:
        draft_set_expr(draft, attr, draft_setting(draft, command), text);
        break;
    case SUBMIT_TYPE_SIGNAL:
        set_signal(draft, command, attr, text);
        break;
    default:
        set_text(draft, row->type, attr, text);
    }
}

void rule_custom_attribute(struct draft *draft, struct setting *setting, attr_id attr)
{
    const char *text = draft_setting_text(draft, setting);
    struct expr *expr = draft_parse(draft, setting, text ? text : "undefined");
    if (expr)
        classad_set_expr(draft->ad, attr, expr);
}
