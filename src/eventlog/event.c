#include "eventlog/event.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "classad/eval.h"
#include "classad/print.h"

enum {
    MAX_TEXT_BYTES = 8000, /* HTCondor's readers take lines of up to 8 KiB */
    MAX_RESOURCES = 32,
};

/* Others' text, on one line. No caller puts it first on a line, which is where separators and headers stand.
 */
static void add_plain(struct buffer *out, const char *text)
{
    size_t length = strnlen(text, MAX_TEXT_BYTES);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    text_add_harmless(out, (struct bytes){text, length});
}

/* Nothing if there is no text. */
static void add_line(struct buffer *out, const char *label, const char *text)
{
    if (!text || !*text)
        return;
    buffer_add_text(out, label);
    add_plain(out, text);
    buffer_add_char(out, '\n');
}

static void add_count(struct buffer *out, int64_t count, const char *label)
{
    buffer_add_char(out, '\t');
    buffer_add_int(out, count);
    buffer_add_text(out, "  -  ");
    buffer_add_text(out, label);
    buffer_add_char(out, '\n');
}

static void add_codes(struct buffer *out, const char *before, const struct classad *ad, attr_id code,
                      attr_id subcode)
{
    buffer_printf(out, "%sCode %lld Subcode %lld", before, (long long)classad_get_int(ad, code, 0),
                  (long long)classad_get_int(ad, subcode, 0));
}

static void add_duration(struct buffer *out, int64_t seconds)
{
    if (seconds <= 0)
        buffer_add_text(out, "0 00:00:00");
    else
        buffer_printf(out, "%lld %02d:%02d:%02d", (long long)(seconds / 86400), (int)(seconds / 3600 % 24),
                      (int)(seconds / 60 % 60), (int)(seconds % 60));
}

/* Nothing runs on the access point for a job, so the local usage is zero. */
static void add_cpu_usage(struct buffer *out, const char *span, const struct classad *ad, attr_id user,
                          attr_id system)
{
    buffer_add_text(out, "\t\tUsr ");
    add_duration(out, classad_get_int(ad, user, 0));
    buffer_add_text(out, ", Sys ");
    add_duration(out, classad_get_int(ad, system, 0));
    buffer_printf(out, "  -  %s Remote Usage\n\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  %s Local Usage\n", span,
                  span);
}

static void add_run_usage(const struct log_event *event, struct buffer *out)
{
    add_cpu_usage(out, "Run", event->ad, ATTR("RemoteUserCpu"), ATTR("RemoteSysCpu"));
}

static void add_run_bytes(const struct log_event *event, struct buffer *out)
{
    add_count(out, event->output_bytes, "Run Bytes Sent By Job");
    add_count(out, event->input_bytes, "Run Bytes Received By Job");
}

/* Returns whether it was by a signal. */
static bool add_termination(const struct classad *ad, struct buffer *out)
{
    bool by_signal = classad_get_bool(ad, ATTR("ExitBySignal"), false);
    if (by_signal)
        buffer_printf(out, "\t(0) Abnormal termination (signal %lld)\n",
                      (long long)classad_get_int(ad, ATTR("ExitSignal"), 0));
    else
        buffer_printf(out, "\t(1) Normal termination (return value %lld)\n",
                      (long long)classad_get_int(ad, ATTR("ExitCode"), 0));
    return by_signal;
}

static void add_exit(const struct classad *ad, struct buffer *out)
{
    if (add_termination(ad, out))
        buffer_add_text(out, classad_get_bool(ad, ATTR("JobCoreDumped"), false) ? "\t(1) Corefile in: core\n"
                                                                                : "\t(0) No core file\n");
}

/* Something that the slot provided: the job has <name>Provisioned. */
struct resource {
    char name[64];
    attr_id provisioned;
};

static int compare_resources(const void *a, const void *b)
{
    return strcasecmp(((const struct resource *)a)->name, ((const struct resource *)b)->name);
}

static size_t find_resources(const struct classad *ad, struct resource resources[MAX_RESOURCES])
{
    const size_t suffix = strlen("Provisioned");
    size_t count = 0;
    attr_id attr = 0;
    for (size_t at = 0; count < MAX_RESOURCES && (attr = classad_next(ad, &at));) {
        const char *name = attr_name(attr);
        size_t length = strlen(name);
        if (length <= suffix || !text_equal_nocase(name + length - suffix, "Provisioned"))
            continue;
        length -= suffix;
        if (length >= sizeof resources->name ||
            strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_") < length)
            continue;
        resources[count] = (struct resource){.provisioned = attr};
        memcpy(resources[count++].name, name, length);
    }
    qsort(resources, count, sizeof *resources, compare_resources);
    return count;
}

/* Such as Request<name>, or <name>Usage. */
static attr_id resource_attr(const char *before, const struct resource *resource, const char *after)
{
    char name[sizeof resource->name + 16];
    return attr_intern(name, (size_t)(stpcpy(stpcpy(stpcpy(name, before), resource->name), after) - name));
}

static const char *assigned_ids(const struct classad *ad, const struct resource *resource)
{
    attr_id attr = resource_attr("Assigned", resource, "");
    return attr ? classad_get_string(ad, attr, "") : "";
}

/* Empty if the attribute is not a number. */
struct amount {
    char text[24];
};

static struct amount amount_of(const struct classad *ad, attr_id attr)
{
    struct amount amount = {""};
    double value = attr ? classad_get_real(ad, attr, NAN) : NAN;
    if (!(fabs(value) < 1e18))
        return amount;
    if (value == (double)(long long)value)
        (void)snprintf(amount.text, sizeof amount.text, "%lld", (long long)value);
    else
        (void)snprintf(amount.text, sizeof amount.text, "%.2f", value);
    return amount;
}

enum column {
    COLUMN_USAGE,
    COLUMN_REQUEST,
    COLUMN_ALLOCATED,
    COLUMN_COUNT,
};

/* Readers find a row's numbers by the positions of the headings, so all rows share their widths. */
struct table {
    int label_width, widths[COLUMN_COUNT];
    size_t count;
    struct table_row {
        const char *label, *assigned;
        struct amount amounts[COLUMN_COUNT];
    } rows[MAX_RESOURCES + 2];
};

static void table_add(struct table *table, struct table_row row)
{
    table->rows[table->count++] = row;
    table->label_width = MAX(table->label_width, (int)strlen(row.label));
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        table->widths[i] = MAX(table->widths[i], (int)strlen(row.amounts[i].text));
}

static void table_add_time(struct table *table, const char *label, int64_t seconds)
{
    struct table_row row = {.label = label, .assigned = ""};
    (void)snprintf(row.amounts[COLUMN_USAGE].text, sizeof row.amounts->text, "%lld", (long long)seconds);
    table_add(table, row);
}

static void add_table_line(const struct table *table, const char *indent, const struct table_row *row,
                           struct buffer *out)
{
    buffer_printf(out, "\t%s%-*s : %*s %*s %*s ", indent, table->label_width + 3 - (int)strlen(indent),
                  row->label, table->widths[COLUMN_USAGE], row->amounts[COLUMN_USAGE].text,
                  table->widths[COLUMN_REQUEST], row->amounts[COLUMN_REQUEST].text,
                  table->widths[COLUMN_ALLOCATED], row->amounts[COLUMN_ALLOCATED].text);
}

static void add_resource_table(const struct log_event *event, struct buffer *out)
{
    struct resource resources[MAX_RESOURCES];
    size_t count = find_resources(event->ad, resources);
    if (!count)
        return;
    struct table table = {.label_width = 20, .widths = {8, 8, 9}};
    bool any_assigned = false;
    for (const struct resource *resource = resources; resource < resources + count; resource++) {
        const char *name = resource->name, *assigned = assigned_ids(event->ad, resource);
        const char *label = text_equal_nocase(name, "Disk")     ? "Disk (KB)"
                            : text_equal_nocase(name, "Memory") ? "Memory (MB)"
                                                                : name;
        any_assigned |= *assigned != '\0';
        table_add(&table, (struct table_row){label,
                                             assigned,
                                             {amount_of(event->ad, resource_attr("", resource, "Usage")),
                                              amount_of(event->ad, resource_attr("Request", resource, "")),
                                              amount_of(event->ad, resource->provisioned)}});
    }
    table_add_time(&table, "TimeExecute (s)", event->running_seconds);
    table_add_time(&table, "TimeSlotBusy (s)", MAX(event->busy_seconds, event->running_seconds));

    static const struct table_row headings = {
        "Partitionable Resources", "", {{"Usage"}, {"Request"}, {"Allocated"}}};
    add_table_line(&table, "", &headings, out);
    buffer_add_text(out, any_assigned ? "Assigned\n" : "\n");
    for (const struct table_row *row = table.rows; row < table.rows + table.count; row++) {
        add_table_line(&table, "   ", row, out);
        if (*row->assigned) {
            buffer_add_char(out, '"');
            add_plain(out, row->assigned);
            buffer_add_char(out, '"');
        }
        buffer_add_char(out, '\n');
    }
}

static void add_host(const struct log_event *event, const char *label, struct buffer *out)
{
    add_line(out, label, event->host && *event->host ? event->host : "<unknown>");
}

/* Returns whether the job is a node's. */
static bool add_node(const struct log_event *event, struct buffer *out)
{
    const char *node = classad_get_string(event->ad, ATTR("DAGNodeName"), "");
    add_line(out, "    DAG Node: ", node);
    return *node;
}

static void add_submit(const struct log_event *event, struct buffer *out)
{
    add_host(event, "Job submitted from host: ", out);
    if (!add_node(event, out))
        add_line(out, "    ", classad_get_string(event->ad, ATTR("SubmitEventNotes"), ""));
    add_line(out, "    ", classad_get_string(event->ad, ATTR("SubmitEventUserNotes"), ""));
}

static void add_attributes(const struct classad *ad, const char *list, const char *indent, struct buffer *out)
{
    AUTO_ATTR_SET struct attr_set names = {0};
    attr_set_add_list(&names, list);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    VEC_FOREACH (attr, &names) {
        struct value value = eval_attr(evaluator, *attr, ad, NULL);
        if (value.type <= VALUE_ERROR)
            continue;
        AUTO_BUFFER struct buffer line = {0};
        buffer_printf(&line, "%s = ", attr_name(*attr));
        value_print(value, CLASSAD_OLD, &line);
        if (isalpha((unsigned char)*line.data) || *line.data == '_')
            add_line(out, indent, line.data);
    }
}

static void add_execute(const struct log_event *event, struct buffer *out)
{
    add_host(event, "Job executing on host: ", out);
    add_line(out, "\tSlotName: ", classad_get_string(event->ad, ATTR("RemoteHost"), ""));
    if (event->scratch_dir && *event->scratch_dir) {
        buffer_add_text(out, "\tCondorScratchDir = \"");
        add_plain(out, event->scratch_dir);
        buffer_add_text(out, "\"\n");
    }
    struct resource resources[MAX_RESOURCES];
    for (size_t i = 0, count = find_resources(event->ad, resources); i < count; i++) {
        struct amount amount = amount_of(event->ad, resources[i].provisioned);
        if (*amount.text)
            buffer_printf(out, "\t%s = %s\n", resources[i].name, amount.text);
    }
    const char *wanted = classad_get_string(event->ad, ATTR("UserLogExecuteEventAttrs"), NULL);
    if (wanted && event->slot)
        add_attributes(event->slot, wanted, "\t", out);
}

static void add_evicted(const struct log_event *event, struct buffer *out)
{
    buffer_add_text(out, "Job was evicted.");
    if (!event->exited && classad_get_int(event->ad, ATTR("VacateReasonCode"), 0))
        add_codes(out, " ", event->ad, ATTR("VacateReasonCode"), ATTR("VacateReasonSubCode"));
    buffer_add_text(out, event->exited ? "\n\t(0) Job terminated and was requeued\n" : "\n\t(0) CPU times\n");
    add_run_usage(event, out);
    add_run_bytes(event, out);
    if (event->exited)
        add_exit(event->ad, out);
    add_line(out, event->exited ? "\t" : "\tReason: ", event->reason);
    if (!event->exited)
        add_resource_table(event, out);
}

static void add_terminated(const struct log_event *event, struct buffer *out)
{
    buffer_add_text(out, "Job terminated.\n");
    add_exit(event->ad, out);
    add_run_usage(event, out);
    add_cpu_usage(out, "Total", event->ad, ATTR("CumulativeRemoteUserCpu"), ATTR("CumulativeRemoteSysCpu"));
    add_run_bytes(event, out);
    add_count(out, classad_get_int(event->ad, ATTR("BytesSent"), 0), "Total Bytes Sent By Job");
    add_count(out, classad_get_int(event->ad, ATTR("BytesRecvd"), 0), "Total Bytes Received By Job");
    add_resource_table(event, out);
}

static void add_image_size(const struct log_event *event, struct buffer *out)
{
    buffer_printf(out, "Image size of job updated: %lld\n",
                  (long long)classad_get_int(event->ad, ATTR("ImageSize"), 0));
    int64_t memory = classad_get_int(event->ad, ATTR("MemoryUsage"), -1);
    int64_t resident = classad_get_int(event->ad, ATTR("ResidentSetSize"), -1);
    if (memory >= 0)
        add_count(out, memory, "MemoryUsage of job (MB)");
    if (resident >= 0)
        add_count(out, resident, "ResidentSetSize of job (KB)");
}

static void add_transfer(const struct log_event *event, struct buffer *out)
{
    static const char *const titles[] = {
        [TRANSFER_INPUT_STARTED] = "Started transferring input files\n",
        [TRANSFER_INPUT_FINISHED] = "Finished transferring input files\n",
        [TRANSFER_OUTPUT_STARTED] = "Started transferring output files\n",
        [TRANSFER_OUTPUT_FINISHED] = "Finished transferring output files\n",
    };
    buffer_add_text(out, titles[event->transfer]);
    if (event->transfer == TRANSFER_INPUT_STARTED)
        add_line(out, "\tTransferring to host: ", event->host);
}

static void add_information(const struct log_event *event, struct buffer *out)
{
    buffer_printf(out,
                  "Job ad information event triggered.\nCluster = %d\nProc = %d\nSubproc = 0\n"
                  "EventTypeNumber = %d\nTriggerEventTypeNumber = %d\n",
                  JOB_ID_ARGS(event->job), EVENT_INFORMATION, (int)event->trigger);
    add_attributes(event->ad, event->names, "", out);
}

static void add_remote_error(const struct log_event *event, const char *reason, struct buffer *out)
{
    buffer_add_text(out, "Error from starter on ");
    add_plain(out, classad_get_string(event->ad, ATTR("LastRemoteHost"), "<unknown>"));
    add_line(out, ":\n\t", reason);
    add_codes(out, "\t", event->ad, ATTR("VacateReasonCode"), ATTR("VacateReasonSubCode"));
    buffer_add_char(out, '\n');
}

static void add_script(const struct log_event *event, struct buffer *out)
{
    if (event->type == EVENT_PRE_SKIP) {
        buffer_add_text(out, "PRE script return value is PRE_SKIP value\n");
    } else {
        buffer_add_text(out, "POST Script terminated.\n");
        add_termination(event->ad, out);
    }
    add_node(event, out);
}

static void add_body(const struct log_event *event, struct buffer *out)
{
    const char *required_reason = event->reason && *event->reason ? event->reason : "Reason unspecified";
    switch (event->type) {
    case EVENT_SUBMIT:
        add_submit(event, out);
        break;
    case EVENT_EXECUTE:
        add_execute(event, out);
        break;
    case EVENT_EVICTED:
        add_evicted(event, out);
        break;
    case EVENT_TERMINATED:
        add_terminated(event, out);
        break;
    case EVENT_IMAGE_SIZE:
        add_image_size(event, out);
        break;
    case EVENT_GENERIC:
        add_plain(out, event->reason ?: "");
        buffer_add_char(out, '\n');
        break;
    case EVENT_EXCEPTION:
        add_line(out, "Shadow exception!\n\t", required_reason);
        add_run_bytes(event, out);
        break;
    case EVENT_ABORTED:
    case EVENT_RELEASED:
        buffer_add_text(out, event->type == EVENT_ABORTED ? "Job was aborted.\n" : "Job was released.\n");
        add_line(out, "\t", event->reason);
        break;
    case EVENT_SUSPENDED:
        buffer_printf(out, "Job was suspended.\n\tNumber of processes actually suspended: %lld\n",
                      (long long)classad_get_int(event->ad, ATTR("NumPids"), 1));
        break;
    case EVENT_UNSUSPENDED:
        buffer_add_text(out, "Job was unsuspended.\n");
        break;
    case EVENT_HELD:
        add_line(out, "Job was held.\n\t", required_reason);
        add_codes(out, "\t", event->ad, ATTR("HoldReasonCode"), ATTR("HoldReasonSubCode"));
        buffer_add_char(out, '\n');
        break;
    case EVENT_POST_SCRIPT:
    case EVENT_PRE_SKIP:
        add_script(event, out);
        break;
    case EVENT_INFORMATION:
        add_information(event, out);
        break;
    case EVENT_REMOTE_ERROR:
        add_remote_error(event, required_reason, out);
        break;
    case EVENT_FILE_TRANSFER:
        add_transfer(event, out);
        break;
    case EVENT_CLUSTER_SUBMIT:
        add_host(event, "Cluster submitted from host: ", out);
        break;
    case EVENT_CLUSTER_REMOVE:
        buffer_printf(out, "Cluster removed\n\tMaterialized %lld jobs from 0 items.\t%s\n",
                      (long long)classad_get_int(event->ad, ATTR("JobMaterializeNextProcId"), 0),
                      event->exited ? "Complete" : "Incomplete");
        break;
    }
}

void log_event_print(const struct log_event *event, struct event_clock *clock, struct buffer *out)
{
    if (clock->time != event->time || !*clock->text) {
        struct tm local = {0};
        (void)localtime_r(&(time_t){event->time}, &local);
        (void)strftime(clock->text, sizeof clock->text, "%Y-%m-%d %H:%M:%S", &local);
        clock->time = event->time;
    }
    buffer_printf(out, "%03d (%03d.%03d.%03d) %s ", (int)event->type, JOB_ID_ARGS(event->job), event->subproc,
                  clock->text);
    add_body(event, out);
    buffer_add_text(out, "...\n");
}
