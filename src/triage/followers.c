#include "triage/followers.h"

#include "base/hash.h"
#include "triage/experiments.h"

static void index_strata(const strata_t *strata, struct map *ret)
{
    vec_each (stratum, strata)
        *map_at(ret, stratum->candidates.items[0]->replay.crash) = (uintptr_t)stratum;
}

static struct stratum *stratum_of(const struct map *strata, const struct input *input)
{
    return (struct stratum *)map_get(strata, input->replay.crash);
}

static bool is_sample(const struct stratum *stratum, const struct input *input)
{
    for (size_t i = 0; i < stratum->chosen; i++)
        if (stratum->candidates.items[i] == input)
            return true;
    return false;
}

static const struct input *nearest_sample(const struct stratum *stratum, const struct input *input)
{
    const struct input *nearest = NULL;
    double best = -1;
    for (size_t i = 0; i < stratum->chosen; i++) {
        double likeness = sample_likeness(input, stratum->candidates.items[i]);
        nearest = likeness > best ? stratum->candidates.items[i] : nearest;
        best = MAX(best, likeness);
    }
    return nearest;
}

/* A patch that names an address holds for one run only. */
static bool is_portable(const struct patch *patch)
{
    return patch->action == PATCH_SET || patch->action == PATCH_ADD ||
           (patch->action == PATCH_BLANK && !patch->low);
}

static uint64_t patch_id(const struct attempt *attempt)
{
    return hash_number(attempt->candidate.key, attempt->candidate.patch.point.place);
}

/* One candidate for each patch that cured a sample, made wide enough for every sample that proposed
 * it. `numbers` gives its place in `ret` by patch_id(). */
static void list_cures(const input_list_t *crashing, struct map *numbers, attempts_t *ret)
{
    vec_each (input, crashing)
        vec_each (attempt, &(*input)->attempts)
            if (attempt->result == REPAIR_CURED && !attempt->is_refuted &&
                is_portable(&attempt->candidate.patch) &&
                map_number(numbers, patch_id(attempt)) == ret->count)
                vec_append(ret, attempt, 1);
    vec_each (input, crashing)
        vec_each (attempt, &(*input)->attempts) {
            const struct patch *own = &attempt->candidate.patch;
            if (!ret->items || !map_find(numbers, patch_id(attempt)) || !is_portable(own))
                continue;
            struct patch *wide =
                &ret->items[map_number(numbers, patch_id(attempt))].candidate.patch;
            if (own->action == PATCH_ADD)
                wide->value = MAX(wide->value, own->value);
            /* Too large and too small are two ranges, with the good numbers between them. */
            if (own->action == PATCH_ADD || (own->low <= wide->high && wide->low <= own->high)) {
                wide->low = MIN(wide->low, own->low);
                wide->high = MAX(wide->high, own->high);
            }
        }
}

/* The witness of the sample's group if that is a cure, or else its likeliest one; or NULL. */
static const struct attempt *cure_of(const struct input *sample, struct map *numbers,
                                     const attempts_t *cures)
{
    const struct attempt *best = NULL;
    vec_each (attempt, &sample->attempts)
        if (map_find(numbers, patch_id(attempt)) &&
            ((!best && !attempt->is_number) ||
             attempt->candidate.key == sample->placement.candidate))
            best = &cures->items[map_number(numbers, patch_id(attempt))];
    return best;
}

/* As many again as at first, for each stack. */
static void sample_uncured(const struct engine *engine, const struct map *strata,
                           const input_list_t *uncured, input_list_t *ret)
{
    AUTO_VEC input_list_t order = {0};
    AUTO(map_free) struct map counts = {0};
    sample_order(uncured, &order);
    vec_each (input, &order)
        if (++*map_at(&counts, (*input)->replay.crash) <= engine->plan.samples) {
            struct stratum *stratum = stratum_of(strata, *input);
            vec_push(&stratum->candidates, *input);
            stratum->chosen++;
            vec_push(ret, *input);
        }
}

struct error *followers_try(struct engine *engine, const input_list_t *crashing, strata_t *strata,
                            input_list_t *ret)
{
    AUTO(map_free) struct map by_crash = {0};
    AUTO(map_free) struct map numbers = {0};
    AUTO_VEC attempts_t cures = {0}, attempts = {0};
    AUTO_VEC input_list_t inputs = {0}, uncured = {0};
    AUTO_VEC samples_t samples = {0};
    index_strata(strata, &by_crash);
    list_cures(crashing, &numbers, &cures);
    vec_each (item, crashing) {
        struct input *input = *item;
        const struct input *sample = nearest_sample(stratum_of(&by_crash, input), input);
        const struct attempt *cure = cure_of(sample, &numbers, &cures);
        if (!cure || input->cause || input->replay.mode != RUN_TRACED ||
            input->replay.outcome != OUTCOME_CRASH || sample_is_costly(input, sample))
            continue;
        vec_push(&attempts, {inputs.count, cure->candidate, cure->is_number, .is_wanted = true});
        vec_push(&samples, {&input->known->crash, sample->cause});
        vec_push(&inputs, input);
    }
    TRY(experiments_repair(engine, &inputs, &samples, &attempts));
    for (size_t i = 0; inputs.items && i < attempts.count; i++) {
        vec_push(&inputs.items[i]->attempts, attempts.items[i]);
        if (attempts.items[i].result != REPAIR_CURED && attempts.items[i].result != REPAIR_CUT)
            vec_push(&uncured, inputs.items[i]);
    }
    sample_uncured(engine, &by_crash, &uncured, ret);
    return NULL;
}

void followers_label(const input_list_t *crashing, const strata_t *strata)
{
    AUTO(map_free) struct map by_crash = {0};
    index_strata(strata, &by_crash);
    vec_each (input, crashing) {
        const struct stratum *stratum = stratum_of(&by_crash, *input);
        if (!is_sample(stratum, *input))
            (*input)->label = nearest_sample(stratum, *input)->label;
    }
}
