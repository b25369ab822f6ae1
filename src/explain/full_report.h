/* The report of a plain run, symbolized by igor: far quicker than the sanitizer's own way. */
#pragma once

#include "run/run.h"

#include <jansson.h>

/* Sets "report" (text), "allocation_stack" and "free_stack" in `explanation`. */
void full_report_add(json_t *explanation, const struct run *run, struct program *program);
