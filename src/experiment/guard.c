#include "experiment/guard.h"

#include "arch/x86_64/effect.h"
#include "base/hash.h"
#include "run/bounded.h"

enum { GUARD_PATCHES = 6, FEW_RUNS = 8, MISSES_ALLOWED = 20 /* one in so many */ };

struct batch {
    VEC(struct patch) patches;
    struct map numbers; /* a hash of a patch to its number from 1 */
    u32s_t verdicts;    /* for each guard, the number of the patch that tests it */
};

static void batch_free(struct batch *batch)
{
    vec_free(&batch->patches);
    map_free(&batch->numbers);
    vec_free(&batch->verdicts);
}

void guard_set_code(struct guard *guard, const char *code)
{
    size_t length = strlen(code) < GUARD_CODE_SIZE ? strlen(code) : 0;
    memcpy(guard->code, code, length);
    guard->code[length] = '\0';
}

void guards_add(guards_t *guards, struct guard guard)
{
    guard.passing_most = INT64_MIN;
    guard.crashing_least = INT64_MAX;
    vec_append(guards, &guard, 1);
}

struct patch quantity_probe(const struct quantity *quantity)
{
    struct patch patch = {quantity->point, .route = &quantity->expression.route};
    patch.point.reg = patch.route->reg;
    patch.point.size = patch.route->size;
    return patch;
}

/* As links have them, bytes and shorts are without a sign. */
static struct patch point_probe(struct point point)
{
    static const struct route without_sign = {0};
    return (struct patch){point, .route = point.size < 4 ? &without_sign : NULL};
}

/* Many guards watch the same thing, and differ only in their test. */
static uint16_t add_patch(struct batch *batch, struct patch patch)
{
    const struct point *point = &patch.point;
    const uint64_t fields[] = {point->place,
                               point->caller,
                               point->reg,
                               point->size,
                               point->is_after,
                               patch.action,
                               patch.value,
                               patch.plus,
                               patch.against,
                               patch.minus,
                               patch.times,
                               patch.factor,
                               patch.route
                                   ? hash_bytes(patch.route->loads * 2 + patch.route->is_signed,
                                                patch.route->offsets, sizeof patch.route->offsets)
                                   : 0};
    size_t index = map_number(&batch->numbers, hash_bytes(0, fields, sizeof fields));
    if (index == batch->patches.count)
        vec_append(&batch->patches, &patch, 1);
    return index + 1;
}

static uint16_t add_operand(struct batch *batch, const struct link *link)
{
    return link->size ? add_patch(batch, point_probe(link->point)) : 0;
}

static uint16_t add_quantity(struct batch *batch, const struct quantity *quantity)
{
    return *quantity->expression.text ? add_patch(batch, quantity_probe(quantity)) : 0;
}

static void add_guard(struct batch *batch, const struct guard *guard)
{
    struct patch patch = point_probe(guard->later.place ? guard->later : guard->subject.point);
    patch.point.reg = guard->later.place ? NO_REGISTER : patch.point.reg;
    patch.plus = add_operand(batch, guard->later.place ? &guard->subject : &guard->length);
    patch.action = guard->form == GUARD_STALE ? PATCH_FREED : PATCH_PROBE;
    patch.against = add_operand(batch, &guard->other);
    if (guard->form == GUARD_BOUND) {
        struct patch size = quantity_probe(&guard->bound.factors[0]);
        size.times = add_quantity(batch, &guard->bound.factors[1]);
        size.factor = guard->bound.scale;
        patch.against = add_patch(batch, size);
        patch.minus = add_quantity(batch, &guard->bound.start);
        patch.value = MAX(guard->width, 1) - 1;
    }
    vec_push(&batch->verdicts, add_patch(batch, patch));
}

struct error *guards_watch(struct runner *runner, const guard_list_t *guards,
                           const struct run_request *request, probe_results_t *seen,
                           const struct run **ret)
{
    enum outcome first = OUTCOME_COUNT;
    seen->count = 0;
    do {
        AUTO(batch_free) struct batch batch = {0};
        struct patch_result results[RUN_MAX_PATCHES];
        for (size_t i = seen->count;
             i < guards->count && batch.patches.count + GUARD_PATCHES <= RUN_MAX_PATCHES; i++)
            add_guard(&batch, guards->items[i]);
        TRY(bounded_run(runner,
                        &(struct run_request){request->input, RUN_PATCHED, request->timeout,
                                              request->block_limit ?: 2UL * BOUNDED_LONG_RUN,
                                              .patches = batch.patches.items, .results = results,
                                              .patch_count = batch.patches.count},
                        ret));
        first = first == OUTCOME_COUNT ? (*ret)->outcome : first;
        if ((*ret)->outcome != first || (first != OUTCOME_CRASH && first != OUTCOME_PASSED)) {
            seen->count = 0;
            return NULL;
        }
        vec_each (number, &batch.verdicts)
            vec_append(seen, &results[*number - 1], 1);
    } while (seen->count < guards->count);
    return NULL;
}

/* For a learnt limit: the run is stopped if this exceeds it. */
static int64_t extreme(const struct guard *guard, const struct patch_result *seen)
{
    if (guard->test == GUARD_BELOW)
        return seen->low == INT64_MIN ? INT64_MAX : -seen->low;
    return guard->test == GUARD_OUTSIDE && seen->low < 0 ? INT64_MAX : seen->high;
}

static bool stops(const struct guard *guard, const struct patch_result *seen)
{
    uint64_t below = seen->hits - seen->zeros - seen->above;
    switch (guard->test) {
    case GUARD_EQUAL:
        return seen->zeros;
    case GUARD_ABOVE:
        return seen->above;
    case GUARD_AT_LEAST:
        return seen->above || seen->zeros;
    case GUARD_BELOW:
        return guard->form == GUARD_VALUE ? seen->hits && seen->low < guard->limit : below;
    default:
        return below || seen->zeros;
    }
}

bool guard_holds(const struct guard *guard, const struct patch_result *seen)
{
    if (!guard->is_learnt)
        return stops(guard, seen);
    return seen->hits &&
           extreme(guard, seen) > (guard->test == GUARD_BELOW ? -guard->limit : guard->limit);
}

void guard_count_input(struct guard *guard, const struct patch_result *seen)
{
    bool is_stopped = guard->is_learnt ? seen->hits : stops(guard, seen);
    if (is_stopped && guard->is_learnt)
        guard->crashing_least = MIN(guard->crashing_least, extreme(guard, seen));
    guard->is_unsigned |= guard->form != GUARD_VALUE && seen->above && seen->high < 0;
    guard->stopped += is_stopped;
    guard->inputs++;
}

void guard_count_variant(struct guard *guard, const struct patch_result *seen)
{
    bool is_stopped = guard->is_learnt ? seen->hits && extreme(guard, seen) > guard->passing_most
                                       : stops(guard, seen);
    if (is_stopped && guard->is_learnt)
        guard->crashing_least = MIN(guard->crashing_least, extreme(guard, seen));
    guard->variants_missed += !is_stopped;
}

void guard_count_passing(struct guard *guard, const struct patch_result *seen)
{
    guard->passing++;
    guard->reached += seen->hits > 0;
    if (seen->hits && guard->is_learnt)
        guard->passing_most = MAX(guard->passing_most, extreme(guard, seen));
    guard->stops_passing |=
        guard->is_learnt ? guard->passing_most >= guard->crashing_least : stops(guard, seen);
}

bool guard_is_viable(const struct guard *guard, size_t inputs)
{
    return !guard->stops_passing && guard->inputs - guard->stopped <= inputs / MISSES_ALLOWED;
}

/* A limit that no passing run came near says nothing, unless it is the object's own. */
static bool has_passed(const struct guard *guard)
{
    return guard->stopped && guard->passing && guard_is_viable(guard, guard->inputs) &&
           (guard->reached || guard->is_late || (guard->form == GUARD_VALUE && !guard->is_learnt));
}

/* A limit that was learnt from a few runs is likely to be chance. */
static bool is_founded(const struct guard *guard)
{
    return !guard->is_learnt || guard->reached >= FEW_RUNS;
}

/* Positive if `a` is the better. */
static int compare_guards(const struct guard *a, const struct guard *b)
{
    const int64_t merits[][2] = {
        {a->stopped == a->inputs, b->stopped == b->inputs},
        {!a->variants_missed, !b->variants_missed},
        {is_founded(a), is_founded(b)},
        {a->reached > 0, b->reached > 0},
        {!a->is_learnt, !b->is_learnt},
        {a->form != GUARD_VALUE, b->form != GUARD_VALUE},
        {!*a->bound.factors[1].expression.text, !*b->bound.factors[1].expression.text},
        {!a->is_late, !b->is_late},
        {a->subject.is_main, b->subject.is_main},
        {b->subject.time, a->subject.time}, /* the earliest place */
        {a->other.time, b->other.time},
        {a->form == GUARD_BOUND && a->test == GUARD_AT_LEAST,
         b->form == GUARD_BOUND && b->test == GUARD_AT_LEAST},
        {a->form == GUARD_BOUND ? (int64_t)strlen(b->code) : 0,
         b->form == GUARD_BOUND ? (int64_t)strlen(a->code) : 0},
        {a->test == GUARD_ABOVE, b->test == GUARD_ABOVE},
    };
    for (size_t i = 0; i < COUNT_OF(merits); i++)
        if (merits[i][0] != merits[i][1])
            return COMPARE(merits[i][0], merits[i][1]);
    return 0;
}

/* Leaves room on both sides for inputs that were not tried: the first number such as 255 or 4095
 * that is well past the passing runs, or else halfway. */
static int64_t settle_limit(const struct guard *guard)
{
    int64_t most = MAX(guard->passing_most, guard->crashing_least > 0 ? 0 : INT64_MIN),
            least = guard->crashing_least;
    most = MIN(most, least - 1);
    for (int64_t round = 1; most >= 0 && round < MIN(least, INT32_MAX); round = 2 * round + 1)
        if (round / 2 >= most)
            return round;
    return most + (int64_t)(((uint64_t)least - most - 1) / 2);
}

struct guard guards_choose(const guards_t *guards)
{
    const struct guard *best = NULL;
    vec_each (guard, guards)
        if (has_passed(guard) && (!best || compare_guards(guard, best) > 0))
            best = guard;
    struct guard chosen = best ? *best : (struct guard){GUARD_NONE};
    if (chosen.is_learnt)
        chosen.limit = chosen.test == GUARD_BELOW ? -settle_limit(best) : settle_limit(best);
    return chosen;
}
