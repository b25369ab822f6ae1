/* Decides whether and what to trace in a new target. */
#pragma once

#include "run/prepare.h"

/* Fills target->traced, or else sets target->untraced_reason. */
struct error *tracing_prepare(struct target *target);
