/* live.h: the view on a terminal. */
#pragma once

#include "top/survey.h"

/* Runs until the user quits, starting with that survey, which it takes. Fails if the terminal cannot do it.
 */
bool live_run(struct surveyor *surveyor, json_t *survey, int64_t interval_ms, struct error *err);
