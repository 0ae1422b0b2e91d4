/* files.h: looks at the files that jobs name, as their owner, and remembers what it saw. */
#pragma once

#include <sys/types.h>

#include "base/map.h"

struct file_facts {
    int problem; /* an errno, or 0 if the file can be read */
    bool is_directory;
    bool reported; /* for the caller, so that one file draws one warning */
    /* Only files_examine_program sets these two. */
    bool examined, has_crlf_interpreter;
    bool measured; /* "kib" covers all that is in the directory */
    int64_t kib;
};

/* A zeroed one looks with the caller's rights. */
struct files {
    bool is_blind; /* it never looks, and takes every name for an empty file that can be used */
    bool as_other;
    uid_t uid;
    gid_t gid;
    struct strmap readable, writable;
};

void files_release(struct files *files);

/* Each result is good until the next call. A directory needs only to be open to searching. */
struct file_facts *files_examine(struct files *files, const char *path);
struct file_facts *files_examine_program(struct files *files, const char *path);
/* Whether files can be made in the directory. */
struct file_facts *files_examine_destination(struct files *files, const char *directory);

bool files_may_overwrite(const struct files *files, const char *path);

/* The size of a file, or of everything beneath a directory. */
int64_t files_measure_kib(struct files *files, const char *path);
