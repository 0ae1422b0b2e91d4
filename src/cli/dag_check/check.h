/* check.h: what is wrong with a DAG, and on request with the files that it names. */
#pragma once

#include "config/config.h"
#include "dag/parse.h"

enum {
    CHECK_MAX_PROBLEMS = 100
};

struct check_request {
    const struct config *config; /* the host's */
    bool allows_any_name, uses_dag_dir;
    bool checks_descriptions, checks_scripts, checks_subdags;
    bool needs_files; /* otherwise an earlier node may yet write a submit file or a sub-DAG */
};

/* As dag_check. The current directory changes during the call. */
struct dag *check_dag_file(const struct check_request *request, const char *path,
                           struct dag_findings *findings);
