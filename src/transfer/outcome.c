/* outcome.c: from a transfer's trouble to a hold, a machine fault or another try. */
#include "transfer/outcome.h"

#include <errno.h>

/* Writing input can fail by the job's doing only if its names clash. Reading output fails by the job's doing
 * unless the disk or the system is at fault. */
static bool is_machine_fault(const struct transfer *transfer)
{
    if (transfer->trouble_is_remote || transfer->trouble_is_plugins)
        return false;
    switch (transfer->trouble.os_errno) {
    case 0:
    case EISDIR:
    case ENAMETOOLONG:
    case ENOTDIR:
        return false;
    case EIO:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ESTALE:
    case EUCLEAN:
        return true;
    default:
        return !transfer->is_output;
    }
}

static void hold(const struct transfer *transfer, struct msg_files_moved *report)
{
    const struct error *trouble = &transfer->trouble;
    report->outcome = OUTCOME_HELD;
    if (trouble->kind == ERROR_LIMIT && trouble->os_errno == EFBIG) {
        report->hold_code =
            transfer->is_output ? HOLD_TRANSFER_OUTPUT_TOO_LARGE : HOLD_TRANSFER_INPUT_TOO_LARGE;
    } else {
        report->hold_code = transfer->is_output ? HOLD_TRANSFER_OUTPUT_ERROR : HOLD_TRANSFER_INPUT_ERROR;
        report->hold_subcode = trouble->os_errno;
    }
}

static void judge_trouble(const struct transfer *transfer, const char *machine,
                          struct msg_files_moved *report, struct buffer *reason)
{
    const struct error *trouble = &transfer->trouble;
    if (trouble->kind == ERROR_DENIED || trouble->kind == ERROR_UNAVAILABLE) {
        report->outcome = OUTCOME_EVICTED;
        report->unreachable = trouble->kind == ERROR_UNAVAILABLE;
    } else if (is_machine_fault(transfer)) {
        report->outcome = OUTCOME_MACHINE_FAULT;
    } else {
        hold(transfer, report);
    }
    if (transfer->trouble_is_remote)
        buffer_printf(reason, " at access point: %s", trouble->text);
    else
        buffer_printf(reason, " at execution point %s: %s", machine, trouble->text);
}

void outcome_of_transfer(const struct transfer *transfer, const struct error *lost, const char *machine,
                         struct msg_files_moved *report, struct buffer *reason)
{
    if (!lost && !transfer->has_trouble)
        return;

    buffer_printf(reason, "Transfer %s files failure", transfer->is_output ? "output" : "input");
    if (lost && !transfer_is_futile(transfer)) {
        /* Output with trouble is tried again too: the rest of it has yet to reach the user. */
        report->outcome = OUTCOME_EVICTED;
        report->unreachable = !transfer->cancelled && lost->kind != ERROR_DENIED;
        buffer_printf(reason, ": %s", transfer->cancelled ? "it was cancelled" : lost->text);
    } else {
        judge_trouble(transfer, machine, report, reason);
    }

    /* A reason is one line, whatever the files are called. */
    for (size_t i = 0; i < reason->size; i++)
        if ((unsigned char)reason->data[i] < ' ')
            reason->data[i] = '?';
    report->reason = buffer_text(reason);
}
