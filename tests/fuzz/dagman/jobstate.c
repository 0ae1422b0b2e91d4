/* Any text as the JOBSTATE_LOG of an earlier run, and as the description from which a node's tag is read. */
#include <assert.h>

#include "dag/storage.h"
#include "dagman/reports/jobstate.h"
#include "fuzz/fuzz.h"

enum {
    FIELDS = 7
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_last_line(const char *path, size_t earlier_bytes)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_STRINGS struct strings lines = {0}, fields = {0};
    if (!file_read(path, SIZE_MAX, &text, &(struct error){0}))
        abort();
    strings_split(&lines, text.data + earlier_bytes, "\n");
    assert(lines.count == 2);
    strings_split(&fields, lines.items[1], " ");
    int64_t sequence = 0;
    bool is_whole = fields.count == FIELDS && text_to_int(fields.items[FIELDS - 1], &sequence);
    assert(is_whole && sequence > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_MEMORY_FILE struct memory_file file = memory_file_of(data, size);
    CLEANUP(dag_free) struct dag *dag = dag_new();
    const struct dag_description description = {.file = file.path};
    dag_add_node(dag, "A", NODE_JOB)->description = &description;
    dag->jobstate_log = file.path;
    dag_finish(dag);
    CLEANUP(dag_progress_free) struct dag_progress *progress = dag_progress_new(dag);
    progress->nodes[0].is_past_pre = true;

    const struct reported_run run = {
        .settings = &(struct dag_settings){0}, .progress = progress, .rescue_number = 1};
    struct jobstate *log = jobstate_new(&run);
    jobstate_step(log, &(struct step){.kind = STEP_SUBMIT_FAILED});
    if (!jobstate_flush(log, &(struct error){0}))
        abort();
    jobstate_free(log);
    check_last_line(file.path, size);
    return 0;
}
