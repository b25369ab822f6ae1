#include "run/bounded.h"

#include "run/judge.h"

static _Thread_local size_t cuts;

/* Time to wait for as long as any run that is no hang, and to do all of its blocks slowly. */
static double backstop(const struct target *target, const struct run_request *request)
{
    static const double SECONDS_PER_BLOCK = 3e-8, SECONDS_PER_STEPPED_BLOCK = 1.5e-6;
    return judge_plain_timeout(target) +
           (double)request->block_limit *
               (request->mode == RUN_STEPPED ? SECONDS_PER_STEPPED_BLOCK : SECONDS_PER_BLOCK);
}

struct error *bounded_until_bug(struct runner *runner, const struct run_request *request,
                                unsigned tries, const struct run **ret)
{
    struct run_request complete = *request;
    complete.timeout = request->timeout ?: backstop(runner_target(runner), request);
    TRY(judge_until_bug(runner, &complete, tries, ret));
    bool has_had_blocks = request->block_limit && (*ret)->length > request->block_limit;
    cuts += !request->timeout && (*ret)->outcome == OUTCOME_TIMEOUT && !has_had_blocks;
    return NULL;
}

struct error *bounded_run(struct runner *runner, const struct run_request *request,
                          const struct run **ret)
{
    return bounded_until_bug(runner, request, 1, ret);
}

size_t bounded_cuts(void)
{
    return cuts;
}
