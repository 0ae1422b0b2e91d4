#include "top/live.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "top/frame.h"

enum {
    REST_FACTOR = 20, /* it rests this many times as long as the daemons took to answer */
    LONGEST_REST_MS = 30 * 1000,
    FAR = INT_MAX / 2,
};

static void choose_looks(attr_t looks[STYLE_COUNT])
{
    static const short colours[STYLE_COUNT] = {
        [STYLE_GOOD] = COLOR_GREEN, [STYLE_DOUBTFUL] = COLOR_YELLOW, [STYLE_BAD] = COLOR_RED};
    looks[STYLE_STRONG] = looks[STYLE_BAD] = A_BOLD;
    looks[STYLE_HEADING] = A_REVERSE;
    if (*(getenv("NO_COLOR") ?: "") || !has_colors() || start_color() == ERR || use_default_colors() == ERR)
        return;
    for (int style = STYLE_GOOD; style < STYLE_COUNT; style++) {
        (void)init_pair((short)style, colours[style], -1);
        looks[style] |= (attr_t)COLOR_PAIR(style);
    }
}

static void draw(struct frame *frame, const json_t *survey, const attr_t looks[STYLE_COUNT])
{
    frame->width = COLS;
    frame->height = MAX(LINES, 1);
    frame_lay_out(frame, survey);
    (void)erase();
    VEC_FOREACH (piece, &frame->pieces) {
        (void)attrset((int)looks[piece->style]);
        (void)mvaddwstr(piece->row, piece->column, piece->text);
    }
    (void)refresh();
}

static int rows_moved_by(int key, int page)
{
    const int moves[][2] = {{KEY_DOWN, 1},      {'j', 1},          {KEY_UP, -1},
                            {'k', -1},          {KEY_NPAGE, page}, {' ', page},
                            {KEY_PPAGE, -page}, {KEY_END, FAR},    {KEY_HOME, -FAR}};
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (moves[i][0] == key)
            return moves[i][1];
    return 0;
}

static void obey(struct frame *frame, int key)
{
    enum view former = frame->view;
    if (key >= '1' && key < '1' + VIEW_COUNT)
        frame->view = (enum view)(key - '1');
    else if (key == '\t' || key == KEY_RIGHT)
        frame->view = (former + 1) % VIEW_COUNT;
    else if (key == KEY_BTAB || key == KEY_LEFT)
        frame->view = (former + VIEW_COUNT - 1) % VIEW_COUNT;
    else if (key == '\f' || key == KEY_RESIZE)
        (void)clearok(stdscr, true);
    frame->first_row = frame->view == former ? frame->first_row + rows_moved_by(key, frame->page) : 0;
}

bool live_run(struct surveyor *surveyor, json_t *survey, int64_t interval_ms, struct error *err)
{
    /* A bundled ncurses does not know where this host keeps its terminals. */
    (void)setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        json_decref(survey);
        return error_set(err, ERROR_INVALID, "the terminal's type is unknown: set TERM, or use --once");
    }
    attr_t looks[STYLE_COUNT] = {0};
    choose_looks(looks);
    (void)cbreak();
    (void)noecho();
    (void)curs_set(0);
    (void)keypad(stdscr, true);
    struct frame frame = {0};
    int64_t due = clock_steady_ms() + interval_ms;
    /* A terminal that has hung up is none any more, and reading it would never wait. */
    for (int key = 0; key != 'q' && isatty(STDIN_FILENO); obey(&frame, key)) {
        int64_t began = clock_steady_ms();
        if (began >= due) {
            json_decref(survey);
            survey = survey_take(surveyor);
            int64_t ended = clock_steady_ms();
            due = ended + MAX(interval_ms, MIN(REST_FACTOR * (ended - began), LONGEST_REST_MS));
        }
        draw(&frame, survey, looks);
        int64_t wait = due - clock_steady_ms();
        timeout((int)MAX(wait, 0));
        key = getch();
    }
    (void)endwin();
    delscreen(screen);
    frame_clear(&frame);
    json_decref(survey);
    return true;
}
