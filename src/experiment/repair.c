#include "experiment/repair.h"

/* A repair may make a run endless. It needs only the time to get past the fault. */
static double time_for(const struct cause *cause)
{
    static const double LEAST = 0.5, PER_STEP = 2e-8;
    return LEAST + (double)cause->steps * PER_STEP;
}

struct error *repair_run(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         const struct cause *cause, const struct patch *repair,
                         enum repair_result *ret, const struct run **ran)
{
    const struct patch patches[] = {*repair, {{cause->arrival, .size = 8}, PATCH_PROBE}};
    struct patch_result results[COUNT_OF(patches)];
    TRY(runner_run(runner,
                   &(struct run_request){input, RUN_PATCHED, time_for(cause), .patches = patches,
                                         .results = results, .patch_count = COUNT_OF(patches)},
                   ran));
    const struct run *run = *ran;
    const struct patch_result *arrival = &results[1];
    bool crashes_there = run->outcome == OUTCOME_CRASH && run->crash.frame_count &&
                         crash->frame_count && run->crash.frames[0] == crash->frames[0];
    if (crashes_there)
        *ret = !results[0].repairs                                            ? REPAIR_AVOIDED
               : arrival->hits > cause->arrivals && !cause->stray.frame_count ? REPAIR_CURED
                                                                              : REPAIR_FAILED;
    else
        *ret = arrival->hits_since_repair ? REPAIR_CURED : REPAIR_AVOIDED;
    return NULL;
}

struct error *repair_try(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         const struct cause *cause, const struct patch *repair,
                         enum repair_result *ret)
{
    const struct run *run;
    return repair_run(runner, input, crash, cause, repair, ret, &run);
}
