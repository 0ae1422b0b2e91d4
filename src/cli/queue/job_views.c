#include "cli/queue/job_views.h"

#include <time.h>

#include "cli/plain_text.h"
#include "cli/view/table.h"

static const struct column_spec id_columns[] = {
    {"ClusterId", " ID", 5, COLUMN_GROWS | COLUMN_NO_SUFFIX, .format = "%d."},
    {"ProcId", " ", -3, .flags = COLUMN_GROWS | COLUMN_NO_PREFIX},
    {0},
};

static const struct column_spec owner_columns[] = {
    {"Owner", "OWNER", -14, COLUMN_CUTS, .renderer = "OWNER", .absent = "??"},
    {0},
};

static const struct column_spec node_columns[] = {
    {"TreeLabel ?: Owner", "OWNER/NODENAME", -17, COLUMN_CUTS, .format = "%s"},
    {0},
};

static const struct column_spec time_columns[][3] = {
#define SUBMITTED                                       \
    {                                                   \
        "QDate", "  SUBMITTED", 11, .renderer = "QDATE" \
    }
    [JOB_CLOCK_CURRENT_RUN] = {SUBMITTED, {"0", "    RUN_TIME", 12, .renderer = "CPU_TIME"}},
    [JOB_CLOCK_ALL_RUNS] = {SUBMITTED, {"0", "    RUN_TIME", 12, .renderer = "CUMULATIVE_TIME"}},
    [JOB_CLOCK_CPU] = {SUBMITTED, {"RemoteUserCpu ?: 0", "    CPU_TIME", 12, .format = "%T"}},
#undef SUBMITTED
};

static const struct column_spec job_columns[] = {
    {"JobStatus", "ST", 0, COLUMN_AUTO, .renderer = "JOB_STATUS"},
    {"JobPrio", "PRI", 0, .flags = COLUMN_AUTO},
    {"ImageSize", "SIZE", 4, COLUMN_CUTS_FRACTION, .renderer = "MEMORY_USAGE"},
    {"Cmd", "CMD", .renderer = "JOB_DESCRIPTION"},
    {0},
};

static const struct column_spec running_columns[] = {
    {"RemoteHost", "HOST(S)", .renderer = "REMOTE_HOST"},
    {0},
};

static const struct column_spec idle_columns[] = {
    {"JobUniverse", "UNIVERSE ", 0, COLUMN_AUTO, .renderer = "JOB_UNIVERSE"},
    {"RequestCpus", "CPUS", 0, COLUMN_AUTO, .format = "%d"},
    {"RequestMemory", "MEMORY", 0, COLUMN_AUTO, .format = "%d"},
    {"NumShadowStarts ?: 0", "STARTS", 0, COLUMN_AUTO, .format = "%d"},
    {"LastRemoteHost", "LAST_HOST", .width = 0},
    {0},
};

static const struct column_spec held_columns[] = {
    {"EnteredCurrentStatus", "HELD_SINCE", 11, .renderer = "QDATE", .absent = "??"},
    {"HoldReasonCode", "CODE", 0, COLUMN_AUTO | COLUMN_NO_SUFFIX, .format = "%d", .absent = "?"},
    {"HoldReasonSubCode", "/SUB", 0, COLUMN_AUTO | COLUMN_NO_PREFIX, .format = "/%-3d"},
    {"HoldReason", "HOLD_REASON", .width = 0},
    {0},
};

static const struct column_spec transfer_columns[] = {
    {"NumJobStarts", "RUNS", 0, COLUMN_AUTO, .format = "%d", .absent = "?"},
    {"JobStatus", "ST", 0, COLUMN_AUTO, .renderer = "JOB_STATUS"},
    {"BytesRecvd", " INPUT", 9, COLUMN_GROWS, .renderer = "READABLE_BYTES"},
    {"BytesSent", " OUTPUT", 9, COLUMN_GROWS, .renderer = "READABLE_BYTES"},
    {"BytesRecvd + BytesSent", " RATE", 10, .renderer = "READABLE_BYTES"},
    {"0", "MISC", .renderer = "BUFFER_IO_MISC"},
    {0},
};

static const struct column_spec factory_columns[] = {
    {"ClusterId", " ID", 5, COLUMN_GROWS | COLUMN_NO_SUFFIX, .format = "%d."},
    {"\"\"", " ", -3, .flags = COLUMN_NO_PREFIX, .format = "%s"},
    {"Owner", "OWNER", -14, COLUMN_CUTS, .renderer = "OWNER", .absent = "??"},
    {"QDate", "  SUBMITTED", 11, .renderer = "QDATE"},
    {"JobMaterializeLimit", " LIMIT", 6, COLUMN_GROWS, .format = "%d"},
    {"JobsPresent", "PRESNT", 6, COLUMN_GROWS, .format = "%d"},
    {"JobsRunning", "  RUN ", 6, COLUMN_GROWS, .format = "%d"},
    {"JobsIdle", "  IDLE", 6, COLUMN_GROWS, .format = "%d"},
    {"JobsHeld", "  HOLD", 6, COLUMN_GROWS, .format = "%d"},
    {"JobMaterializeNextProcId", "NEXTID", 6, COLUMN_GROWS, .format = "%d"},
    {"{\"Norm\", \"Held\", \"Done\"}[JobMaterializePaused]", "MODE", .format = "%s"},
    {0},
};

static const struct column_spec hold_code_columns[] = {
    {"Owner", "OWNER", -14, COLUMN_CUTS, .renderer = "OWNER", .absent = "??"},
    {"HoldReasonCode", "CODE", 0, COLUMN_AUTO | COLUMN_NO_SUFFIX, .format = "%d", .absent = "?"},
    {"HoldReasonSubCode", "/SUB", 0, COLUMN_AUTO | COLUMN_NO_PREFIX, .format = "/%-3d"},
    {"JobCount", "   COUNT ", 0, COLUMN_AUTO, .format = "%d"},
    {"ClusterId", "OLDEST_JOB_ID", 0, COLUMN_AUTO, .renderer = "JOB_ID"},
    {"EnteredCurrentStatus", "HELD_SINCE", 11, .renderer = "QDATE", .absent = "??"},
    {"HoldReason", "HOLD_REASON", .width = 0},
    {0},
};

static const struct column_spec kind_columns[] = {
    {"AutoClusterId", "   ID", 0, COLUMN_AUTO, .format = "%d"},
    {"JobCount", "COUNT", 0, COLUMN_AUTO, .format = "%d"},
    {"JobUniverse", "UNIVERSE", 0, COLUMN_AUTO, .renderer = "JOB_UNIVERSE"},
    {"RequestCpus", "CPUS", 0, COLUMN_AUTO, .format = "%d"},
    {"RequestMemory", "MEMORY", 0, COLUMN_AUTO, .format = "%d"},
    {"RequestDisk", "    DISK", 0, COLUMN_AUTO, .format = "%d"},
    {"Requirements", "REQUIREMENTS", .format = "%r"},
    {0},
};

static const struct column_spec batch_columns[] = {
    [BATCH_OWNER_COLUMN] = {"BatchOwner", "OWNER", 0, COLUMN_AUTO | COLUMN_SHRINKS, .format = "%s",
                            .absent = "??"},
    [BATCH_NAME_COLUMN] = {"BatchName", "BATCH_NAME", 0, .flags = COLUMN_AUTO | COLUMN_SHRINKS},
    {"QDate", "   SUBMITTED", 12, .renderer = "QDATE"},
    {"BatchDone", "  DONE", 6, COLUMN_GROWS, .format = "%d", .absent = "_"},
    {"BatchRunning", "  RUN ", 6, COLUMN_GROWS, .format = "%d", .absent = "_"},
    {"BatchIdle", "  IDLE", 6, COLUMN_GROWS, .format = "%d", .absent = "_"},
    [BATCH_HOLD_COLUMN] = {"BatchHeld", "  HOLD", 6, COLUMN_GROWS, .format = "%d", .absent = "_"},
    {"BatchTotal", " TOTAL", 6, COLUMN_GROWS, .format = "%d", .absent = "_"},
    {"BatchIds", "JOB_IDS", .width = 0},
    {0},
};

static const struct {
    const char *site_knob;           /* names a file for -print-format that takes the view's place */
    const struct column_spec *owner; /* NULL if rows are not jobs */
    const struct column_spec *rest;
    bool has_times, has_summary;
} views[] = {
    [JOB_VIEW_JOBS] = {"Q_DEFAULT_PRINT_FORMAT_FILE", owner_columns, job_columns, true, true},
    [JOB_VIEW_BATCHES] = {NULL, NULL, batch_columns, false, true},
    [JOB_VIEW_TREE] = {"Q_DEFAULT_DAG_PRINT_FORMAT_FILE", node_columns, job_columns, true, true},
    [JOB_VIEW_RUNNING] = {"Q_DEFAULT_RUN_PRINT_FORMAT_FILE", owner_columns, running_columns, true, false},
    [JOB_VIEW_IDLE] = {"Q_DEFAULT_IDLE_PRINT_FORMAT_FILE", owner_columns, idle_columns, false, false},
    [JOB_VIEW_HELD] = {"Q_DEFAULT_HOLD_PRINT_FORMAT_FILE", owner_columns, held_columns, false, true},
    [JOB_VIEW_TRANSFERS] = {"Q_DEFAULT_IO_PRINT_FORMAT_FILE", owner_columns, transfer_columns, false, true},
    [JOB_VIEW_FACTORIES] = {NULL, NULL, factory_columns, false, false},
    [JOB_VIEW_HOLD_CODES] = {NULL, NULL, hold_code_columns, false, false},
    [JOB_VIEW_KINDS] = {NULL, NULL, kind_columns, false, false},
};

bool job_view_apply(struct listing *listing, enum job_view view, enum job_clock clock, struct error *err)
{
    const char *knob = listing->skips_site_formats ? NULL : views[view].site_knob;
    const char *site_format = knob ? config_lookup(listing->config, knob) : NULL;
    if (site_format)
        return listing_read_format(listing, site_format, err) ||
               error_prefix(err, "%s ('-pr !' goes without it)", knob);

    const struct column_spec *parts[] = {views[view].owner ? id_columns : NULL, views[view].owner,
                                         views[view].has_times ? time_columns[clock] : NULL,
                                         views[view].rest};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] && !listing_add_standard_columns(listing, parts[i], err))
            return false;
    listing->layout.has_title = true;
    listing->layout.has_summary = views[view].has_summary;
    /* The end of a reason is often the part that matters. */
    listing->wide |= view == JOB_VIEW_HELD || view == JOB_VIEW_HOLD_CODES;
    return true;
}

void queue_title_print(const struct listing *listing, const struct classad *summary, struct buffer *out)
{
    buffer_add_text(out, "\n\n");
    size_t start = out->size;
    if (listing->file) {
        buffer_printf(out, "-- %s: %s", listing->file_is_event_log ? "Userlog" : "Jobads", listing->file);
    } else {
        const char *address = classad_get_string(summary, ATTR("MyAddress"), "");
        size_t length = strcspn(address, "?");
        buffer_printf(out, "-- Schedd: %s : %.*s%s", classad_get_string(summary, ATTR("Name"), ""),
                      (int)length, address, address[length] ? "?..." : "");
    }
    text_scrub(out, start);

    time_t now = classad_get_int(summary, ATTR("ServerTime"), 0);
    struct tm local;
    if (localtime_r(&now, &local))
        buffer_printf(out, " @ %02d/%02d/%02d %02d:%02d:%02d", local.tm_mon + 1, local.tm_mday,
                      local.tm_year % 100, local.tm_hour, local.tm_min, local.tm_sec);
    buffer_add_char(out, '\n');
}

static void print_counts(const struct classad *summary, const char *prefix, struct buffer *out)
{
    static const char *const counts[][2] = {
        {"Jobs", " jobs; "},         {"Completed", " completed, "}, {"Removed", " removed, "},
        {"Idle", " idle, "},         {"Running", " running, "},     {"Held", " held, "},
        {"Suspended", " suspended"},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        buffer_add_int(out, classad_get_int(summary, attr_printf("%s%s", prefix, counts[i][0]), 0));
        buffer_add_text(out, counts[i][1]);
    }
}

static void print_custom_totals(const struct layout *layout, const struct classad *summary,
                                struct buffer *out)
{
    CLEANUP(table_free) struct table *table = table_new(layout, (struct table_style){0});
    table_add(table, summary);
    if (layout->has_headings)
        table_print_headings(table, out);
    (void)table_print_row(table, out);
    buffer_add_char(out, '\n');
}

void queue_totals_print(const struct listing *listing, const struct classad *summary, struct buffer *out)
{
    if (listing->summary_layout.columns.count) {
        print_custom_totals(&listing->summary_layout, summary, out);
        return;
    }
    bool is_brief = config_bool(listing->config, KNOB_CONDOR_Q_SHOW_OLD_SUMMARY);
    buffer_add_text(out, is_brief ? "" : "Total for query: ");
    print_counts(summary, "", out);
    const char *me = classad_get_string(summary, ATTR("MyName"), NULL);
    if (!is_brief && me) {
        buffer_printf(out, " \nTotal for %s: ", me);
        print_counts(summary, "My", out);
    }
    if (!is_brief && classad_has(summary, ATTR("AllusersJobs"))) {
        buffer_add_text(out, " \nTotal for all users: ");
        print_counts(summary, "Allusers", out);
    }
    buffer_add_text(out, "\n\n");
}
