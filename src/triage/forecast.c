/* The stages after the replay are first priced by their runs. As they go by, their pace counts for
 * more and more. */
#include "triage/forecast.h"

#include "base/clock.h"

/* The share of the later work that is usually done by the end of each stage. */
static const struct {
    const char *stage;
    double share;
} MILESTONES[] = {{"causes", 0.3},   {"probe", 0.35}, {"repair", 0.45},     {"reduce", 0.7},
                  {"explain", 0.85}, {"guard", 0.9},  {"test guards", 0.95}};

static double price_build(const struct build *build)
{
    enum { STEPPED_RUN_COST = 12, MUTANTS_PER_EFFORT = 2 };
    static const double HANG_SHARE = 0.6; /* of the timeout, for each loop */
    const struct engine *engine = &build->engine;
    AUTO_VEC input_list_t inputs = {0};
    AUTO(map_free) struct map stacks = {0};
    AUTO(map_free) struct map sites = {0};
    vec_each (input, &build->inputs)
        vec_push(&inputs, input);
    struct plan plan = plan_make(engine->effort, &inputs, false);
    double seconds = 0, site_seconds = 0;
    vec_each (input, &build->inputs) {
        if (!input->known)
            continue;
        bool is_first = map_add(&sites, input->known->site);
        if (outcome_is_limit(input->replay.outcome)) {
            seconds += is_first ? engine->workers.options.timeout * HANG_SHARE : 0;
            continue;
        }
        bool is_sample = ++*map_at(&stacks, input->known->stack) <= plan.samples;
        seconds += input->replay.seconds * (is_sample ? STEPPED_RUN_COST : plan.tries_all);
        site_seconds += is_first ? input->replay.seconds : 0;
    }
    seconds += site_seconds * MUTANTS_PER_EFFORT * (double)plan_share(&plan, sites.count);
    return seconds / engine->workers.count;
}

void forecast_update(struct forecast *forecast, const struct builds *builds)
{
    double expected = 0;
    vec_each (build, &builds->all)
        expected += price_build(*build);
    forecast->expected = expected;
}

double forecast_time_left(void *context, const char *stage, double stage_left)
{
    struct forecast *forecast = context;
    if (!forecast->expected)
        return 0;
    for (size_t i = 0; i < COUNT_OF(MILESTONES); i++)
        if (!strcmp(stage, MILESTONES[i].stage) && MILESTONES[i].share > forecast->share)
            forecast->share = MILESTONES[i].share;
    double now = clock_now(), rest = 1 - forecast->share,
           spent = forecast->replayed ? now - forecast->replayed + stage_left : 0,
           left = stage_left + (spent + forecast->expected * rest) * rest;
    return forecast->end ? MIN(left, forecast->end - now) : left;
}
