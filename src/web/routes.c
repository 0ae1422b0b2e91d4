#include "web/routes.h"

#include <event2/http.h>

const struct route_row routes[] = {
    {"GET", "/api/v1/me", get_me, ANSWER_JSON},
    {"GET", "/api/v1/pool", get_pool, ANSWER_JSON},
    {"GET", "/api/v1/series", get_series, ANSWER_JSON},
    {"GET", "/api/v1/machines", get_machines, ANSWER_JSON},
    {"GET", "/api/v1/machines/{name}/why", get_machine_why, ANSWER_JSON},
    {"POST", "/api/v1/machines/{name}/drain", post_drain, ANSWER_JSON},
    {"POST", "/api/v1/machines/{name}/resume", post_resume, ANSWER_JSON},
    {"GET", "/api/v1/jobs", get_jobs, ANSWER_JSON},
    {"POST", "/api/v1/jobs", post_jobs, ANSWER_JSON},
    {"GET", "/api/v1/jobs/{id}", get_job, ANSWER_JSON},
    {"GET", "/api/v1/jobs/{id}/usage", get_job_usage, ANSWER_JSON},
    {"GET", "/api/v1/jobs/{id}/output", get_job_output, ANSWER_JSON},
    {"GET", "/api/v1/jobs/{id}/why", get_job_why, ANSWER_JSON},
    {"POST", "/api/v1/jobs/{id}/hold", post_hold, ANSWER_JSON},
    {"POST", "/api/v1/jobs/{id}/release", post_release, ANSWER_JSON},
    {"POST", "/api/v1/jobs/{id}/remove", post_remove, ANSWER_JSON},
    {"GET", "/api/v1/dags/{cluster}", get_dag, ANSWER_JSON},
    {"GET", "/api/v1/events", get_events, ANSWER_EVENTS},
    {"GET", "/metrics", get_metrics, ANSWER_METRICS},
    {0},
};

bool route_matches(const struct route_row *route, const char *path, char **subject)
{
    size_t before = strcspn(route->path, "{");
    if (strncmp(path, route->path, before) != 0)
        return false;
    const char *closing = strchr(route->path, '}');
    size_t length = closing ? strcspn(path + before, "/") : 0, decoded_length = 0;
    if ((closing && !length) || !text_equal(path + before + length, closing ? closing + 1 : ""))
        return false;
    AUTO_FREE char *encoded = xstrndup(path + before, length);
    AUTO_FREE char *decoded = evhttp_uridecode(encoded, false, &decoded_length);
    if (!decoded || strlen(decoded) != decoded_length)
        return false;
    *subject = TAKE(decoded);
    return true;
}
