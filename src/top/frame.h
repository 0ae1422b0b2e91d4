/* frame.h: a survey laid out as text, for a screen of some size or for a file. */
#pragma once

#include <wchar.h>

#include "top/survey.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_HEADING,
    STYLE_GOOD,
    STYLE_DOUBTFUL,
    STYLE_BAD,
    STYLE_COUNT,
};

/* Printable characters only. Pieces come in reading order, and none passes the frame's edge. */
struct piece {
    int row, column;
    enum style style;
    wchar_t *text;
};

enum view {
    VIEW_ALL,
    VIEW_MACHINES,
    VIEW_USERS,
    VIEW_JOBS,
    VIEW_COUNT,
};

struct frame {
    int width, height; /* a height of 0 is a file's: every row, and no keys */
    enum view view;
    int first_row; /* of a view of one table; the layout keeps it within the table */
    int page;      /* set by the layout: how many of that table's rows fit */
    int row, column;
    VEC(struct piece) pieces;
};

void frame_lay_out(struct frame *frame, const json_t *survey);
void frame_clear(struct frame *frame);

/* The columns that the text takes on a terminal. */
int text_width(const char *text);
/* Writes at the frame's row and column, and moves on. The text is cut or padded to the width, which is
 * negative to align it on the right, and 0 for the text's own. */
void frame_put(struct frame *frame, enum style style, int width, const char *text);
void frame_end_row(struct frame *frame);
