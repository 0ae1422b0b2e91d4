/* json_text.h: a user's text as a JSON string. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* JSON holds only UTF-8, so of other text only the printable ASCII is kept. */
json_t *json_of_text(struct bytes text);
