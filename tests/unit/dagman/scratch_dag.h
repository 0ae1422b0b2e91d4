/* scratch_dag.h: a DAG in a temporary folder, which is the current one while a test runs. */
#pragma once

#include "unit/folder.h"

#include <stdio.h>

#include "base/file.h"
#include "dag/options.h"
#include "dag/progress.h"

struct scratch {
    char *folder;
    struct strings paths;
    struct dag_settings settings;
    struct dag *dag;
    struct dag_progress *progress;
    struct buffer text;
};

static inline void write_file(const char *path, const char *text)
{
    FILE *out = fopen(path, "we");
    assert_non_null(out);
    assert_true(fputs(text, out) >= 0);
    assert_int_equal(fclose(out), 0);
}

/* Good until the next call. */
static inline const char *read_file(struct scratch *scratch, const char *path)
{
    struct error err;
    buffer_truncate(&scratch->text, 0);
    if (!file_read(path, SIZE_MAX / 2, &scratch->text, &err))
        fail_msg("%s", err.text);
    return buffer_text(&scratch->text);
}

static inline void unload(struct scratch *scratch)
{
    dag_progress_free(TAKE(scratch->progress));
    dag_free(TAKE(scratch->dag));
    config_free(TAKE(scratch->settings.config));
}

static inline void load(struct scratch *scratch, const char *dag, const char *config)
{
    unload(scratch);
    write_file("a.dag", dag);
    struct error err;
    AUTO_STRINGS struct strings warnings = {0};
    scratch->settings.config = config_parse("DAGMAN", config, &err);
    scratch->dag = scratch->settings.config ? dag_parse(&scratch->settings.files, &warnings, &err) : NULL;
    if (!scratch->dag) {
        fail_msg("%s", err.text);
        abort();
    }
    scratch->progress = dag_progress_new(scratch->dag);
}

static inline int enter_scratch(void **state)
{
    struct scratch *scratch = *state = NEW(struct scratch);
    *scratch = (struct scratch){.folder = folder_enter(),
                                .settings = {.files = {.paths = &scratch->paths, .allows_any_name = true},
                                             .primary = "a.dag",
                                             .rescue_stem = "a.dag",
                                             .nodes_log = "nodes.log",
                                             .debug_log = "out",
                                             .metrics_file = "metrics",
                                             .verbosity = 3,
                                             .auto_rescues = true}};
    strings_add(&scratch->paths, "a.dag");
    return 0;
}

static inline int leave_scratch(void **state)
{
    AUTO_FREE struct scratch *scratch = *state;
    unload(scratch);
    strings_release(&scratch->paths);
    buffer_release(&scratch->text);
    folder_leave(scratch->folder);
    return 0;
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
