/* terminal.h: a screen that is drawn again and again, and the keys and signals that end it. */
#pragma once

#include <termios.h>

#include "base/buffer.h"

struct terminal {
    bool redraws, reads_keys;
    int signals;
    struct termios saved;
};

/* Each wish is granted only on a terminal. Signals that would end the process wait for terminal_pause. */
struct terminal terminal_open(bool redraws, bool reads_keys);
/* Puts back the screen and the keyboard. */
void terminal_close(struct terminal *terminal);

size_t terminal_width(void);
/* In place of the last picture, or else beneath it. Returns whether the output is still good. */
bool terminal_draw(const struct terminal *terminal, const char *picture);
/* Returns false if a key or a signal ended the pause. */
bool terminal_pause(const struct terminal *terminal, int milliseconds);
