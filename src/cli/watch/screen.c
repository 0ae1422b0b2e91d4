#include "cli/watch/screen.h"

#include <unistd.h>

#include "cli/plain_text.h"

#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

enum {
    WIDEST_BAR = 79,
    NARROWEST_BAR = 11,
    /* A column for the name, one for each state, and then these. */
    TOTAL_COLUMN = WATCHED_STATE_COUNT + 1,
    IDS_COLUMN,
    COLUMN_COUNT,
};

struct row {
    char *cells[COLUMN_COUNT];
    size_t counts[WATCHED_STATE_COUNT], total, active, dag_nodes;
    uint64_t first_active, last_active;
    int32_t first_cluster;
    int64_t changed_at;
};

struct rows {
    VEC(struct row *) list;
    struct strmap by_name;
    struct row all;
};

static void rows_release(struct rows *rows)
{
    VEC_FOREACH (row, &rows->list) {
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            free((*row)->cells[i]);
        free(*row);
    }
    VEC_RELEASE(&rows->list);
    strmap_release(&rows->by_name);
}

static const char *beneath(const char *path, const char *directory)
{
    const char *rest = directory && *directory ? text_after(path, directory) : NULL;
    return rest && *rest == '/' ? rest : NULL;
}

static void print_path(const char *path, bool abbreviates, struct buffer *out)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *from_here = beneath(path, here), *from_home = beneath(path, getenv("HOME"));
    const char *rest = from_here ? from_here : from_home ? from_home : path;
    buffer_add_text(out, from_here ? "." : from_home ? "~" : "");
    for (const char *next; abbreviates && (next = strchr(rest + 1, '/')); rest = next) {
        size_t length = 2;
        while ((rest[length] & 0xc0) == 0x80)
            length++;
        buffer_add(out, rest, length);
    }
    buffer_add_text(out, rest);
}

static struct row *row_of(struct rows *rows, const struct watched_cluster *cluster,
                          const struct screen_style *style)
{
    AUTO_BUFFER struct buffer name = {0};
    if (style->grouping == GROUP_BY_LOG)
        print_path(cluster->log, style->abbreviates, &name);
    else if (style->grouping == GROUP_BY_BATCH && cluster->batch_name)
        buffer_add_text(&name, cluster->batch_name);
    else
        buffer_printf(&name, "%s%d", style->grouping == GROUP_BY_BATCH ? "ID: " : "", cluster->id);
    const char *key = style->grouping == GROUP_BY_LOG ? cluster->log : buffer_text(&name);
    struct row *row = strmap_get(&rows->by_name, key);
    if (!row) {
        row = NEW(struct row);
        (void)strmap_put(&rows->by_name, key, row);
        text_scrub(&name, 0);
        *row = (struct row){
            .cells[0] = buffer_take(&name), .first_active = UINT64_MAX, .first_cluster = INT32_MAX};
        VEC_PUSH(&rows->list, row);
    }
    return row;
}

static void add_counts(struct row *row, const struct watched_cluster *cluster)
{
    for (size_t state = 0; state < WATCHED_STATE_COUNT; state++)
        row->counts[state] += cluster->counts[state];
    row->total += MAX(cluster->submitted, MAP_COUNT(&cluster->jobs));
    row->first_cluster = MIN(row->first_cluster, cluster->id);
    row->changed_at = MAX(row->changed_at, cluster->changed_at);
}

static void add_active_jobs(struct row *row, const struct watched_cluster *cluster)
{
    const struct watched_job *job = NULL;
    for (size_t at = 0; (job = intmap_next(&cluster->jobs, &at));) {
        if (!watched_state_is_active(job->state))
            continue;
        uint64_t key = job_id_key((struct job_id){cluster->id, job->proc});
        row->active++;
        row->first_active = MIN(row->first_active, key);
        row->last_active = MAX(row->last_active, key);
    }
}

static void fill_cells(struct row *row)
{
    for (size_t state = 0; state < WATCHED_STATE_COUNT; state++)
        row->cells[1 + state] = row->counts[state] ? xasprintf("%zu", row->counts[state]) : xstrdup("-");
    row->cells[TOTAL_COLUMN] = xasprintf("%zu", row->total);
    struct buffer ids = {0};
    if (row->active)
        buffer_printf(&ids, JOB_ID_FORMAT, JOB_ID_ARGS(job_id_of_key(row->first_active)));
    if (row->active > 1)
        buffer_printf(&ids, "%s" JOB_ID_FORMAT, row->active > 2 ? " ... " : ", ",
                      JOB_ID_ARGS(job_id_of_key(row->last_active)));
    row->cells[IDS_COLUMN] = buffer_take(&ids);
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *left = *(struct row *const *)a, *right = *(struct row *const *)b;
    if (!left->active != !right->active)
        return left->active ? -1 : 1;
    return (left->first_cluster > right->first_cluster) - (left->first_cluster < right->first_cluster);
}

static void print_bar(const struct row *row, size_t room, bool color, struct buffer *out)
{
    static const struct {
        enum watched_state state;
        char mark;
        const char *color;
    } parts[] = {{WATCHED_IDLE, '-', YELLOW},   {WATCHED_INPUT, '>', CYAN}, {WATCHED_RUNNING, '=', CYAN},
                 {WATCHED_OUTPUT, '>', CYAN},   {WATCHED_DONE, '#', GREEN}, {WATCHED_HELD, '!', RED},
                 {WATCHED_SUSPENDED, '!', RED}, {WATCHED_REMOVED, '!', RED}};
    size_t width = MIN(room, (size_t)WIDEST_BAR) - 2, jobs = 0, drawn = 0;
    buffer_add_char(out, '[');
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        jobs += row->counts[parts[i].state];
        buffer_add_text(out, color ? parts[i].color : "");
        for (; drawn < jobs * width / MAX(row->total, 1); drawn++)
            buffer_add_char(out, parts[i].mark);
    }
    buffer_printf(out, "%s%*s]", color ? PLAIN : "", (int)(width - drawn), "");
}

static const char *color_of(const struct row *row)
{
    return row->counts[WATCHED_HELD]                 ? RED
           : row->counts[WATCHED_DONE] == row->total ? GREEN
           : row->counts[WATCHED_RUNNING]            ? CYAN
           : row->counts[WATCHED_IDLE]               ? YELLOW
                                                     : "";
}

/* A column whose width is 0 is left out. */
static void print_cells(const char *const *cells, const int *widths, const char *margin, struct buffer *out)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        int width = widths[i] - (int)strlen(margin);
        if (widths[i])
            buffer_printf(out, "%s%*s%s", i ? "  " : "", i && i != IDS_COLUMN ? width : -width, cells[i],
                          margin);
    }
}

static void print_row(const struct row *row, const int *widths, const struct screen_style *style,
                      struct buffer *out)
{
    AUTO_BUFFER struct buffer line = {0};
    print_cells((const char *const *)row->cells, widths, " ", &line);
    buffer_printf(out, "%s%.*s%s", style->color ? color_of(row) : "",
                  (int)text_cut_size(buffer_bytes(&line), style->width), line.data,
                  style->color ? PLAIN : "");
    if (style->row_progress && line.size + NARROWEST_BAR <= style->width)
        print_bar(row, style->width - line.size, style->color, out);
    buffer_add_char(out, '\n');
}

static void print_table(const struct rows *rows, const struct screen_style *style, int64_t now,
                        struct buffer *out)
{
    static const char *const keys[] = {"BATCH", "LOG", "CLUSTER"};
    const char *headings[COLUMN_COUNT] = {keys[style->grouping],
                                          "REMOVED",
                                          "HELD",
                                          "SUSPENDED",
                                          "IDLE",
                                          "INPUT",
                                          "RUN",
                                          "OUTPUT",
                                          "DONE",
                                          "TOTAL",
                                          "JOB_IDS"};
    int widths[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        size_t width = strlen(headings[i]), state = i - 1;
        VEC_FOREACH (row, &rows->list)
            width = MAX(width, strlen((*row)->cells[i]) + 1);
        bool is_shown = state >= WATCHED_STATE_COUNT || rows->all.counts[state] || state == WATCHED_IDLE ||
                        state == WATCHED_RUNNING || state == WATCHED_DONE;
        widths[i] = is_shown ? (int)width : 0;
    }
    print_cells(headings, widths, "", out);
    while (out->data[out->size - 1] == ' ')
        buffer_truncate(out, out->size - 1);
    buffer_add_char(out, '\n');
    VEC_FOREACH (row, &rows->list)
        if (style->shows_exited || (*row)->active || now - (*row)->changed_at < style->exited_seconds)
            print_row(*row, widths, style, out);
    buffer_add_char(out, '\n');
}

static void print_summary(const struct row *all, bool percentages, struct buffer *out)
{
    const size_t *counts = all->counts;
    const struct {
        size_t count;
        const char *word;
    } parts[] = {{counts[WATCHED_DONE], "completed"},
                 {counts[WATCHED_REMOVED], "removed"},
                 {counts[WATCHED_IDLE], "idle"},
                 {counts[WATCHED_INPUT] + counts[WATCHED_RUNNING] + counts[WATCHED_OUTPUT], "running"},
                 {counts[WATCHED_HELD], "held"},
                 {counts[WATCHED_SUSPENDED], "suspended"}};
    const char *separator = "; ";
    buffer_printf(out, "Total: %zu jobs", all->total);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (percentages)
            buffer_printf(out, "%s%.0f%% %s", separator,
                          100.0 * (double)parts[i].count / (double)MAX(all->total, 1), parts[i].word);
        else if (parts[i].count)
            buffer_printf(out, "%s%zu %s", separator, parts[i].count, parts[i].word);
        separator = percentages || parts[i].count ? ", " : separator;
    }
    buffer_add_text(out, "\n\n");
}

void screen_print(const struct tracker *tracker, const struct screen_style *style, int64_t now,
                  struct buffer *out)
{
    static const char label[] = "Total Progress: ";
    __attribute__((cleanup(rows_release))) struct rows rows = {0};
    VEC_FOREACH (cluster, &tracker->clusters) {
        if (!(*cluster)->log || ((*cluster)->is_hidden && style->grouping != GROUP_BY_BATCH))
            continue;
        struct row *row = row_of(&rows, *cluster, style);
        row->dag_nodes += style->grouping == GROUP_BY_BATCH ? (*cluster)->dag_nodes : 0;
        if ((*cluster)->is_hidden)
            continue;
        add_counts(row, *cluster);
        add_active_jobs(row, *cluster);
        add_counts(&rows.all, *cluster);
    }
    VEC_FOREACH (row, &rows.list) {
        size_t still_to_come = MAX((*row)->dag_nodes, (*row)->total) - (*row)->total;
        (*row)->total += still_to_come;
        rows.all.total += still_to_come;
        fill_cells(*row);
    }
    if (rows.list.items)
        qsort(rows.list.items, rows.list.count, sizeof(struct row *), compare_rows);

    if (style->table)
        print_table(&rows, style, now, out);
    if (style->progress && style->width >= strlen(label) + NARROWEST_BAR) {
        buffer_add_text(out, label);
        print_bar(&rows.all, style->width - strlen(label), style->color, out);
        buffer_add_text(out, "\n\n");
    }
    if (style->summary)
        print_summary(&rows.all, style->percentages, out);
}
