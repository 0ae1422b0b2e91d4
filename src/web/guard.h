/* guard.h: whether a request was meant for this server, and not sent on behalf of another site's page. */
#pragma once

#include "base/text.h"

/* Its headers. Any may be NULL. */
struct provenance {
    const char *host, *origin;
    const char *site, *mode; /* Sec-Fetch-Site and Sec-Fetch-Mode */
};

/* "names" are ours, with any port, since a tunnel may change that. Another site may link to a page. */
bool guard_admit(const struct provenance *from, const struct strings *names, bool is_for_page,
                 struct error *err);
