/* buffer.h: growable bytes that are always NUL-terminated, so they also serve as text. Zeroed is empty. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"

/* A borrowed run of bytes. */
struct bytes {
    const char *data;
    size_t size;
};

static inline struct bytes bytes_of_text(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

struct buffer {
    char *data; /* NULL until something is added: read it through buffer_text() */
    size_t size, capacity;
};

void buffer_release(struct buffer *buffer);
#define AUTO_BUFFER __attribute__((cleanup(buffer_release)))

void buffer_grow(struct buffer *buffer, size_t extra);

/* Room for "extra" bytes at the end. Write there, then call buffer_commit with the number written. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->data || buffer->capacity - buffer->size <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_commit(struct buffer *buffer, size_t written)
{
    buffer->size += written;
    buffer->data[buffer->size] = '\0';
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    char *end = buffer_reserve(buffer, size);
    if (size)
        memcpy(end, data, size);
    buffer_commit(buffer, size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* With its NUL, for lists of strings that follow one another. */
static inline void buffer_add_item(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text) + 1);
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    buffer_add(buffer, &c, 1);
}

void buffer_add_int(struct buffer *buffer, long long value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args);

/* Keeps the first "size" bytes, and the storage. */
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_drop_front(struct buffer *buffer, size_t size);

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer_text(buffer), buffer->size};
}

/* Hands the contents to the caller and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer) NEVER_NULL;
