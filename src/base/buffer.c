#include "base/buffer.h"

#include <assert.h>
#include <stdio.h>

enum {
    FIRST_CAPACITY = 64
};

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    buffer->capacity = MAX(MAX(2 * buffer->capacity, buffer->size + extra + 1), FIRST_CAPACITY);
    buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
    buffer->data[buffer->size] = '\0';
}

/* Listings print millions of integers, and this is several times faster than printf. */
void buffer_add_int(struct buffer *buffer, long long value)
{
    char digits[24];
    char *first = digits + sizeof digits;
    unsigned long long rest = value < 0 ? 0 - (unsigned long long)value : (unsigned long long)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    buffer_add(buffer, first, (size_t)(digits + sizeof digits - first));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *end = buffer_reserve(buffer, FIRST_CAPACITY / 2);
    size_t room = buffer->capacity - buffer->size;
    int formatted = vsnprintf(end, room, format, args);
    size_t length = formatted < 0 ? 0 : (size_t)formatted;
    if (length >= room)
        (void)vsnprintf(buffer_reserve(buffer, length), length + 1, format, again);
    va_end(again);
    buffer_commit(buffer, length);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_truncate(buffer, buffer->size - size);
}

char *buffer_take(struct buffer *buffer)
{
    char *data = buffer->data ? buffer->data : xstrdup("");
    *buffer = (struct buffer){0};
    return data;
}
