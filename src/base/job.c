#include "base/job.h"

#include <ctype.h>
#include <stdlib.h>

static bool read_number(const char **text, int32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    long long value = strtoll(*text, &end, 10);
    *text = end;
    *number = (int32_t)value;
    return value <= INT32_MAX;
}

bool job_id_parse(const char *text, struct job_id *id)
{
    struct job_id parsed = {0, -1};
    if (!read_number(&text, &parsed.cluster))
        return false;
    if (*text == '.') {
        text++;
        if (!read_number(&text, &parsed.proc))
            return false;
    }
    if (*text)
        return false;
    *id = parsed;
    return true;
}
