/* What the job asks of a machine. */
#include <ctype.h>

#include "classad/eval.h"
#include "submit/rules/rules.h"
#include "submit/size.h"

static void set_amount(struct draft *draft, struct setting *setting, attr_id attr, const char *text,
                       const char *example)
{
    if (!text || text_equal_nocase(text, "undefined"))
        return;
    int64_t number;
    if (text_to_int(text, &number) && number >= 0) {
        draft_set_int(draft, attr, number);
        return;
    }
    struct error ignored;
    bool is_like_a_number = isdigit((unsigned char)*text) || *text == '-';
    AUTO_EXPR struct expr *expr = is_like_a_number ? expr_parse(text, CLASSAD_OLD, &ignored) : NULL;
    struct value value;
    if (is_like_a_number && (!expr || (expr_literal(expr, &value) && value_to_real(value, 0) < 0)))
        draft_fail_at(draft, setting, "write %s, or an expression", example);
    else
        draft_set_expr(draft, attr, setting, text);
}

static void check_unit(struct draft *draft, enum submit_command_id command, int64_t unit)
{
    const char *policy = config_string(draft->config, KNOB_SUBMIT_REQUEST_MISSING_UNITS);
    const char *name = unit == SIZE_MIB ? "MB" : "KB";
    if (!*policy || !draft_text(draft, command))
        return;
    if (text_equal_nocase(policy, "error"))
        draft_fail(draft, command, "this pool wants a unit: add %s, or another", name);
    else
        draft_warn(draft, command, "a size without a unit is in %s: add one to be clear", name);
}

static void set_size(struct draft *draft, enum submit_command_id command, attr_id attr, const char *text,
                     int64_t unit)
{
    struct size size;
    const char *rest = text ? size_read(text, unit, &size) : NULL;
    bool is_list =
        rest && (command == CMD_request_memory || command == CMD_request_disk) && size_list_rest(text);
    if (!rest || (*rest && !is_list)) {
        set_amount(draft, draft_setting(draft, command), attr, text, "a size such as 512 MB or 4 GiB");
        return;
    }
    if (!size.has_unit)
        check_unit(draft, command, unit);
    draft_set_int(draft, attr, size.amount);
}

static void set_count(struct draft *draft, struct setting *setting, attr_id attr, const char *text)
{
    set_amount(draft, setting, attr, text, "a number such as 2, with no unit");
}

void rule_cpus(struct draft *draft)
{
    set_count(draft, draft_setting(draft, CMD_request_cpus), ATTR("RequestCpus"),
              draft_text_or(draft, CMD_request_cpus, KNOB_JOB_DEFAULT_REQUESTCPUS));
}

void rule_memory(struct draft *draft)
{
    const char *text = draft_text_or(draft, CMD_request_memory, KNOB_JOB_DEFAULT_REQUESTMEMORY);
    set_size(draft, CMD_request_memory, ATTR("RequestMemory"), text, SIZE_MIB);
    /* See protocol/memory_request.h. */
    if (!draft_text(draft, CMD_request_memory))
        set_size(draft, CMD_request_memory, ATTR("DefaultRequestMemory"), text, SIZE_MIB);
}

void rule_disk(struct draft *draft)
{
    set_size(draft, CMD_request_disk, ATTR("RequestDisk"),
             draft_text_or(draft, CMD_request_disk, KNOB_JOB_DEFAULT_REQUESTDISK), SIZE_KIB);
}

void rule_custom_request(struct draft *draft, struct setting *setting, attr_id attr)
{
    set_count(draft, setting, attr, draft_setting_text(draft, setting));
}

/* CUDA writes 11.2 as 11020. */
static void set_cuda_version(struct draft *draft, enum submit_command_id command, attr_id attr)
{
    const char *text = draft_text(draft, command);
    if (!text)
        return;
    AUTO_FREE char *whole = xstrndup(text, strcspn(text, "."));
    const char *fraction = strchr(text, '.');
    int64_t major = 0, minor = 0;
    if (!text_to_int(whole, &major) || (fraction && !text_to_int(fraction + 1, &minor)) || major < 0 ||
        major > 999999 || minor < 0 || minor > 99)
        draft_fail(draft, command, "write a version such as 12 or 11.2");
    else
        draft_set_int(draft, attr, major >= 1000 ? major : 1000 * major + 10 * minor);
}

static void set_gpu_conditions(struct draft *draft, struct buffer *conditions)
{
    static const struct {
        enum submit_command_id command;
        const char *test;
    } bounds[] = {{CMD_gpus_minimum_capability, "Capability >="},
                  {CMD_gpus_maximum_capability, "Capability <="},
                  {CMD_gpus_minimum_memory, "GlobalMemoryMb >="},
                  {CMD_gpus_minimum_runtime, "MaxSupportedVersion >="}};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        enum submit_command_id command = bounds[i].command;
        const char *text = draft_text(draft, command), *attribute = submit_command_get(command)->attribute;
        if (!text)
            continue;
        if (command == CMD_gpus_minimum_memory)
            set_size(draft, command, attr_of(attribute), text, SIZE_MIB);
        else if (command == CMD_gpus_minimum_runtime)
            set_cuda_version(draft, command, attr_of(attribute));
        else
            draft_set_expr(draft, attr_of(attribute), draft_setting(draft, command), text);
        buffer_printf(conditions, "%s%s %s", conditions->size ? " && " : "", bounds[i].test, attribute);
    }
}

void rule_gpus(struct draft *draft)
{
    set_cuda_version(draft, CMD_cuda_version, ATTR("CUDAVersion"));
    const char *count = draft_text_or(draft, CMD_request_gpus, KNOB_JOB_DEFAULT_REQUESTGPUS);
    set_count(draft, draft_setting(draft, CMD_request_gpus), ATTR("RequestGPUs"), count);
    if (!count && !attr_set_contains(&draft->forced, ATTR("RequestGPUs"))) {
        for (enum submit_command_id command = CMD_require_gpus; command <= CMD_gpus_minimum_runtime;
             command++)
            if (draft_text(draft, command))
                draft_warn(draft, command,
                           "this has no effect, since the job asks for no GPU: add request_gpus");
        return;
    }

    AUTO_BUFFER struct buffer bounds = {0}, whole = {0};
    set_gpu_conditions(draft, &bounds);
    const char *own = draft_text(draft, CMD_require_gpus);
    struct setting *setting = draft_setting(draft, CMD_require_gpus);
    if (own && draft_parse(draft, setting, own))
        buffer_printf(&whole, !bounds.size ? "%s" : strpbrk(own, "|?") ? "(%s) && " : "%s && ", own);
    buffer_add_text(&whole, buffer_text(&bounds));
    if (whole.size)
        draft_set_expr(draft, ATTR("RequireGPUs"), setting, buffer_text(&whole));
}
