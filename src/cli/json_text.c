#include "cli/json_text.h"

#include "base/text.h"

json_t *json_of_text(struct bytes text)
{
    json_t *value = json_stringn(text.data, text.size);
    if (value)
        return value;
    AUTO_FREE char *plain = xstrndup(text.data, text.size);
    text_make_printable(plain);
    return json_string(plain);
}
