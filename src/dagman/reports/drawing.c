#include "dagman/reports/drawing.h"

#include "base/clock.h"
#include "base/file.h"
#include "config/source.h"
#include "dag/dot.h"
#include "dagman/reports/files.h"

struct drawing {
    const struct dag_progress *progress;
    struct bytes header;
};

static void print_drawing(const void *context, FILE *out)
{
    const struct drawing *drawing = context;
    AUTO_FREE char *title = xasprintf("DAG status at %s", time_text_of(clock_wall_seconds()).text);
    dot_print(drawing->progress, title, drawing->header, out);
}

static char *choose_path(const struct dag_dot_file *file, uint32_t *serial)
{
    if (file->overwrites)
        return xstrdup(file->path);
    for (;;) {
        AUTO_FREE char *path = xasprintf("%s.%u", file->path, (*serial)++);
        if (access(path, F_OK) < 0)
            return TAKE(path);
    }
}

bool drawing_write(const struct dag_progress *progress, uint32_t *serial, struct error *err)
{
    const struct dag_dot_file *file = &progress->dag->dot_file;
    AUTO_SOURCE struct source header = {0};
    bool has_header = !file->header_path || source_from_file(&header, file->header_path, err);
    struct drawing drawing = {progress, {"", 0}};
    if (has_header)
        drawing.header =
            (struct bytes){buffer_text(&header.text) + header.next, header.text.size - header.next};
    AUTO_FREE char *path = choose_path(file, serial);
    return file_print_anew(path, print_drawing, &drawing, err) && has_header;
}
