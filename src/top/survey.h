/* survey.h: the pool at one moment, as the JSON object that docs/reference/json.md describes. */
#pragma once

#include <jansson.h>

#include "config/config.h"

struct surveyor {
    const struct config *config;
    const char *pool, *name; /* as for client_open_access */
    struct channel *manager, *access;
};

void surveyor_release(struct surveyor *surveyor);
/* Blocks. What could not be asked is empty, and "problems" says why. The caller owns the result. */
json_t *survey_take(struct surveyor *surveyor);

static inline double survey_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *survey_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}
