#include "reduce/crop.h"

#include "reduce/same_crash.h"
#include "run/bounded.h"
#include "run/judge.h"

enum { LEAST_PART = 1 << 12, MOST_PART = 1 << 23, PART_GROWTH = 1 << 11 };

static struct error *try_parts(struct runner *runner, struct run_request request,
                               struct same_crash *same, bytes_t *ret)
{
    const bytes_t *input = request.input;
    request.input = ret;
    for (size_t part = LEAST_PART; part <= MOST_PART; part *= PART_GROWTH) {
        const struct {
            size_t start, end;
        } kept[] = {{part, 0}, {part, part}, {0, part}};
        for (size_t i = 0; i < COUNT_OF(kept); i++) {
            vec_assign(ret, input->items, kept[i].start);
            vec_append(ret, input->items + input->count - kept[i].end, kept[i].end);
            const struct run *run;
            TRY(bounded_run(runner, &request, &run));
            bool is_same = same_crash_site(same, runner_target(runner)->program, run);
            if (is_same)
                TRY(same_crash_check_cause(same, runner, ret, run, &is_same));
            if (is_same)
                return NULL;
        }
    }
    ret->count = 0;
    return NULL;
}

struct error *crop_input(struct runner *runner, const bytes_t *input,
                         const struct reduce_options *options, bytes_t *ret)
{
    const struct target *target = runner_target(runner);
    struct run_request request = {input, options->mode,
                                  options->hang ? judge_hasty_timeout(target) : 0};
    const struct run *run;
    ret->count = 0;
    TRY(bounded_run(runner, &request, &run));
    if (!outcome_is_finding(run->outcome))
        return NULL;
    AUTO(same_crash_deinit) struct same_crash same = {0};
    TRY(same_crash_init(&same, runner, &request, run, options->cause));
    request.timeout = request.timeout ?: judge_plain_timeout(target);
    return try_parts(runner, request, &same, ret);
}
