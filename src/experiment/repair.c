#include "experiment/repair.h"

#include "run/bounded.h"

/* A repair may make a run endless. It needs only to get past the fault, even if its two patches are
 * hit in every block. */
static uint64_t blocks_for(const struct cause *cause)
{
    enum { SLACK = 1 << 23, FACTOR = 2 * (1 + 2 * PATCH_HIT_BLOCKS) };
    return SLACK + FACTOR * cause->blocks;
}

struct error *repair_run(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         const struct cause *cause, const struct patch *repair,
                         enum repair_result *ret, const struct run **ran)
{
    const struct patch patches[] = {*repair, {{cause->arrival, .size = 8}, PATCH_PROBE}};
    struct patch_result results[COUNT_OF(patches)];
    size_t cuts = bounded_cuts();
    TRY(bounded_run(runner,
                    &(struct run_request){input, RUN_PATCHED, 0, blocks_for(cause),
                                          .patches = patches, .results = results,
                                          .patch_count = COUNT_OF(patches)},
                    ran));
    const struct run *run = *ran;
    const struct patch_result *arrival = &results[1];
    bool crashes_there = run->outcome == OUTCOME_CRASH && run->crash.frame_count &&
                         crash->frame_count && run->crash.frames[0] == crash->frames[0];
    /* Once it has come past the fault, nothing that follows can change the result. */
    bool is_past =
        arrival->hits_since_repair && arrival->hits >= cause->arrivals && !cause->stray.frame_count;
    if (bounded_cuts() > cuts && !is_past)
        *ret = REPAIR_CUT;
    else if (crashes_there)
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
