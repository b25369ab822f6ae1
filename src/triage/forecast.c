/* The stages after the replay are first priced by their runs. As they go by, their pace counts for
 * more and more. */
#include "triage/forecast.h"

#include "base/clock.h"

/* The share of the later work that is usually done by the end of each stage. */
static const struct {
    const char *stage;
    double share;
} MILESTONES[] = {{"causes", 0.55},  {"probe", 0.57}, {"repair", 0.62},     {"reduce", 0.84},
                  {"explain", 0.93}, {"guard", 0.96}, {"test guards", 0.98}};

/* The later stages work on a site's quickest inputs. Gives each site that input's address. */
static void find_quickest(const inputs_t *inputs, struct map *ret)
{
    vec_each (input, inputs) {
        const struct input *best = input->known ? (void *)map_get(ret, input->known->site) : NULL;
        if (input->known && (!best || input->replay.seconds < best->replay.seconds))
            *map_at(ret, input->known->site) = (uintptr_t)input;
    }
}

static double price_build(const struct build *build)
{
    enum { STEPPED_RUN_COST = 16 };
    static const double HANG_SHARE = 0.6; /* of the timeout, for each loop */
    const struct engine *engine = &build->engine;
    AUTO_VEC input_list_t crashing = {0};
    AUTO(map_free) struct map stacks = {0};
    AUTO(map_free) struct map sites = {0};
    find_quickest(&build->inputs, &sites);
    vec_each (input, &build->inputs)
        if (input->known)
            vec_push(&crashing, input);
    struct plan plan = plan_make(engine->effort, &crashing, false);
    double seconds = 0, mutants = (double)plan_share(&plan, sites.count);
    vec_each (input, &crashing) {
        const struct input *quickest = (void *)map_get(&sites, (*input)->known->site);
        bool is_sample = ++*map_at(&stacks, (*input)->known->stack) <= plan.samples;
        double runs =
            (is_sample ? STEPPED_RUN_COST : plan.tries_all) + (*input == quickest) * mutants;
        if (!outcome_is_limit(quickest->replay.outcome))
            seconds += runs * quickest->replay.seconds;
        else if (*input == quickest)
            seconds += engine->workers.options.timeout * HANG_SHARE;
    }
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
