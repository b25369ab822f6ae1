/* A hang's stack already names its loop. Whether that is slow or stuck shows in two runs that are
 * stopped at different times: does any test that has always gone one way come nearer to turning? */
#include "base/hash.h"
#include "run/judge.h"
#include "violation/limits.h"

enum { MOST_BLOCKS = 1 << 22 };

/* A site, when a run was stopped. */
struct reading {
    uint32_t count;
    uint64_t gap; /* between the two sides of a branch's last test; 0 if it is not known */
};

typedef VEC(struct reading) readings_t;

uint64_t loop_identity(const struct crash *crash, struct program *program, enum flaw flaw)
{
    const struct source_frame *frame =
        crash->frame_count ? program_own_frame(program, crash->frames[0]) : NULL;
    return !frame ? 0 : hash_number(source_line_key(frame, frame->id), flaw);
}

static uint64_t gap_of(const struct history *history, value_id test)
{
    const struct value *a = value_at(history, value_at(history, test)->a),
                       *b = value_at(history, value_at(history, test)->b);
    if (!test || !(a->flags & HAS_BITS) || (value_at(history, test)->b && !(b->flags & HAS_BITS)))
        return 0;
    return a->bits > b->bits ? a->bits - b->bits : b->bits - a->bits;
}

static void take_readings(const struct history *history, readings_t *ret)
{
    ret->count = 0;
    vec_each (site, &history->sites)
        vec_push(ret, {site->count, gap_of(history, site->last_test)});
}

static struct reading reading_of(const struct history *history, const readings_t *readings,
                                 const struct site *site)
{
    size_t number = site - history->sites.items;
    return number < readings->count ? readings->items[number] : (struct reading){0};
}

/* Whether the value is moved on, round after round. */
static bool is_counter(const struct history *history, value_id id)
{
    AUTO_VEC trail_t trail = {0};
    trail_follow(history_whole(history), id, TRAIL_NUMBER, &trail);
    vec_each (each, &trail) {
        const struct value *value = value_at(history, *each);
        if (value->kind == VALUE_COMPUTED)
            return false;
        if (value->flags & IS_REPEATED && trail_amount(history_whole(history), *each))
            return true;
    }
    return false;
}

/* A library may do the counting, as for ftell() or clock(). */
static bool is_position(const struct history *history, value_id id)
{
    AUTO_VEC trail_t trail = {0};
    trail_follow(history_whole(history), id, TRAIL_NUMBER, &trail);
    return trail_find(history_whole(history), &trail, KIND(LIBRARY));
}

/* Lists the branches that ran between the two stops, and had one way that did not. */
static void list_exits(const struct history *history, const readings_t *before, sizes_t *ret)
{
    AUTO(map_free) struct map ran = {0};
    vec_each (site, &history->sites)
        if (site->count > reading_of(history, before, site).count)
            map_add(&ran, site->place);
    vec_each (site, &history->sites) {
        const struct instruction *at = site->step.instruction;
        if (site->last_test && !(site->flags & IS_CHECK) && map_find(&ran, site->place) &&
            !(map_find(&ran, site->step.module->tag | at->target) &&
              map_find(&ran, site->place + at->length)))
            vec_push(ret, site - history->sites.items);
    }
}

/* How many more times the test would run, at its pace so far. */
static uint64_t count_rounds_left(const struct history *history, const readings_t *before,
                                  const struct site *site)
{
    const struct value *test = value_at(history, site->last_test);
    struct reading then = reading_of(history, before, site);
    uint64_t gap = gap_of(history, site->last_test);
    bool counts = is_counter(history, test->a) || is_counter(history, test->b);
    if (!gap || !then.gap)
        return counts ? 0 : ROUNDS_ENDLESS;
    if (gap >= then.gap ||
        !(counts || is_position(history, test->a) || is_position(history, test->b)))
        return ROUNDS_ENDLESS;
    double rounds = (double)gap / (double)(then.gap - gap) * (site->count - then.count);
    return (uint64_t)MIN(rounds + 1, (double)INT64_MAX);
}

static bool is_on_line(struct program *program, const struct site *site, place_t place)
{
    const struct source_frame *a = program_own_frame(program, site->place),
                              *b = program_own_frame(program, place);
    return a && b && a->line == b->line && !strcmp(a->function, b->function);
}

static void examine_exits(struct finder *finder, const readings_t *before, place_t head)
{
    const struct history *history = finder->history;
    struct program *program = runner_target(history->runner)->program;
    struct cause *cause = finder->cause;
    AUTO_VEC sizes_t exits = {0};
    list_exits(history, before, &exits);
    const struct site *chosen = NULL;
    cause->rounds_left = ROUNDS_ENDLESS;
    vec_each (number, &exits) {
        const struct site *site = &history->sites.items[*number];
        uint64_t left = count_rounds_left(history, before, site);
        if (left < cause->rounds_left || (!chosen && is_on_line(program, site, head)))
            chosen = site;
        cause->rounds_left = MIN(cause->rounds_left, left);
    }
    if (!chosen)
        return;
    const struct value *test = value_at(history, chosen->last_test);
    bool is_swapped = is_counter(history, test->b) || !value_has(history, test->a, IS_VARIABLE);
    cause->arrival = chosen->place;
    cause->arrivals = chosen->count - reading_of(history, before, chosen).count;
    finder->slice = history_whole(history);
    chain_add(finder, is_swapped ? test->b : test->a, SIDE_NUMBER, NO_LINK);
    chain_add(finder, is_swapped ? test->a : test->b, SIDE_LIMIT, NO_LINK);
}

/* The run stands in one call. A routine that only makes that call waits for its caller. */
static void examine_wait(struct finder *finder)
{
    static const char *const untimed[] = {"pause",    "sigsuspend", "mutex_lock", "cond_wait",
                                          "sem_wait", "_join",      "rwlock_wr",  "rwlock_rd"};
    const struct history *history = finder->history;
    const struct site *site = &history->sites.items[history->thread->last_site];
    const char *callee = site->is_library_call
                             ? code_callee_name(site->step.module->code, site->step.instruction)
                             : NULL;
    for (size_t i = 0; callee && i < COUNT_OF(untimed); i++)
        if (strstr(callee, untimed[i]))
            finder->cause->rounds_left = ROUNDS_ENDLESS;
    finder->cause->depth = MIN(blame_skip_helpers(history_whole(history), 1), 2);
}

/* Traced runs are far quicker than stepped ones, so they find out how far to go. `ret` has
 * seconds in place of blocks if the run mostly waits, and neither if it does not come to the loop
 * soon. */
static struct error *find_stop(struct runner *runner, const bytes_t *input, uint64_t identity,
                               struct stop *ret)
{
    const struct target *target = runner_target(runner);
    struct run_request request = {input, RUN_TRACED, judge_hasty_timeout(target),
                                  AGENT_LANE_BLOCKS / 2};
    *ret = (struct stop){0};
    for (const struct run *run; request.block_limit <= MOST_BLOCKS && !ret->seconds && !ret->blocks;
         request.block_limit = MAX(run->length * 5 / 4, request.block_limit)) {
        TRY(runner_run(runner, &request, &run));
        bool is_timed = run->length <= request.block_limit;
        if (run->outcome != OUTCOME_TIMEOUT)
            break;
        if (loop_identity(&run->crash, target->program, FLAW_LOOP) == identity)
            *ret =
                is_timed ? (struct stop){0, request.timeout} : (struct stop){request.block_limit};
        else if (is_timed && (request.timeout *= 2) > target->options.timeout)
            break;
    }
    return NULL;
}

/* Tells whether the run was stopped in the loop. */
static struct error *stop_in_loop(struct runner *runner, const bytes_t *input, struct stop stop,
                                  uint64_t identity, struct finder *finder, bool *ret)
{
    TRY(history_record_part(runner, input, stop, &finder->run, &finder->history));
    *ret =
        finder->history && finder->run->outcome == OUTCOME_TIMEOUT &&
        loop_identity(&finder->run->crash, runner_target(runner)->program, FLAW_LOOP) == identity;
    return NULL;
}

bool cause_name_loop(const struct crash *crash, struct program *program, struct cause *ret)
{
    uint64_t identity = loop_identity(crash, program, FLAW_LOOP);
    if (crash_outcome(crash) != OUTCOME_TIMEOUT || !crash->is_in_loop || !identity)
        return false;
    *ret = (struct cause){.flaw = FLAW_LOOP, .depth = 1, .violation.key = identity};
    return true;
}

struct error *loop_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                        struct cause *cause)
{
    uint64_t identity = loop_identity(crash, runner_target(runner)->program, FLAW_LOOP);
    if (!identity)
        return NULL;
    cause->flaw = FLAW_LOOP;
    cause_name_loop(crash, runner_target(runner)->program, cause);
    struct finder finder = {.cause = cause};
    struct stop stop;
    bool is_there = false;
    TRY(find_stop(runner, input, identity, &stop));
    if (stop.seconds || stop.blocks)
        TRY(stop_in_loop(runner, input, stop, identity, &finder, &is_there));
    if (is_there && !crash->is_in_loop)
        examine_wait(&finder);
    if (!is_there || !crash->is_in_loop)
        return NULL;
    AUTO_VEC readings_t before = {0};
    take_readings(finder.history, &before);
    uint64_t steps = finder.history->steps;
    stop = (struct stop){finder.run->length + AGENT_LANE_BLOCKS / 2, stop.seconds * 2};
    TRY(stop_in_loop(runner, input, stop, identity, &finder, &is_there));
    if (is_there && finder.history->steps > steps)
        examine_exits(&finder, &before, crash->frames[0]);
    return NULL;
}
