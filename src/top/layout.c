/* What goes where in a frame. A narrow one loses its least important columns, and a low one shares its rows.
 */
#include <limits.h>
#include <time.h>

#include "top/frame.h"

enum {
    MOST_COLUMNS = 8,
    GAP = 2,
    BAR_WIDTH = 12,
    WIDEST_NAME = 32,
    NARROWEST_REMARK = 12,
    LEAST_HEIGHT_FOR_GAPS = 20,
};

enum cell_kind {
    CELL_NAME,
    CELL_STATE,
    CELL_REMARK, /* the last, which takes what room is left */
    CELL_BAR,
    CELL_NUMBER, /* this and those below align on the right */
    CELL_DECIMAL,
    CELL_SIZE,
    CELL_DURATION,
};

struct column {
    const char *title, *key;
    enum cell_kind kind;
    int rank;             /* the highest goes first when room is short */
    const char *used_key; /* shown before the value, as in 3/8 */
};

static const struct table {
    const char *key;
    struct column columns[MOST_COLUMNS + 1];
} tables[VIEW_COUNT] = {
    [VIEW_MACHINES] = {"machines",
                       {{"MACHINE", "name", CELL_NAME, 0, NULL},
                        {"STATE", "state", CELL_STATE, 1, NULL},
                        {"USE", "cpus", CELL_BAR, 7, "cpus_used"},
                        {"CPUS", "cpus", CELL_NUMBER, 2, "cpus_used"},
                        {"MEMORY", "memory_mb", CELL_SIZE, 3, "memory_mb_used"},
                        {"GPUS", "gpus", CELL_NUMBER, 5, "gpus_used"},
                        {"LOAD", "load", CELL_DECIMAL, 6, NULL},
                        {"REASON", "reason", CELL_REMARK, 4, NULL}}},
    [VIEW_USERS] = {"users",
                    {{"USER", "name", CELL_NAME, 0, NULL},
                     {"RUNNING", "running", CELL_NUMBER, 1, NULL},
                     {"IDLE", "idle", CELL_NUMBER, 2, NULL},
                     {"HELD", "held", CELL_NUMBER, 3, NULL},
                     {"WEIGHT", "weight", CELL_NUMBER, 4, NULL},
                     {"PRIORITY", "priority", CELL_DECIMAL, 5, NULL}}},
    [VIEW_JOBS] = {"jobs",
                   {{"JOB", "id", CELL_NAME, 0, NULL},
                    {"USER", "user", CELL_NAME, 3, NULL},
                    {"STATE", "state", CELL_STATE, 1, NULL},
                    {"FOR", "seconds", CELL_DURATION, 4, NULL},
                    {"CPUS", "cpus", CELL_NUMBER, 6, NULL},
                    {"MEMORY", "memory_mb", CELL_SIZE, 7, NULL},
                    {"MACHINE", "machine", CELL_NAME, 5, NULL},
                    {"COMMAND", "command", CELL_REMARK, 2, NULL}}},
};

static void add_amount(struct buffer *out, enum cell_kind kind, double amount)
{
    static const char units[] = "MGTP";
    size_t unit = 0;
    for (; kind == CELL_SIZE && amount >= 1024 && units[unit + 1]; unit++)
        amount /= 1024;
    buffer_printf(out, "%.*f", kind == CELL_DECIMAL || (unit && amount < 10), amount);
    if (kind == CELL_SIZE)
        buffer_add_char(out, units[unit]);
}

static void add_duration(struct buffer *out, double amount)
{
    int seconds = (int)MIN(amount, INT_MAX), minutes = seconds / 60, hours = minutes / 60;
    if (hours >= 24)
        buffer_printf(out, "%dd%02dh", hours / 24, hours % 24);
    else if (hours)
        buffer_printf(out, "%dh%02dm", hours, minutes % 60);
    else
        buffer_printf(out, "%dm%02ds", minutes, seconds % 60);
}

static char *cell_text(const struct column *column, const json_t *row)
{
    struct buffer text = {0};
    double amount = survey_number(row, column->key);
    double used = column->used_key ? survey_number(row, column->used_key) : 0;
    if (column->kind <= CELL_REMARK) {
        buffer_add_text(&text, survey_text(row, column->key));
        if (text_equal(column->key, "command") && *survey_text(row, "reason"))
            buffer_printf(&text, " (%s)", survey_text(row, "reason"));
    } else if (column->kind == CELL_DURATION) {
        add_duration(&text, amount);
    } else if (column->kind == CELL_BAR) {
        buffer_add_char(&text, '[');
        for (int i = 0; i < BAR_WIDTH - 2; i++)
            buffer_add_char(&text, used * (BAR_WIDTH - 2) > amount * i ? '|' : ' ');
        buffer_add_char(&text, ']');
    } else if (!column->used_key) {
        add_amount(&text, column->kind, amount);
    } else if (amount > 0) {
        add_amount(&text, column->kind, used);
        buffer_add_char(&text, '/');
        add_amount(&text, column->kind, amount);
    }
    return buffer_take(&text);
}

static enum style style_of(const struct column *column, const char *text)
{
    if (column->kind != CELL_STATE)
        return column->kind == CELL_BAR ? STYLE_GOOD : STYLE_PLAIN;
    if (text_equal(text, "unhealthy") || text_equal(text, "held"))
        return STYLE_BAD;
    if (text_equal(text, "busy") || text_equal(text, "running"))
        return STYLE_GOOD;
    return text_equal(text, "idle") ? STYLE_PLAIN : STYLE_DOUBTFUL;
}

/* The rows of a table that a frame shows. */
struct excerpt {
    const struct table *table;
    const json_t *rows;
    int first, count;
};

/* 0 if every cell is empty. */
static int natural_width(const struct excerpt *excerpt, const struct column *column)
{
    int width = 0;
    for (int i = 0; i < excerpt->count; i++) {
        AUTO_FREE char *text =
            cell_text(column, json_array_get(excerpt->rows, (size_t)excerpt->first + (size_t)i));
        int own = text_width(text);
        width = MAX(width, own);
    }
    return width || !column->rank ? MAX(width, (int)strlen(column->title)) : 0;
}

static void choose_widths(const struct frame *frame, const struct excerpt *excerpt, int widths[MOST_COLUMNS])
{
    const struct column *columns = excerpt->table->columns;
    int room = frame->width + GAP;
    for (int rank = 0; rank < MOST_COLUMNS; rank++) {
        for (size_t i = 0; columns[i].title; i++) {
            int width = columns[i].rank == rank ? natural_width(excerpt, &columns[i]) : 0;
            if (frame->height && columns[i].kind == CELL_NAME)
                width = MIN(width, MAX(MIN(WIDEST_NAME, frame->width / 2), frame->width / 3));
            if (columns[i].kind == CELL_REMARK)
                width = MIN(width, NARROWEST_REMARK);
            if (width && width + GAP <= room) {
                widths[i] = width;
                room -= width + GAP;
            }
        }
    }
    for (size_t i = 0; columns[i].title; i++)
        if (widths[i] && columns[i].kind == CELL_REMARK)
            widths[i] += room;
}

/* With no row, the heading. */
static void put_row(struct frame *frame, const struct table *table, const int *widths, const json_t *row)
{
    for (size_t i = 0; table->columns[i].title; i++) {
        const struct column *column = &table->columns[i];
        if (!widths[i])
            continue;
        AUTO_FREE char *text = row ? cell_text(column, row) : xstrdup(column->title);
        if (frame->column)
            frame_put(frame, row ? STYLE_PLAIN : STYLE_HEADING, GAP, "");
        frame_put(frame, row ? style_of(column, text) : STYLE_HEADING,
                  column->kind >= CELL_NUMBER ? -widths[i] : widths[i], text);
    }
    if (!row)
        frame_put(frame, STYLE_HEADING, frame->width, "");
    frame_end_row(frame);
}

static void put_line(struct frame *frame, enum style style, const char *format, ...) PRINTF_LIKE(3);
static void put_line(struct frame *frame, enum style style, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    frame_put(frame, style, 0, buffer_text(&text));
    frame_end_row(frame);
}

static int rows_of(const json_t *survey, enum view view)
{
    return (int)json_array_size(json_object_get(survey, tables[view].key));
}

static int unlisted_of(const json_t *survey, enum view view)
{
    return MAX(
        (int)survey_number(json_object_get(survey, "totals"), tables[view].key) - rows_of(survey, view), 0);
}

/* The heading counts, as does the line that says that there are none, or more. */
static int height_wanted(const json_t *survey, enum view view)
{
    return 1 + rows_of(survey, view) + (!rows_of(survey, view) || unlisted_of(survey, view));
}

static void put_table(struct frame *frame, const json_t *survey, enum view view, int height)
{
    int rows = rows_of(survey, view), unlisted = unlisted_of(survey, view);
    int count = height >= height_wanted(survey, view) ? rows : MIN(rows, height - 1 - (height > 2));
    if (height < 2)
        return;
    frame->page = count;
    frame->first_row = frame->view == VIEW_ALL ? 0 : MAX(MIN(frame->first_row, rows - count), 0);
    struct excerpt excerpt = {&tables[view], json_object_get(survey, tables[view].key), frame->first_row,
                              count};
    int widths[MOST_COLUMNS] = {0};
    choose_widths(frame, &excerpt, widths);
    put_row(frame, excerpt.table, widths, NULL);
    for (int i = excerpt.first; i < excerpt.first + count; i++)
        put_row(frame, excerpt.table, widths, json_array_get(excerpt.rows, (size_t)i));
    int more = rows + unlisted - excerpt.first - count;
    if (!rows)
        put_line(frame, STYLE_PLAIN, "No %s", tables[view].key);
    else if (more && count + 1 < height)
        put_line(frame, STYLE_PLAIN, "and %d more", more);
}

static void put_all_tables(struct frame *frame, const json_t *survey, int room)
{
    bool has_gaps = !frame->height || frame->height >= LEAST_HEIGHT_FOR_GAPS;
    int heights[VIEW_COUNT] = {0};
    room -= has_gaps * (VIEW_COUNT - 1);
    for (bool grew = true; grew;) {
        grew = false;
        for (enum view view = VIEW_MACHINES; view < VIEW_COUNT; view++) {
            int step = heights[view] ? 1 : 2;
            if (room >= step && heights[view] < height_wanted(survey, view)) {
                heights[view] += step;
                room -= step;
                grew = true;
            }
        }
    }
    for (enum view view = VIEW_MACHINES; view < VIEW_COUNT; view++) {
        if (has_gaps)
            frame_end_row(frame);
        put_table(frame, survey, view, heights[view]);
    }
}

/* What does not fit whole is left out. */
static void put_figure(struct frame *frame, const char *label, const char *figure)
{
    if (frame->column && frame->column + GAP + text_width(label) + text_width(figure) > frame->width)
        return;
    if (frame->column)
        frame_put(frame, STYLE_PLAIN, GAP, "");
    frame_put(frame, STYLE_PLAIN, 0, label);
    frame_put(frame, STYLE_STRONG, 0, figure);
}

static void put_figures(struct frame *frame, const json_t *survey, const struct column *figures)
{
    for (; figures->title; figures++) {
        AUTO_FREE char *text = cell_text(figures, json_object_get(survey, "totals"));
        if (*text)
            put_figure(frame, figures->title, text);
    }
}

static void put_summary(struct frame *frame, const json_t *survey)
{
    static const struct column of_machines[] = {{"Machines ", "machines", CELL_NUMBER, 0, NULL},
                                                {"CPUs ", "cpus", CELL_NUMBER, 0, "cpus_used"},
                                                {"Memory ", "memory_mb", CELL_SIZE, 0, "memory_mb_used"},
                                                {"GPUs ", "gpus", CELL_NUMBER, 0, "gpus_used"},
                                                {0}};
    static const struct column of_jobs[] = {{"Running ", "running", CELL_NUMBER, 0, NULL},
                                            {"Idle ", "idle", CELL_NUMBER, 0, NULL},
                                            {"Held ", "held", CELL_NUMBER, 0, NULL},
                                            {"Users ", "users", CELL_NUMBER, 0, NULL},
                                            {0}};
    put_figures(frame, survey, of_machines);
    char clock[sizeof "23:59:59"];
    struct tm local;
    if (frame->height && frame->column + (int)sizeof clock < frame->width &&
        localtime_r(&(time_t){(time_t)survey_number(survey, "time")}, &local) &&
        strftime(clock, sizeof clock, "%T", &local))
        frame_put(frame, STYLE_PLAIN, frame->column - frame->width, clock);
    frame_end_row(frame);
    put_figures(frame, survey, of_jobs);
    frame_end_row(frame);
    const json_t *problems = json_object_get(survey, "problems");
    for (size_t i = 0; frame->height && i < json_array_size(problems); i++)
        put_line(frame, STYLE_BAD, "%s", json_string_value(json_array_get(problems, i)));
}

static void put_keys(struct frame *frame)
{
    static const char *const keys[VIEW_COUNT + 1] = {" 1 All ", " 2 Machines ", " 3 Users ", " 4 Jobs ",
                                                     " q Quit"};
    frame->row = frame->height - 1;
    for (enum view view = VIEW_ALL; view <= VIEW_COUNT; view++)
        frame_put(frame, view == frame->view ? STYLE_HEADING : STYLE_PLAIN, 0, keys[view]);
}

void frame_lay_out(struct frame *frame, const json_t *survey)
{
    frame_clear(frame);
    put_summary(frame, survey);
    bool has_keys = frame->height > frame->row + 2;
    int room = frame->height ? frame->height - frame->row - has_keys : INT_MAX;
    if (frame->view == VIEW_ALL)
        put_all_tables(frame, survey, room);
    else
        put_table(frame, survey, frame->view, room);
    if (has_keys)
        put_keys(frame);
}
