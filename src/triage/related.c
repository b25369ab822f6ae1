#include "triage/related.h"

#include "triage/phrases.h"

#include <math.h>

enum { COMPARED_GROUPS = 256, MAPPED_GROUPS = 100, SHOWN_RELATED = 3 };

static const double RELATED_SIMILARITY = 0.5; /* beyond the nearest, only these are listed */

static bool crash_in_one_function(const struct input *a, const struct input *b)
{
    const struct source_frame *x = frame_at(a, 1), *y = frame_at(b, 1);
    return x && y && !strcmp(x->function, y->function);
}

/* Half for the paths that two runs took, and half for where they crashed. */
static double similarity(const struct input *a, const struct input *b)
{
    uint64_t producer = input_cause(a)->producer;
    double place = a->known->site == b->known->site ? 0.9 : crash_in_one_function(a, b) ? 0.6 : 0;
    place = producer && producer == input_cause(b)->producer ? MAX(place, 0.6) : place;
    double paths = a->engine == b->engine && a->replay.blocks && b->replay.blocks
                       ? sketch_similarity(&a->replay.sketch, &b->replay.sketch)
                       : place;
    return a == b ? 1 : round(50 * (place + paths)) / 100;
}

/* NULL unless the likeliest fixes of two inputs lie on different lines. */
static json_t *describe_other_origin(const struct input *ours, const struct input *theirs)
{
    const struct cause *our = input_cause(ours), *their = input_cause(theirs);
    if (!our->candidate_count || !their->candidate_count)
        return NULL;
    AUTO_FREE char *here = phrase_place(ours, our->candidates[0].place),
                   *there = phrase_place(theirs, their->candidates[0].place);
    if (!strcmp(here, there))
        return NULL;
    if (our->flaw == FLAW_LEAK)
        return sentence("it loses the last reference to its block in %s, and this one in %s", there,
                        here);
    return sentence("it fails on the same line, but its cause lies in %s, and this one's in %s",
                    there, here);
}

static json_t *describe_difference(const struct grouping *grouping, const struct input *ours,
                                   const struct input *theirs)
{
    const struct cause *our = input_cause(ours), *their = input_cause(theirs);
    json_t *losses = our->flaw == FLAW_LEAK && their->flaw == FLAW_LEAK
                         ? describe_other_origin(ours, theirs)
                         : NULL;
    if (losses) /* which say more than the stacks of the allocations */
        return losses;
    unsigned depth = 1, deepest = MAX(our->depth, their->depth);
    if (grouping->method.kind != METHOD_ROOT_CAUSE)
        deepest = ours->known->stack == theirs->known->stack ? 1 : CRASH_MAX_FRAMES;
    while (depth <= deepest &&
           crash_stack_hash(&ours->known->crash, input_program(ours), depth) ==
               crash_stack_hash(&theirs->known->crash, input_program(theirs), depth))
        depth++;
    AUTO_FREE char *here = phrase_frame(frame_at(ours, MIN(depth, deepest))),
                   *there = phrase_frame(frame_at(theirs, MIN(depth, deepest))),
                   *our_flaw = phrase_flaw(ours), *their_flaw = phrase_flaw(theirs);
    bool is_one_line = !strcmp(here, there);
    if (depth == 1 && is_one_line)
        return sentence("it fails at another operation in %s", there);
    if (depth == 1)
        return sentence("it %s in %s, while this one %s in %s", phrase_verb(theirs, false), there,
                        phrase_verb(ours, false), here);
    if (strcmp(our_flaw, their_flaw) != 0 &&
        (our->flaw != their->flaw || our->flaw == FLAW_CONDITION))
        return sentence("it fails on the same line, but its cause is %s, and this one's is %s",
                        their_flaw, our_flaw);
    AUTO_FREE char *our_violation = phrase_violation(ours),
                   *their_violation = phrase_violation(theirs);
    if (our_violation && their_violation && strcmp(our_violation, their_violation) != 0)
        return sentence("it fails on the same line, but first %s, and in this one %s",
                        their_violation, our_violation);
    if (depth <= deepest && !is_one_line)
        return sentence("it fails on the same line, but gets there from %s, and this one from %s",
                        there, here);
    return describe_other_origin(ours, theirs)
               ?: sentence("it fails on the same line, but %s",
                           our->flaw ? "its cause starts at another place"
                                     : "gets there by another path");
}

json_t *related_describe(const struct grouping *grouping, const struct group *group)
{
    const struct input *lead = group->lead;
    AUTO_VEC u64s_t ranks = {0};
    for (size_t i = 0; i < MIN(grouping->groups->count, COMPARED_GROUPS); i++)
        if (&grouping->groups->items[i] != group)
            vec_push(&ranks,
                     (uint64_t)lround(100 - 100 * similarity(lead, grouping->groups->items[i].lead))
                             << 32 |
                         i);
    vec_sort(&ranks, compare_u64);
    json_t *related = json_array();
    for (size_t i = 0; i < MIN(ranks.count, SHOWN_RELATED); i++) {
        const struct group *other = &grouping->groups->items[(uint32_t)ranks.items[i]];
        const struct input *theirs = other->lead;
        double alike = similarity(lead, theirs);

        if (!i || alike >= RELATED_SIMILARITY)
            json_array_append_new(related, json_pack("{ss sf so}", "id", other->id.text,
                                                     "similarity", alike, "difference",
                                                     describe_difference(grouping, lead, theirs)));
    }
    return related;
}

json_t *related_similarities(const struct grouping *grouping)
{
    json_t *matrix = json_array();
    const struct group *groups = grouping->groups->items;
    for (size_t i = 0, count = MIN(grouping->groups->count, MAPPED_GROUPS); i < count; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < count; j++)
            json_array_append_new(row, json_real(similarity(groups[i].lead, groups[j].lead)));
        json_array_append_new(matrix, row);
    }
    return matrix;
}
