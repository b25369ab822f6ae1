/* A rough guess at how long the rest of a triage will take, for its progress. */
#pragma once

#include "base/progress.h"
#include "triage/builds.h"

/* Times are by clock_now(). A zeroed one knows nothing. Threads may share it. */
struct forecast {
    _Atomic double end;      /* of the budget, or 0 */
    _Atomic double expected; /* seconds, for the stages after the replay */
    _Atomic double replayed; /* when the replay ended, or 0 */
    _Atomic double share;    /* of the later work, up to the end of the furthest stage so far */
};

/* Goes by the crashes that are known so far. */
void forecast_update(struct forecast *forecast, const struct builds *builds);
/* Its context is a forecast. */
progress_forecast forecast_time_left;
