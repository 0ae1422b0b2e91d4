/* containers.h: whether a job runs in a container, and in which. */
#pragma once

#include "execute/jobs/run.h"
#include "keeper_protocol/inside.h"

bool container_is_wanted(const struct run *run);
/* Podman keeps state under /tmp that all of an account's jobs must share. Their containers never see it. */
bool container_needs_host_tmp(const struct run *run);
/* The error is ERROR_INVALID only if the job is at fault. */
bool container_plan(const struct run *run, struct container_plan *plan, struct error *err);
