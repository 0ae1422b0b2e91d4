#include "web/json.h"

#include <math.h>
#include <stdint.h>

json_t *json_of_number(double number)
{
    if (!isfinite(number))
        return json_null();
    if (fabs(number) >= 1e15)
        return json_real(number);
    double rounded = round(number * 1000) / 1000;
    return rounded == floor(rounded) ? json_integer((json_int_t)rounded) : json_real(rounded);
}

void put_text(json_t *object, const char *name, const char *text)
{
    if (text && *text)
        json_object_set_new(object, name, json_of_text(text));
}

void put_number(json_t *object, const char *name, double number)
{
    if (isfinite(number))
        json_object_set_new(object, name, json_of_number(number));
}

void put_int(json_t *object, const char *name, int64_t number)
{
    json_object_set_new(object, name, json_integer(number));
}

void put_bool(json_t *object, const char *name, bool truth)
{
    json_object_set_new(object, name, json_boolean(truth));
}

json_t *put_object(json_t *object, const char *name)
{
    json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

json_t *put_array(json_t *object, const char *name)
{
    json_object_set_new(object, name, json_array());
    return json_object_get(object, name);
}

json_t *append_object(json_t *array)
{
    json_array_append_new(array, json_object());
    return json_array_get(array, json_array_size(array) - 1);
}

static int add_piece(const char *piece, size_t size, void *out)
{
    buffer_add(out, piece, size);
    return 0;
}

void json_print(const json_t *value, struct buffer *out)
{
    (void)json_dump_callback(value, add_piece, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
}
