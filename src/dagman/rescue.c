/* Rescue files and save points. The nodes' log is in rescue_log.c. */
#include "dagman/rescue.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

/* -force is the submitter's to act on: it stays in FILE.condor.sub, which may be submitted again. */
bool rescue_choose(const struct dag_settings *settings, struct rescue_plan *plan, struct error *err)
{
    int64_t last = dag_last_rescue(settings), number = settings->rescue_number;
    if (settings->rescue_file)
        number = dag_rescue_number(settings, settings->rescue_file);
    else if (!number && settings->auto_rescues)
        number = last;

    AUTO_FREE char *file = settings->rescue_file ? xstrdup(settings->rescue_file)
                           : number              ? dag_rescue_path(settings, number)
                                                 : NULL;
    if (file && access(file, R_OK) < 0)
        return error_from_errno(err, "cannot start from '%s'", file);
    if (number && !dag_retire_rescues(settings, number, err))
        return false;
    *plan = (struct rescue_plan){TAKE(file), number, MIN((number ?: last) + 1, dag_rescue_limit(settings))};
    return true;
}

static void add_heading(const struct dag_progress *progress, struct buffer *out)
{
    struct tm utc = {0};
    (void)gmtime_r(&(time_t){clock_wall_seconds()}, &utc);
    buffer_printf(
        out,
        "# Created %d/%d/%d %02d:%02d:%02d UTC\n# Rescue DAG version: 2.1.0\n#\n"
        "# Total number of Nodes: %lld\n# Nodes premarked DONE: %lld\n# Nodes that failed: %lld\n#   ",
        utc.tm_mon + 1, utc.tm_mday, utc.tm_year + 1900, utc.tm_hour, utc.tm_min, utc.tm_sec,
        (long long)progress->total, (long long)progress->in_state[NODE_DONE],
        (long long)progress->in_state[NODE_FAILED]);
    for (uint32_t i = 0; i < progress->dag->nodes.count; i++)
        if (progress->nodes[i].state == NODE_FAILED && progress->dag->nodes.items[i].kind != NODE_SERVICE)
            buffer_printf(out, "%s,", progress->dag->nodes.items[i].name);
    buffer_add_text(out, "<ENDLIST>\n\n");
}

/* Final, service and provisioner nodes belong to every run. */
static void add_node(const struct dag_progress *progress, uint32_t index, bool keeps_retries,
                     struct buffer *out)
{
    const struct dag_node *node = &progress->dag->nodes.items[index];
    if (!dag_is_ordinary(node))
        return;
    bool is_excused = dag_progress_is_excused(progress, index);
    if (is_excused)
        buffer_add_text(out, "# The next one failed, but its children do not need it to succeed.\n");
    if (is_excused || progress->nodes[index].state == NODE_DONE)
        buffer_printf(out, "DONE %s\n", node->name);
    if (!keeps_retries || node->retries <= 0)
        return;
    buffer_printf(out, "RETRY %s %d", node->name, MAX(node->retries - progress->nodes[index].retry, 0));
    if (node->has_unless_exit)
        buffer_printf(out, " UNLESS-EXIT %d", node->unless_exit);
    buffer_add_char(out, '\n');
}

static bool write_progress(const char *path, const char *title, const struct dag_progress *progress,
                           bool keeps_retries, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, "# ");
    text_add_harmless(&text, bytes_of_text(title));
    buffer_add_text(&text, ".\n");
    add_heading(progress, &text);
    for (uint32_t i = 0; i < progress->dag->nodes.count; i++)
        add_node(progress, i, keeps_retries, &text);
    mode_t mask = umask(0077);
    (void)umask(mask);
    return file_replace(path, buffer_bytes(&text), 0666 & ~mask, err);
}

bool rescue_write(const struct dag_settings *settings, const struct dag_progress *progress, int64_t number,
                  struct error *err)
{
    AUTO_FREE char *path = dag_rescue_path(settings, number);
    AUTO_FREE char *title = xasprintf("Rescue DAG file: what is done of %s", settings->primary);
    return write_progress(path, title, progress,
                          !config_bool(settings->config, KNOB_DAGMAN_RESET_RETRIES_UPON_RESCUE), err);
}

bool rescue_write_save_point(const struct dag_settings *settings, const struct dag_progress *progress,
                             uint32_t node, struct error *err)
{
    const struct dag_node *starting = &progress->dag->nodes.items[node];
    AUTO_FREE char *folder = xstrdup(starting->save_point);
    AUTO_FREE char *title =
        xasprintf("Save file: what was done of %s when node %s started", settings->primary, starting->name);
    return directory_make(dirname(folder), 0777, err) && dag_set_aside(starting->save_point, err) &&
           write_progress(starting->save_point, title, progress, false, err);
}
