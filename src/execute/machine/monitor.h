/* monitor.h: samples the machine every second, on a thread, and keeps the slots' ads in step with it. */
#pragma once

#include "execute/execute.h"
#include "execute/machine/sample.h"

/* Takes the first sample, and so may block. */
struct monitor *monitor_new(struct execute *execute);
const struct sample *monitor_sample(const struct monitor *monitor);
/* Once the slots exist. */
void monitor_start(struct monitor *monitor);
void monitor_free(struct monitor *monitor);

/* Something has gone wrong that a thorough sample may explain. */
void monitor_look_now(struct monitor *monitor);
