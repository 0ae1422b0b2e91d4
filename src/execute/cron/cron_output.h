/* cron_output.h: what a probe prints, as it arrives: "Name = value" lines, and "- [tag]" after each ad. */
#pragma once

#include "classad/classad.h"

enum {
    CRON_LONGEST_LINE = 64 * 1024,
    CRON_MOST_ATTRIBUTES = 4096 /* in one ad */
};

/* Set the first three members, and zero the rest. */
struct cron_output {
    const char *prefix;
    /* Borrows the ad, which may be empty. The tag is "" if there is none. */
    void (*on_ad)(struct classad *ad, const char *tag, void *context);
    void *context;

    char *complaint; /* about the first line that was skipped */
    struct classad *ad;
    struct buffer line;
    size_t line_number;
};

void cron_output_feed(struct cron_output *output, struct bytes text);
/* At the end of the output: the last line needs no newline, and the last ad no "-". */
void cron_output_finish(struct cron_output *output);
/* Drops what is unfinished, and leaves it ready for another run. */
void cron_output_release(struct cron_output *output);
