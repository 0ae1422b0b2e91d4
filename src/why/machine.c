#include "why/answer.h"

bool why_machine(struct channel *manager, const char *name, struct why *why, struct error *err)
{
    (void)manager, (void)name, (void)why;
    return error_set(err, ERROR_UNSUPPORTED, "this version cannot explain a machine");
}
