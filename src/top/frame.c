/* Text in a frame, measured as a terminal shows it. */
#include "top/frame.h"

void frame_clear(struct frame *frame)
{
    VEC_FOREACH (piece, &frame->pieces)
        free(piece->text);
    VEC_RELEASE(&frame->pieces);
    frame->row = frame->column = 0;
}

/* What the terminal cannot show, or would obey, becomes a '?'. */
static wchar_t take_character(const char **text)
{
    wchar_t character = 0;
    size_t size = mbrtowc(&character, *text, strnlen(*text, MB_CUR_MAX), &(mbstate_t){0});
    bool is_valid = size <= MB_CUR_MAX;
    *text += is_valid ? size : 1;
    return is_valid && wcwidth(character) >= 0 ? character : L'?';
}

int text_width(const char *text)
{
    int width = 0;
    while (*text)
        width += wcwidth(take_character(&text));
    return width;
}

void frame_put(struct frame *frame, enum style style, int width, const char *text)
{
    int own = text_width(text), room = MIN(width ? abs(width) : own, frame->width - frame->column);
    if (room <= 0 || (frame->height && frame->row >= frame->height))
        return;
    wchar_t *shown = xcalloc(strlen(text) + (size_t)room + 1, sizeof *shown), *end = shown;
    bool is_cut = own > room;
    int used = 0;
    for (; width < 0 && used + own < room; used++)
        *end++ = L' ';
    while (*text) {
        wchar_t character = take_character(&text);
        if (used + wcwidth(character) > room - is_cut)
            break;
        used += wcwidth(character);
        *end++ = character;
    }
    for (; used < room; used++, is_cut = false)
        *end++ = !is_cut ? L' ' : MB_CUR_MAX > 1 ? L'\u2026' : L'>';
    VEC_PUSH(&frame->pieces, (struct piece){frame->row, frame->column, style, shown});
    frame->column += room;
}

void frame_end_row(struct frame *frame)
{
    frame->row++;
    frame->column = 0;
}
