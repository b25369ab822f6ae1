/* No step weighs a guess by its inputs, so a bug with one fares as well as one with a thousand. */
#include "group/cover.h"

#include "base/hash.h"
#include "group/cycles.h"
#include "group/guess.h"
#include "group/sets.h"

/* What one candidate did in one guess. */
struct support {
    uint64_t key;
    size_t guess; /* its first sample */
    uint64_t flaw;
    place_t cure; /* where its patch acted, if it cured; else 0 */
    size_t samples, last_sample, results[REPAIR_RESULT_COUNT];
    bool is_number, is_refuted;
};

typedef VEC(struct support) supports_t;

struct cover {
    const samples_t *samples;
    const attempts_t *attempts;
    size_t *sets;
    supports_t supports; /* those that hold, by key */
    struct placement *placements;
};

static uint64_t point_in_guess(const struct sample *sample, const struct point *point)
{
    return hash_number(hash_number(point->place, point->caller), sample->guess);
}

static void join_equal(struct cover *cover, struct map *firsts, uint64_t key, size_t sample)
{
    uint64_t *first = map_at(firsts, key);
    *first = *first ?: sample + 1;
    sets_join(cover->sets, sample, *first - 1);
}

/* Joins the sample to the others of its guess that pass a point where a check cured one. */
static bool join_at_cures(struct cover *cover, const struct map *cures, struct map *firsts,
                          size_t index)
{
    const struct sample *sample = &cover->samples->items[index];
    AUTO_VEC u64s_t points = {0};
    each_candidate (candidate, sample->cause) {
        vec_push(&points, point_in_guess(sample, &candidate->patch.point));
        if (map_find(cures, *vec_last(&points)))
            join_equal(cover, firsts, hash_number(candidate->line, sample->guess), index);
    }
    each_link (link, sample->cause)
        vec_push(&points, point_in_guess(sample, &link->point));
    bool has_cure = false;
    vec_each (point, &points)
        if (map_find(cures, *point)) {
            has_cure = true;
            join_equal(cover, firsts, *point, index);
        }
    return has_cure;
}

/* A guess falls apart if its samples need checks at different points. One that has no cure of its
 * own stays with the others, if those are one. */
static void join_guesses(struct cover *cover)
{
    const samples_t *samples = cover->samples;
    AUTO(map_free) struct map cures = {0};
    AUTO(map_free) struct map firsts = {0};
    AUTO(map_free) struct map parts = {0};
    AUTO_FREE bool *has_cure = xcalloc(samples->count, sizeof *has_cure);
    vec_each (attempt, cover->attempts) {
        const struct sample *sample = &samples->items[attempt->sample];
        if (attempt->result == REPAIR_CURED && !attempt->is_number &&
            attempt->candidate.action == ACTION_CONSTRAIN && !sample->identity)
            map_add(&cures, point_in_guess(sample, &attempt->candidate.patch.point));
    }
    for (size_t i = 0; i < samples->count; i++)
        has_cure[i] = join_at_cures(cover, &cures, &firsts, i);
    for (size_t i = 0; i < samples->count; i++)
        if (has_cure[i])
            note_only(&parts, samples->items[i].guess, 1 + sets_find(cover->sets, i));
    for (size_t i = 0; i < samples->count; i++)
        if (!crash_is(samples->items[i].crash, KIND_STACK_OVERFLOW) &&
            (!has_cure[i] || map_get(&parts, samples->items[i].guess) != SEVERAL))
            join_equal(cover, &firsts, samples->items[i].guess, i);
}

bool cover_results_hold(const size_t results[REPAIR_RESULT_COUNT], bool is_number)
{
    return results[REPAIR_FAILED] <= (results[REPAIR_CURED] + results[REPAIR_MOVED]) / 2 &&
           (results[REPAIR_CURED] || (!is_number && !results[REPAIR_CUT]));
}

/* A candidate speaks for a guess if most of its samples propose it, and its results hold. */
static bool holds(const struct support *support, size_t guess_size)
{
    return 2 * support->samples > guess_size && !support->is_refuted &&
           cover_results_hold(support->results, support->is_number);
}

static int compare_supports(const void *a, const void *b)
{
    const struct support *x = a, *y = b;
    return COMPARE(x->key, y->key) ?: COMPARE(x->flaw, y->flaw) ?: COMPARE(x->cure, y->cure);
}

static enum witness_kind witness_of(const struct support *support)
{
    return support->results[REPAIR_CURED] ? WITNESS_CURE : WITNESS_ORIGIN;
}

static void gather_supports(struct cover *cover, unsigned unused)
{
    AUTO_VEC supports_t all = {0};
    AUTO(map_free) struct map numbers = {0};
    AUTO_FREE size_t *sizes = xcalloc(cover->samples->count, sizeof *sizes);
    vec_reserve(&all, 1);
    for (size_t i = 0; i < cover->samples->count; i++)
        sizes[sets_find(cover->sets, i)]++;
    vec_each (attempt, cover->attempts) {
        size_t guess = sets_find(cover->sets, attempt->sample),
               number = map_number(&numbers, hash_number(attempt->candidate.key, guess));
        if (number == all.count)
            vec_push(&all, {attempt->candidate.key, guess, .last_sample = SIZE_MAX});
        struct support *support = &all.items[number];
        support->flaw = MAX(support->flaw, guess_flaw(&cover->samples->items[attempt->sample]));
        support->samples += support->last_sample != attempt->sample;
        support->last_sample = attempt->sample;
        support->results[attempt->result]++;
        if (attempt->result == REPAIR_CURED)
            support->cure = MAX(support->cure, attempt->candidate.patch.point.place);
        support->is_number |= attempt->is_number;
        support->is_refuted |= attempt->is_refuted;
    }
    vec_each (support, &all)
        if (holds(support, sizes[support->guess]) && !(unused & 1U << witness_of(support)))
            vec_append(&cover->supports, support, 1);
    vec_sort(&cover->supports, compare_supports);
}

/* One way to make a group: the supports of one candidate, as seen from one of them. */
struct choice {
    const struct support *lead, *start, *end;
    size_t guesses, cured;
};

/* Faults of two kinds are alike only if one patch cured both. */
static bool takes(const struct cover *cover, const struct choice *choice,
                  const struct support *support)
{
    return !cover->placements[support->guess].witness &&
           (support->flaw == choice->lead->flaw ||
            (support->cure && support->cure == choice->lead->cure));
}

static struct choice weigh(const struct cover *cover, struct choice choice)
{
    for (const struct support *support = choice.start; support < choice.end; support++)
        if (takes(cover, &choice, support)) {
            choice.guesses++;
            choice.cured += witness_of(support) == WITNESS_CURE;
        }
    return choice;
}

/* The choice that takes most of the guesses that are left, and then cured most. */
static struct choice find_best_choice(const struct cover *cover)
{
    struct choice best = {0};
    const struct support *last = cover->supports.items + cover->supports.count;
    for (const struct support *start = cover->supports.items, *end = start; start < last;
         start = end) {
        while (end < last && end->key == start->key)
            end++;
        const struct support *tried = NULL;
        for (const struct support *lead = start; lead < end; lead++) {
            if (tried && !compare_supports(tried, lead))
                continue;
            tried = lead;
            struct choice choice = weigh(cover, (struct choice){lead, start, end});
            if ((COMPARE(choice.guesses, best.guesses) ?: COMPARE(choice.cured, best.cured)) > 0)
                best = choice;
        }
    }
    return best;
}

/* Each guess is taken once, so no group is a chain of joins that have nothing in common. */
static void join_covered(struct cover *cover)
{
    for (struct choice choice; (choice = find_best_choice(cover)).guesses > 1;) {
        const struct support *first = NULL;
        for (const struct support *support = choice.start; support < choice.end; support++)
            if (takes(cover, &choice, support)) {
                first = first ?: support;
                sets_join(cover->sets, support->guess, first->guess);
                cover->placements[support->guess] =
                    (struct placement){.witness = witness_of(support), .candidate = support->key};
            }
    }
}

/* A crash that could not be followed goes with the others on its line, if those are one group. */
static void join_unknowns(struct cover *cover)
{
    const samples_t *samples = cover->samples;
    AUTO(map_free) struct map known = {0};
    vec_each (sample, samples)
        if (sample->cause->flaw)
            note_only(&known, hash_text(sample->identity ?: sample->line, sample->crash->kind),
                      1 + sets_find(cover->sets, sample - samples->items));
    vec_each (sample, samples) {
        uint64_t set =
            map_get(&known, hash_text(sample->identity ?: sample->line, sample->crash->kind));
        if (!sample->cause->flaw && set && set != SEVERAL)
            sets_join(cover->sets, sample - samples->items, set - 1);
    }
}

/* One bug's violation may show in only some of its runs. So a group that has none, and lies on one
 * line, goes with the violations on that line, if those are one group. Lost bits always show,
 * so a run without them has another bug. */
static void join_unexplained(struct cover *cover)
{
    const samples_t *samples = cover->samples;
    AUTO(map_free) struct map explained = {0}; /* the group, by line */
    AUTO(map_free) struct map lines = {0};     /* by group */
    vec_each (sample, samples) {
        uint64_t group = 1 + sets_find(cover->sets, sample - samples->items);
        if (sample->cause->violation.kind)
            note_only(&explained, sample->line,
                      sample->cause->violation.kind == VIOLATION_WRAP ? SEVERAL : group);
        note_only(&lines, group, sample->cause->violation.kind ? SEVERAL : sample->line);
    }
    map_each (line, &lines) {
        uint64_t group = line->value == SEVERAL ? 0 : map_get(&explained, line->value);
        if (group && group != SEVERAL)
            sets_join(cover->sets, line->key - 1, group - 1);
    }
}

void cover_find(const samples_t *samples, const attempts_t *attempts, unsigned unused,
                struct placement *ret)
{
    AUTO_FREE size_t *sets = sets_create(samples->count),
                     *guesses = xcalloc(samples->count, sizeof *guesses);
    struct cover cover = {samples, attempts, sets, .placements = ret};
    join_guesses(&cover);
    for (size_t i = 0; i < samples->count; i++) {
        ret[i] = (struct placement){0};
        guesses[i] = sets_find(sets, i);
    }
    gather_supports(&cover, unused);
    join_covered(&cover);
    vec_free(&cover.supports);
    join_unexplained(&cover);
    join_unknowns(&cover);
    cycles_join(samples, !(unused & 1U << WITNESS_CYCLE), sets);
    for (size_t i = 0; i < samples->count; i++) {
        ret[i] = ret[guesses[i]];
        ret[i].label = sets_find(sets, i);
        if (samples->items[i].crash->has_cycle)
            ret[i].witness = WITNESS_CYCLE;
    }
}
