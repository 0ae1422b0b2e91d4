/* routes.h: the API's operations, which docs/reference/openapi.json describes. */
#pragma once

#include "web/call.h"

enum answer_form {
    ANSWER_JSON,
    ANSWER_METRICS,
    ANSWER_EVENTS, /* the text is the start of a stream */
};

struct route_row {
    const char *method; /* NULL ends the table */
    const char *path;   /* one segment may be in braces */
    call_handler *handler;
    enum answer_form form;
};

extern const struct route_row routes[];

/* Whether the path, as it was sent, is the route's. If so, the caller owns the subject, which is decoded. */
bool route_matches(const struct route_row *route, const char *path, char **subject);

call_handler get_me, get_pool, get_series, get_machines, get_machine_why, get_events; /* overview.c */
call_handler get_metrics;                                                             /* metrics.c */
call_handler get_jobs;                                                                /* job_list.c */
call_handler get_job, get_job_usage, get_job_why;                                     /* job_page.c */
call_handler get_job_output;                                                          /* output.c */
call_handler get_dag;                                                                 /* graph.c */
call_handler post_hold, post_release, post_remove, post_drain, post_resume;           /* actions.c */
call_handler post_jobs;                                                               /* submit.c */
