/* orders.c: each structure's fields are listed once, in a function that either packs or unpacks them. */
#include "keeper_protocol/orders.h"

#include <sys/wait.h>

struct coder {
    struct buffer *out; /* NULL when unpacking */
    struct unpacker in;
};

static void code_int(struct coder *coder, int64_t *field)
{
    if (coder->out)
        pack_int(coder->out, *field);
    else
        *field = unpacker_has_more(&coder->in) ? unpack_int(&coder->in) : 0;
}

static void code_bool(struct coder *coder, bool *field)
{
    int64_t value = *field;
    code_int(coder, &value);
    *field = value != 0;
}

static void code_text(struct coder *coder, const char **field)
{
    if (coder->out)
        pack_text(coder->out, *field);
    else
        *field = unpacker_has_more(&coder->in) ? unpack_text(&coder->in) : "";
}

static void code_bytes(struct coder *coder, struct bytes *field)
{
    if (coder->out)
        pack_bytes(coder->out, *field);
    else
        *field = unpacker_has_more(&coder->in) ? unpack_bytes(&coder->in) : (struct bytes){"", 0};
}

static void code_list(struct coder *coder, struct bytes *field)
{
    code_bytes(coder, field);
    if (field->size && field->data[field->size - 1])
        unpacker_fail(&coder->in);
}

static void code_setup(struct coder *coder, struct setup_order *setup)
{
    code_int(coder, &setup->keeper_id);
    code_bool(coder, &setup->succeeds);
    code_bool(coder, &setup->just_died);
    code_text(coder, &setup->execute_dir);
    code_text(coder, &setup->job_ad_name);
    code_text(coder, &setup->machine_ad_name);
    code_text(coder, &setup->tmp_name);
    code_bool(coder, &setup->uses_cgroups);
    code_bool(coder, &setup->is_pilot);
}

static void code_job(struct coder *coder, struct job_order *job)
{
    code_int(coder, &job->serial);
    code_int(coder, &job->lease_end);
    code_bool(coder, &job->staged);
    code_text(coder, &job->directory);
    code_text(coder, &job->executable);
    code_text(coder, &job->input);
    code_text(coder, &job->output);
    code_text(coder, &job->error);
    code_bool(coder, &job->error_joins_output);
    code_list(coder, &job->arguments);
    code_list(coder, &job->variables);
    code_list(coder, &job->sandbox_variables);
    code_bool(coder, &job->wants_home);
    code_int(coder, &job->niceness);
    code_int(coder, &job->core_limit);
    code_bytes(coder, &job->job_ad);
    code_bytes(coder, &job->machine_ad);
    code_text(coder, &job->wrapper);
    code_int(coder, &job->limits.memory_kb);
    code_int(coder, &job->limits.memory_share_kb);
    code_int(coder, &job->limits.cores);
    code_bool(coder, &job->limits.may_swap);
    code_bool(coder, &job->limits.scratch_is_memory);
    code_list(coder, &job->private_directories);
    code_bool(coder, &job->hides_gpus);
    code_list(coder, &job->gpus);
    code_int(coder, &job->stack_limit);
    code_bool(coder, &job->appends);
    code_bool(coder, &job->resumes);
    code_bytes(coder, &job->chirp_config);
    code_bool(coder, &job->is_contained);
}

static void code_order(struct coder *coder, struct order *order)
{
    if (order->type == ORDER_SETUP) {
        code_setup(coder, &order->setup);
    } else if (order->type == ORDER_JOB || order->type == ORDER_ENTER) {
        code_job(coder, &order->job);
    } else if (order->type == ORDER_STOP) {
        code_int(coder, &order->stop.signal);
        code_int(coder, &order->stop.grace_ms);
    } else if (order->type == ORDER_LEASE) {
        code_int(coder, &order->lease_end);
    }
}

static void code_status(struct coder *coder, struct keeper_status *status)
{
    code_bool(coder, &status->is_greeting);
    code_int(coder, &status->serial);
    code_int(coder, &status->phase);
    code_int(coder, &status->lease_end);
    code_text(coder, &status->sandbox);
    code_int(coder, &status->pid);
    code_int(coder, &status->started_at);
    code_int(coder, &status->ended_at);
    code_int(coder, &status->outcome);
    code_bool(coder, &status->by_signal);
    code_bool(coder, &status->core_dumped);
    code_int(coder, &status->exit_value);
    code_int(coder, &status->hold_code);
    code_int(coder, &status->hold_subcode);
    code_text(coder, &status->reason);
    code_int(coder, &status->usage.user_cpu_us);
    code_int(coder, &status->usage.system_cpu_us);
    code_int(coder, &status->usage.resident_kb);
    code_int(coder, &status->usage.image_kb);
    code_int(coder, &status->usage.disk_kb);
    code_bool(coder, &status->staged);
    code_bool(coder, &status->suspended);
    code_int(coder, &status->usage.disk_now_kb);
    code_int(coder, &status->usage.file_count);
    code_int(coder, &status->usage.memory_now_kb);
    code_int(coder, &status->memory_end);
    code_int(coder, &status->memory_limit_kb);
    code_text(coder, &status->cgroup_fault);
    code_bool(coder, &status->is_refusal);
    code_int(coder, &status->disk_free_kb);
    code_int(coder, &status->resumptions);
}

void status_set_exit(struct keeper_status *status, int wait_status)
{
    status->by_signal = WIFSIGNALED(wait_status);
    status->exit_value = status->by_signal ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    status->core_dumped = status->by_signal && WCOREDUMP(wait_status);
}

void order_send(struct wire *wire, const struct order *order)
{
    struct order copy = *order;
    size_t begun = wire_begin_frame(wire);
    pack_uint(&wire->out, order->type);
    code_order(&(struct coder){.out = &wire->out}, &copy);
    wire_end_frame(wire, begun);
}

bool order_decode(struct bytes input, struct order *order)
{
    struct coder coder = {.in = unpacker_of(input)};
    uint64_t type = unpack_uint(&coder.in);
    if (type >= ORDER_COUNT)
        return false;
    memset(order, 0, sizeof *order);
    order->type = (enum order_type)type;
    code_order(&coder, order);
    return !coder.in.failed;
}

void status_encode(const struct keeper_status *status, struct buffer *out)
{
    struct keeper_status copy = *status;
    code_status(&(struct coder){.out = out}, &copy);
}

void status_send(struct wire *wire, const struct keeper_status *status)
{
    size_t begun = wire_begin_frame(wire);
    status_encode(status, &wire->out);
    wire_end_frame(wire, begun);
}

bool status_decode(struct bytes input, struct keeper_status *status)
{
    struct coder coder = {.in = unpacker_of(input)};
    *status = (struct keeper_status){0};
    code_status(&coder, status);
    return !coder.in.failed;
}
