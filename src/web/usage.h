/* usage.h: what running jobs have used over time, for a bounded number of jobs and of points. */
#pragma once

#include "classad/classad.h"
#include "web/json.h"

enum {
    USAGE_MOST_JOBS = 5000
};

#define USAGE_PROJECTION \
    "ClusterId ProcId JobCurrentStartDate CpusUsage RemoteUserCpu RemoteSysCpu MemoryUsage DiskUsage"

struct usages;

struct usages *usages_new(void);
void usages_free(struct usages *usages);

/* When there is no room, the job that was noted longest ago is forgotten. */
void usages_note(struct usages *usages, const struct classad *job, int64_t now);
/* Fills an object with a Usage, whose last point comes from the ad. */
void usages_describe(const struct usages *usages, const struct classad *job, int64_t now, json_t *object);
