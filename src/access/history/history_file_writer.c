#include "access/history/history_file_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "access/history/history_rows.h"
#include "access/job_ad.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/pack.h"
#include "classad/codec.h"
#include "classad/print.h"
#include "transfer/destination.h"
#include "transfer/disk.h"

enum {
    PAGE_BYTES = 1 << 20,
    MARK_BYTES = 64
};

/* How condor_history knows the files that were rotated, and their order. */
#define STAMP_FORMAT "%Y%m%dT%H%M%S"
#define STAMP_PATTERN "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]"

struct page {
    struct history_writer *writer;
    int64_t file_size;
    struct buffer text;
    struct history_mark end;
    bool fills_file, failed;
    struct error *failure;
};

static bool save_mark(struct history_writer *writer, struct history_mark mark, struct error *err)
{
    AUTO_BUFFER struct buffer packed = {0};
    pack_int(&packed, mark.position);
    pack_int(&packed, mark.size);
    pack_int(&packed, mark.banner);
    if (!file_replace(writer->mark_path, buffer_bytes(&packed), 0600, err))
        return false;
    writer->mark = mark;
    return true;
}

static bool load_mark(struct history_writer *writer, int64_t last_position, struct error *err)
{
    AUTO_BUFFER struct buffer packed = {0};
    if (!file_read(writer->mark_path, MARK_BYTES, &packed, err) && err->os_errno != ENOENT)
        return false;
    struct unpacker in = unpacker_of(buffer_bytes(&packed));
    struct history_mark mark;
    mark.position = unpack_int(&in);
    mark.size = unpack_int(&in);
    mark.banner = unpack_int(&in);
    /* A database from a backup may end before the mark. */
    if (in.failed || mark.size < 0 || mark.position > last_position)
        return save_mark(writer, (struct history_mark){.position = last_position}, err);
    writer->mark = mark;
    return true;
}

static void stop(struct history_writer *writer)
{
    history_close(TAKE(writer->history));
    evaluator_free(TAKE(writer->evaluator));
    writer->mark = (struct history_mark){0};
}

bool history_writer_begin(struct history_writer *writer, struct error *err)
{
    if (!*writer->path) {
        stop(writer);
        return unlink(writer->mark_path) == 0 || errno == ENOENT ||
               error_from_errno(err, "cannot remove '%s'", writer->mark_path);
    }
    if (writer->history)
        return true;
    int64_t last_position = 0;
    writer->evaluator = evaluator_new();
    writer->history = history_open(writer->database_path, err);
    if (writer->history && history_last_position(writer->history, &last_position, err) &&
        load_mark(writer, last_position, err))
        return true;
    stop(writer);
    return false;
}

void history_writer_release(struct history_writer *writer)
{
    stop(writer);
    free(writer->database_path);
    free(writer->mark_path);
    free(writer->path);
}

/* Returns false if the job belongs in the next file. */
static bool add_job(struct page *page, const struct history_row *row, size_t place, struct classad *job)
{
    const struct history_writer *writer = page->writer;
    size_t start = page->text.size;
    job_ad_name_globally(writer->evaluator, job);
    classad_print_long(job, NULL, &page->text);
    int64_t banner = writer->mark.size + (int64_t)page->text.size;
    buffer_printf(&page->text,
                  "*** Offset = %lld ClusterId = %d ProcId = %d Owner = \"%s\" CompletionDate = %lld "
                  "CurrentTime = %lld\n",
                  (long long)page->end.banner, row->first.cluster, row->first.proc + (int)place, row->owner,
                  (long long)classad_get_int(job, ATTR("CompletionDate"), -1), (long long)row->finished);
    int64_t size = writer->mark.size + (int64_t)page->text.size;
    bool is_begun = page->end.size < page->file_size;
    page->fills_file = writer->max_bytes && size > writer->max_bytes && page->end.size && !is_begun;
    if (page->fills_file) {
        buffer_truncate(&page->text, start);
        return false;
    }
    page->end.size = size;
    page->end.banner = banner;
    return true;
}

static bool add_row(const struct history_row *row, void *context)
{
    struct page *page = context;
    struct bytes stored = {0};
    page->failed = !history_cluster_ad(page->writer->history, row->first.cluster, &stored, page->failure);
    struct unpacker in = unpacker_of(stored);
    AUTO_AD struct classad *cluster = page->failed ? NULL : classad_decode(&in, NULL, page->failure);
    __attribute__((cleanup(row_ads_release))) struct row_ads ads = {0};
    page->failed = !cluster || !history_row_read(row, cluster, &ads, page->failure);
    if (page->failed)
        return error_prefix(page->failure, "job " JOB_ID_FORMAT " in history", JOB_ID_ARGS(row->first));
    for (size_t place = 0; place < ads.count; place++) {
        int64_t position = row->position - (int64_t)(ads.count - 1 - place);
        if (position <= page->end.position)
            continue;
        if (page->text.size >= PAGE_BYTES || !add_job(page, row, place, ads.items[place]))
            return false;
        page->end.position = position;
    }
    return true;
}

/* The time now or, if that would not sort last, a second after the newest file's. */
static char *name_for_rotation(const char *path, const char *newest)
{
    time_t now = clock_wall_seconds();
    struct tm next, last = {0};
    (void)localtime_r(&now, &next);
    if (newest && strptime(strrchr(newest, '.') + 1, STAMP_FORMAT, &last)) {
        time_t later = MAX(timegm(&next), timegm(&last) + 1);
        (void)gmtime_r(&later, &next);
    }
    char stamp[sizeof STAMP_PATTERN];
    (void)strftime(stamp, sizeof stamp, STAMP_FORMAT, &next);
    return xasprintf("%s.%s", path, stamp);
}

static bool rotate(const struct history_writer *writer, struct error *err)
{
    AUTO_BUFFER struct buffer pattern = {0};
    for (const char *c = writer->path; *c; c++)
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    buffer_add_text(&pattern, "." STAMP_PATTERN);
    __attribute__((cleanup(globfree))) glob_t old = {0};
    (void)glob(buffer_text(&pattern), 0, NULL, &old);
    AUTO_FREE char *name =
        name_for_rotation(writer->path, old.gl_pathc ? old.gl_pathv[old.gl_pathc - 1] : NULL);
    if (rename(writer->path, name) < 0)
        return error_from_errno(err, "cannot rename '%s' to '%s'", writer->path, name);
    for (size_t i = 0; i + (size_t)writer->rotations <= old.gl_pathc; i++)
        (void)unlink(old.gl_pathv[i]);
    return true;
}

/* The file is new, or somebody else has changed it: go on from its end, on a line of our own. */
static bool adopt_file(struct history_writer *writer, int fd, int64_t size, struct error *err)
{
    char last = '\n';
    if ((size && pread(fd, &last, 1, size - 1) < 0) || (last != '\n' && !fd_write_all(fd, "\n", 1)))
        return error_from_errno(err, "cannot write '%s'", writer->path);
    return save_mark(writer, (struct history_mark){writer->mark.position, size + (last != '\n'), 0}, err);
}

static bool append_page(const struct page *page, int fd, bool *has_more, struct error *err)
{
    struct history_writer *writer = page->writer;
    size_t present = MIN((size_t)(page->file_size - writer->mark.size), page->text.size);
    AUTO_FREE char *found = xmalloc(present + 1);
    ssize_t got = pread(fd, found, present, writer->mark.size);
    if (got < 0)
        return error_from_errno(err, "cannot read '%s'", writer->path);
    if ((size_t)got < present || memcmp(found, page->text.data, present) != 0) {
        *has_more = true;
        return adopt_file(writer, fd, page->file_size, err);
    }
    if (!fd_write_all(fd, page->text.data + present, page->text.size - present) || !disk_sync(fd))
        return error_from_errno(err, "cannot write '%s'", writer->path);
    AUTO_FREE char *directory = destination_parent(writer->path);
    return (writer->mark.size || disk_sync_directory(directory, err)) && save_mark(writer, page->end, err);
}

static bool write_page(struct history_writer *writer, bool *has_more, struct error *err)
{
    AUTO_FD int fd = open(writer->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0644);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_from_errno(err, "cannot write '%s'", writer->path);
    if (!S_ISREG(st.st_mode))
        return error_set(err, ERROR_INVALID, "'%s' is not a regular file", writer->path);
    if (st.st_size < writer->mark.size) {
        *has_more = true;
        return adopt_file(writer, fd, st.st_size, err);
    }
    struct page page = {.writer = writer, .file_size = st.st_size, .end = writer->mark, .failure = err};
    struct history_scan scan = {.forwards = true, .window.after = writer->mark.position};
    bool is_good = history_continue(writer->history, &scan, add_row, &page, err) && !page.failed;
    *has_more = !scan.finished;
    if (is_good && page.text.size)
        is_good = append_page(&page, fd, has_more, err);
    else if (is_good && page.fills_file)
        is_good = rotate(writer, err);
    history_scan_release(&scan);
    buffer_release(&page.text);
    return is_good;
}

bool history_writer_continue(struct history_writer *writer, bool *has_more, struct error *err)
{
    *has_more = false;
    return history_writer_begin(writer, err) && (!*writer->path || write_page(writer, has_more, err));
}
