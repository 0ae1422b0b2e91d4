/* log.h: a daemon's own log. Until log_open, lines go to standard error. Any thread may write.
 *
 * A log that cannot be written is skipped silently: a full disk must not stop a daemon.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* At "max_bytes" the file becomes PATH.old, so the two together stay within twice that. */
bool log_open(const char *path, int64_t max_bytes, bool verbose, struct error *err);

enum log_level {
    LOG_LEVEL_DEBUG, /* written only when verbose */
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
};

/* One call is one line: control characters in the text become blanks. */
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
