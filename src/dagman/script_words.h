/* script_words.h: a script's command line, with $NODE, $RETURN and the like filled in. */
#pragma once

#include "dag/progress.h"

void script_words(const struct dag_progress *progress, struct job_id dag, uint32_t node,
                  enum script_kind kind, struct strings *words);
