/* old_form.h: transforms written as a ClassAd, such as [ set_Project = "x"; delete_Secret = true ]. */
#pragma once

#include "base/buffer.h"

/* Appends the statements that mean the same. */
bool old_form_translate(const char *text, struct buffer *statements, struct error *err);
