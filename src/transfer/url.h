/* url.h: places that may be paths or URLs. Nothing here touches a file. */
#pragma once

#include "base/buffer.h"

bool url_is(const char *place);
/* The caller owns all the results below. */

/* What picks the plugin, in lower case: of "token+https://...", "https". */
char *url_method(const char *url) NEVER_NULL;
/* The last part of the path, without a URL's query. */
char *url_last_name(const char *place) NEVER_NULL;
/* A relative name below a directory or a URL, whose query stays at the end. With "", the place itself. */
char *url_join(const char *place, const char *name) NEVER_NULL;
/* "given" itself if it is absolute or a URL, and otherwise what it names below the place. */
char *url_resolve(const char *place, const char *given) NEVER_NULL;

/* Appends the text without the user, the password and the query of any URL in it. */
void url_redact(const char *text, struct buffer *out);
