#include "experiment/repair.h"

#include "run/bounded.h"

/* A repair may make a run endless. It needs only to get past the fault, even if its two patches are
 * hit in every block. */
static uint64_t blocks_for(const struct cause *cause)
{
    enum { SLACK = 1 << 23, FACTOR = 2 * (1 + 2 * PATCH_HIT_BLOCKS) };
    return SLACK + FACTOR * cause->blocks;
}

static bool is_in_one_function(struct program *program, const struct crash *a,
                               const struct crash *b)
{
    AUTO_VEC own_frames_t x = crash_own_frames(a, program, 1), y = crash_own_frames(b, program, 1);
    return x.count && y.count && !strcmp(x.items[0]->function, y.items[0]->function);
}

/* A crash in another function is taken for another bug, unless made-up memory was there to use. */
static enum repair_result judge_crash(struct program *program, const struct crash *old,
                                      const struct crash *new, const struct patch *patch)
{
    return patch->action == PATCH_BLANK || is_in_one_function(program, old, new) ? REPAIR_MOVED
                                                                                 : REPAIR_CURED;
}

static struct error *run_once(struct runner *runner, const bytes_t *input,
                              const struct crash *crash, const struct cause *cause,
                              const struct patch *patch, enum repair_result *ret,
                              const struct run **ran)
{
    const struct patch patches[] = {*patch, {{cause->arrival, .size = 8}, PATCH_PROBE}};
    struct patch_result results[COUNT_OF(patches)];
    const struct run *run;
    size_t cuts = bounded_cuts();
    TRY(bounded_run(runner,
                    &(struct run_request){input, RUN_PATCHED, 0, blocks_for(cause),
                                          .patches = patches, .results = results,
                                          .patch_count = COUNT_OF(patches)},
                    &run));
    *ran = run;
    const struct patch_result *arrival = &results[1];
    bool crashes = run->outcome == OUTCOME_CRASH, is_direct = !cause->stray.frame_count,
         crashes_there = crashes && run->crash.frame_count && crash->frame_count &&
                         run->crash.frames[0] == crash->frames[0];
    /* A run that waits for ever after it has come past the fault has still come past it. */
    bool is_past = arrival->hits_since_repair && arrival->hits >= cause->arrivals && is_direct;
    if (bounded_cuts() > cuts && !is_past)
        *ret = REPAIR_CUT;
    else if (crashes_there ? !results[0].repairs : !arrival->hits_since_repair)
        *ret = REPAIR_AVOIDED;
    else if (crashes_there)
        *ret = arrival->hits > cause->arrivals && is_direct ? REPAIR_MOVED : REPAIR_FAILED;
    else if (crashes)
        *ret = judge_crash(runner_target(runner)->program, crash, &run->crash, patch);
    else
        *ret = REPAIR_CURED;
    return NULL;
}

struct error *repair_try(struct runner *runner, const bytes_t *input, const struct crash *crash,
                         const struct cause *cause, const struct patch *patch,
                         enum repair_result *ret, const struct run **ran)
{
    const struct run *run;
    TRY(run_once(runner, input, crash, cause, patch, ret, &run));
    /* A patch knows one number that is too large, and the run may have smaller ones that are too.
     */
    struct patch tighter = *patch;
    tighter.low = patch->value + 1;
    if (patch->action == PATCH_SET && patch->high == INT64_MAX && patch->value < patch->low - 1 &&
        (*ret == REPAIR_MOVED || *ret == REPAIR_AVOIDED) && run->outcome == OUTCOME_CRASH) {
        enum repair_result second;
        TRY(run_once(runner, input, crash, cause, &tighter, &second, &run));
        *ret = second == REPAIR_CURED ? second : *ret;
    }
    if (ran)
        *ran = run;
    return NULL;
}
