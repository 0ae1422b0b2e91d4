#include "import/history.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>

#include "base/file.h"
#include "classad/eval.h"

static bool add_record(struct import *import, struct writer *writer, const struct lines *lines,
                       const struct classad *job, struct error *err)
{
    int64_t cluster = classad_get_int(job, ATTR("ClusterId"), 0),
            proc = classad_get_int(job, ATTR("ProcId"), -1);
    if (cluster <= 0 || cluster > INT32_MAX || proc < 0 || proc > INT32_MAX) {
        findings_add(&import->losses, "%s, line %zu: a record with no job id", lines->name, lines->number);
        return true;
    }
    struct job_id id = {(int32_t)cluster, (int32_t)proc};
    if (writer_has_job(writer, id)) {
        findings_add_job(&import->losses, id, "a record of history with the id of a queued job");
        return true;
    }
    import->finished++;
    return writer_add_finished(writer, id, job, err);
}

/* A record is lines of "Name = value", and then one that begins with stars. */
bool import_history_file(struct import *import, struct writer *writer, struct lines *lines, struct error *err)
{
    AUTO_AD struct classad *job = classad_new(NULL);
    while (lines_next(lines)) {
        if (text_after(lines->text, "***")) {
            if (!add_record(import, writer, lines, job, err))
                return false;
            classad_unref(job);
            job = classad_new(NULL);
        } else if (*lines->text) {
            char *value = lines->text, *name = text_trim(strsep(&value, "="));
            if (value)
                lines_set(lines, lines->number, job, name, value + strspn(value, " "));
            else
                findings_add(&import->losses, "%s, line %zu: it cannot be read", lines->name, lines->number);
        }
    }
    if (classad_own_count(job))
        findings_add(&import->losses, "%s: its last record is unfinished", lines->name);
    return lines_check_end(lines, err);
}

static bool add_file(struct import *import, struct writer *writer, const char *path, struct error *err)
{
    CLEANUP(fclose) FILE *file = fopen(path, "re");
    AUTO_LINES struct lines lines = {.file = file, .name = path, .losses = &import->losses};
    return file ? import_history_file(import, writer, &lines, err)
                : error_from_errno(err, "cannot read '%s'", path);
}

/* Rotated files are named by their time, and so sort oldest first. */
bool import_history(struct import *import, struct writer *writer, struct error *err)
{
    AUTO_FREE char *newest =
        import->history ? xstrdup(import->history) : path_join(import->source, "history");
    AUTO_FREE char *copy = xstrdup(newest);
    const char *folder = dirname(copy), *stem = strrchr(newest, '/') ? strrchr(newest, '/') + 1 : newest;
    AUTO_STRINGS struct strings names = {0}, paths = {0};
    if (!directory_list(folder, &names))
        return error_from_errno(err, "cannot list '%s'", folder);
    VEC_FOREACH (name, &names)
        if (fnmatch(".[0-9]*T[0-9][0-9][0-9][0-9][0-9][0-9]", text_after(*name, stem) ?: "", 0) == 0)
            VEC_PUSH(&paths, path_join(folder, *name));
    if (strings_contain(&names, stem) || (import->history && !paths.count))
        strings_add(&paths, newest);
    if (!paths.count)
        findings_add(&import->notes, "there is no '%s': if HISTORY is elsewhere, name it with --history",
                     newest);
    if (strings_contain(&names, "epoch_history"))
        findings_add(&import->notes, "epoch_history, the record of each attempt, is not read");
    VEC_FOREACH (path, &paths)
        if (!add_file(import, writer, *path, err))
            return false;
    return true;
}
