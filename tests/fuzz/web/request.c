/* A request's text: any bytes make a JSON string, a search stays one expression, and only our name is let in.
 */
#include <assert.h>

#include "web/guard.h"
#include "web/routes.h"
#include "web/search.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);

static void search_for(struct job_search search)
{
    struct error err;
    AUTO_BUFFER struct buffer targets = {0}, constraint = {0};
    if (search_compose(&search, &targets, &constraint, &err) && constraint.size) {
        AUTO_EXPR struct expr *expr = expr_parse(constraint.data, CLASSAD_OLD, &err);
        assert(expr);
    }
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    json_auto_t *string = json_of_bytes((struct bytes){data, size});
    assert(string && json_string_length(string) >= size);

    AUTO_FREE char *text = xstrndup(data, size);
    search_for((struct job_search){.words = text});
    search_for((struct job_search){.owner = text});
    search_for((struct job_search){.machine = text});

    AUTO_FREE char *path = xasprintf("/api/v1/jobs/%s", text);
    for (const struct route_row *route = routes; route->method; route++) {
        AUTO_FREE char *subject = NULL;
        assert(!route_matches(route, path, &subject) || *subject);
    }

    AUTO_STRINGS struct strings names = {0};
    strings_add(&names, "a");
    if (guard_admit(&(struct provenance){.host = text}, &names, false, &(struct error){0}))
        assert(strcspn(text, ":") == 1);
    if (guard_admit(&(struct provenance){.host = "a", .origin = text}, &names, false, &(struct error){0}))
        assert(text_equal_nocase(text, "http://a") || text_equal_nocase(text, "https://a"));
    return 0;
}
