/* No step weighs or counts inputs, so a bug with one input fares as well as one with a thousand. */
#include "group/root_cause.h"

#include "base/hash.h"
#include "binary/effect.h"
#include "group/cycles.h"
#include "group/sets.h"

#define SEVERAL UINT64_MAX

enum { ENOUGH_RUNS = 3 }; /* that reach a point, for its norm to count */

/* Garbage is NULL as often as not. */
static uint64_t flaw_class(const struct sample *sample)
{
    enum flaw flaw = sample->cause->flaw;
    return flaw == FLAW_WILD ? FLAW_NULL : flaw ?: hash_text(0, sample->crash->kind);
}

static uint64_t line_of(const struct source_frame *frame)
{
    return frame->line ? hash_text(frame->line, frame->function) : frame->id;
}

uint64_t root_cause_guess(const struct crash *crash, const struct cause *cause,
                          struct program *program)
{
    uint64_t identity = cause->violation.key ?: cause_reported_identity(crash, program);
    if (identity)
        return identity;
    AUTO_VEC own_frames_t frames =
        crash_own_frames(cause_fault(cause, crash), program, cause->depth);
    const struct source_frame *test = cause->test ? program_own_frame(program, cause->test) : NULL;
    uint64_t guess = test ? line_of(test) : frames.count ? 0 : crash_hash(crash);
    /* Two tests on one line are told apart by the functions that they give up in. */
    if (test && frames.count && frames.items[0]->line &&
        strcmp(frames.items[0]->function, test->function) != 0)
        guess = hash_text(guess, frames.items[0]->function);
    /* A helper's lines are all one to its caller. */
    for (size_t i = test ? 1 : 0; i < frames.count; i++)
        guess = hash_number(guess, i < cause->helpers ? hash_text(0, frames.items[i]->function)
                                                      : line_of(frames.items[i]));
    return guess;
}

static bool is_number(const struct link *link)
{
    return link->side >= SIDE_NUMBER && link->side <= SIDE_SIZE && link->kind != LINK_SET;
}

void root_cause_list_points(const samples_t *samples, struct norms *ret)
{
    vec_each (sample, samples)
        for (size_t i = 0; i < sample->cause->link_count; i++)
            if (is_number(&sample->cause->links[i]))
                norms_add_point(ret, &sample->cause->links[i].point);
}

static int64_t probed_value(const struct link *link)
{
    unsigned unused = 64 - 8 * link->point.size;
    return (int64_t)((uint64_t)link->value << unused) >> unused;
}

static bool is_abnormal(const struct link *link, const struct norm *norm)
{
    int64_t value = probed_value(link);
    if (norm->runs < ENOUGH_RUNS)
        return false;
    /* A few runs do not show the whole range, so a value must lie well outside theirs. */
    if (value > norm->high)
        return value - MAX(norm->high, 0) / 2 > norm->high;
    return value ? value < (norm->low > 0 ? norm->low / 2 : norm->low) : !norm->has_zero;
}

/* A fix for each link whose value is abnormal. The size of the input file is none: it is the
 * same for all of the bugs that read past its end. */
static void add_abnormal_values(const samples_t *samples, size_t index, uint64_t producer,
                                const struct norms *norms, attempts_t *ret)
{
    const struct cause *cause = samples->items[index].cause;
    bool is_size_a_field = false;
    for (size_t i = 0; i < cause->link_count; i++)
        is_size_a_field |= cause->links[i].side == SIDE_SIZE && cause->links[i].kind == LINK_READ;
    for (size_t i = 0; i < cause->link_count; i++) {
        const struct link *link = &cause->links[i];
        producer = link->kind == LINK_STORED || link->is_nested ? 0 : producer;
        const struct norm *norm = is_number(link) ? norms_find(norms, &link->point) : NULL;
        if (link->point.reg == NO_REGISTER || !norm || !is_abnormal(link, norm) ||
            (link->side == SIDE_SIZE && !is_size_a_field))
            continue;
        int64_t value = probed_value(link);
        struct attempt attempt;
        memset(&attempt, 0, sizeof attempt);
        attempt.sample = index;
        attempt.fix.key = hash_number(hash_number(link->point.place, link->point.caller), producer);
        attempt.fix.place = link->point.caller ?: link->point.place;
        attempt.needs_cure = true;
        struct patch *repair = &attempt.fix.patch;
        memcpy(&repair->point, &link->point, sizeof link->point);
        repair->action = PATCH_SET;
        repair->low = value > norm->high ? norm->high + 1 : value ? INT64_MIN : 0;
        repair->high = value > norm->high ? INT64_MAX : value ? norm->low - 1 : 0;
        repair->value = link->side == SIDE_SIZE ? norm->high : norm->usual;
        vec_push(ret, attempt);
    }
}

/* Samples start out in one cell only if they agree in all that could tell two bugs apart. */
static void find_cells(const samples_t *samples, size_t *ret, uint64_t *producers)
{
    AUTO(map_free) struct map in_bulk = {0};
    AUTO(map_free) struct map first_producers = {0};
    AUTO(map_free) struct map firsts = {0};
    for (int pass = 0; pass < 2; pass++)
        vec_each (sample, samples) {
            const struct cause *cause = sample->cause;
            uint64_t guess =
                         hash_number(sample->guess, cause->violation.kind ? 0 : flaw_class(sample)),
                     *first = map_at(&first_producers, guess);
            if (cause->producer)
                *first = !*first || *first == cause->producer ? cause->producer : SEVERAL;
            if (cause->is_produced_in_bulk)
                map_add(&in_bulk, guess);
            if (!pass)
                continue;
            /* A producer that is not known is no evidence of another bug. */
            uint64_t producer = cause->violation.kind || map_find(&in_bulk, guess) ? 0 : cause->producer ?: *first;
            uint64_t *cell = map_at(&firsts, hash_number(guess, producer));
            *cell = *cell ?: 1 + (size_t)(sample - samples->items);
            ret[sample - samples->items] = *cell - 1;
            if (producers)
                producers[sample - samples->items] = producer;
        }
}

void root_cause_plan(const samples_t *samples, const struct norms *norms, size_t tries,
                     attempts_t *ret)
{
    AUTO_FREE size_t *cells = xcalloc(samples->count, sizeof *cells);
    AUTO(map_free) struct map pairs = {0};
    AUTO(map_free) struct map cell_counts = {0};
    AUTO_FREE uint64_t *producers = xcalloc(samples->count, sizeof *producers);
    find_cells(samples, cells, producers);
    for (size_t i = 0; i < samples->count; i++) {
        const struct cause *cause = samples->items[i].cause;
        for (size_t j = 0; j < cause->candidate_count; j++) {
            vec_push(ret, {i});
            memcpy(&vec_last(ret)->fix, &cause->candidates[j], sizeof(struct candidate));
            /* A check where the value is taken in would hide that two places produce it. */
            uint64_t source = cause->flaw == FLAW_ERROR_CODE ? 1
                              : cause->flaw == FLAW_FREED ||
                                      (cause->link_count && cause->links[0].kind == LINK_RETURNED &&
                                       cause->flaw == FLAW_NULL)
                                  ? 0
                                  : producers[i];
            if (cause->candidates[j].action == ACTION_CONSTRAIN && !cause->violation.kind && source)
                vec_last(ret)->fix.key = hash_number(cause->candidates[j].key, source);
        }
        /* A repair that silences an oracle would do so for any bug, and one in a shared routine for
         * any field that UBSan finds there. */
        if (!cause->writer && cause->flaw != FLAW_UNDEFINED &&
            cause->violation.kind != VIOLATION_WRAP)
            add_abnormal_values(samples, i, producers[i], norms, ret);
    }
    vec_each (attempt, ret)
        *map_at(&cell_counts, attempt->fix.key) +=
            map_add(&pairs, hash_number(attempt->fix.key, cells[attempt->sample]));
    vec_each (attempt, ret) {
        bool is_first = attempt == ret->items || attempt[-1].sample != attempt->sample;
        uint64_t *tried = map_at(&pairs, hash_number(attempt->fix.key, cells[attempt->sample]));
        attempt->is_wanted = attempt->fix.patch.point.place && *tried < tries &&
                             (is_first || map_get(&cell_counts, attempt->fix.key) > 1);
        *tried += attempt->is_wanted;
    }
}

/* What is known of one fix in one cell. */
struct support {
    size_t cell, samples, last_sample, cured, failed, avoided, cut;
    const struct candidate *fix;
    bool needs_cure;
};

typedef VEC(struct support) supports_t;

static void gather_support(const attempts_t *attempts, const size_t *cells, supports_t *ret)
{
    vec_reserve(ret, 1);
    AUTO(map_free) struct map numbers = {0};
    vec_each (attempt, attempts) {
        size_t cell = cells[attempt->sample],
               number = map_number(&numbers, hash_number(attempt->fix.key, cell));
        if (number == ret->count)
            vec_push(ret, {cell, .last_sample = SIZE_MAX, .fix = &attempt->fix,
                           .needs_cure = attempt->needs_cure});
        struct support *support = &ret->items[number];
        support->samples += support->last_sample != attempt->sample;
        support->last_sample = attempt->sample;
        support->cured += attempt->result == REPAIR_CURED;
        support->failed += attempt->result == REPAIR_FAILED;
        support->avoided += attempt->result == REPAIR_AVOIDED;
        support->cut += attempt->result == REPAIR_CUT;
    }
}

/* A fix speaks for a cell if it serves most of it, and no attempt spoke against it. One that only a
 * probe suggested, or whose test was cut short, must also have cured. */
static bool holds(const struct support *support, size_t cell_size)
{
    return 2 * support->samples > cell_size && support->failed <= support->cured / 2 &&
           (support->cured || (!support->needs_cure && !support->cut));
}

static void join_cured(const samples_t *samples, const attempts_t *attempts, const size_t *cells,
                       size_t *sets)
{
    AUTO_VEC supports_t supports = {0};
    AUTO(map_free) struct map firsts = {0};
    AUTO_FREE size_t *sizes = xcalloc(samples->count, sizeof *sizes);
    gather_support(attempts, cells, &supports);
    for (size_t i = 0; i < samples->count; i++)
        sizes[cells[i]]++;
    /* An object is taken to be bad only if it is some crash's bad value itself. */
    for (int takes_objects = 0; takes_objects < 2; takes_objects++)
        vec_each (support, &supports) {
            if ((support->fix->action == ACTION_CONSTRAIN && !support->fix->patch.point.place) !=
                    takes_objects ||
                !holds(support, sizes[support->cell]))
                continue;
            uint64_t *first = map_at(&firsts, support->fix->key);
            *first = *first ?: takes_objects ? 0 : support->cell + 1;
            if (*first)
                sets_join(sets, support->cell, *first - 1);
        }
}

/* A crash that could not be followed goes with the others on its line, if those are one group. */
static void join_unknowns(const samples_t *samples, size_t *sets)
{
    AUTO(map_free) struct map known = {0};
    vec_each (sample, samples) {
        uint64_t *set = map_at(&known, hash_text(sample->guess, sample->crash->kind)),
                 own = 1 + sets_find(sets, sample - samples->items);
        if (sample->cause->flaw)
            *set = !*set || *set == own ? own : SEVERAL;
    }
    vec_each (sample, samples) {
        uint64_t set = map_get(&known, hash_text(sample->guess, sample->crash->kind));
        if (!sample->cause->flaw && set && set != SEVERAL)
            sets_join(sets, sample - samples->items, set - 1);
    }
}

/* How deep an overrun seems depends on the round of the loop that it happens in. */
static void join_equal_overruns(const samples_t *samples, size_t *sets)
{
    AUTO(map_free) struct map firsts = {0};
    vec_each (sample, samples)
        if (sample->cause->flaw == FLAW_BOUNDS && !sample->cause->producer) {
            uint64_t *first =
                map_at(&firsts, crash_hash(cause_fault(sample->cause, sample->crash)));
            *first = *first ?: 1 + (size_t)(sample - samples->items);
            sets_join(sets, sample - samples->items, *first - 1);
        }
}

void root_cause_group(const samples_t *samples, const attempts_t *attempts, size_t *labels)
{
    AUTO_FREE size_t *cells = xcalloc(samples->count, sizeof *cells),
                     *sets = sets_create(samples->count);
    find_cells(samples, cells, NULL);
    for (size_t i = 0; i < samples->count; i++)
        if (!crash_is(samples->items[i].crash, KIND_STACK_OVERFLOW))
            sets_join(sets, i, cells[i]);
    join_cured(samples, attempts, cells, sets);
    join_equal_overruns(samples, sets);
    join_unknowns(samples, sets);
    cycles_join(samples, sets);
    for (size_t i = 0; i < samples->count; i++)
        labels[i] = sets_find(sets, i);
}
