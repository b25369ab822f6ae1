#include "triage/evidence.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"

#include <math.h>

enum { COMPARED_GROUPS = 256, MAPPED_GROUPS = 100, SHOWN_RELATED = 3 };

static const double RELATED_SIMILARITY = 0.5; /* beyond the nearest, only these are listed */

static const char *const FLAW_PHRASES[FLAW_COUNT] = {
    "a fault that could not be followed",
    "a NULL pointer",
    "an index, length or pointer out of range",
    "an error code used as an index",
    "a pointer that was never set",
    "memory that was freed",
    "a divisor of zero",
    "a failed test",
    "a wild pointer",
};

/* In the order of their bits. NULL for the signals that only split. */
static const char *const JOIN_PHRASES[] = {
    NULL,
    NULL,
    NULL,
    "crashes under different frames were joined, since their value goes wrong at one point",
    "reads in one straight run of code were joined, since one check would guard them all",
    "the callers of the crashing routine were joined, since they are too many to each have a bug",
    "some inputs crash elsewhere, but only after passing this unchecked failure",
    "overruns of one allocation were joined, since it is too small for all of them",
    "stack overflows were joined, since their cycles share a call",
};

static struct origin origin_of(const struct input *input)
{
    return input->origin && input->origin->flaw < FLAW_COUNT ? *input->origin
                                                             : (struct origin){.depth = 1};
}

/* The own frame at a depth, or the outermost if the stack is shorter, or NULL. */
static const struct source_frame *frame_at(const struct grouping *grouping,
                                           const struct input *input, unsigned depth)
{
    AUTO_VEC own_frames_t frames = crash_own_frames(&input->known->crash, grouping->program, depth);
    return frames.count ? *vec_last(&frames) : NULL;
}

static char *describe_frame(const struct source_frame *frame)
{
    if (!frame || !frame->file)
        return xstrdup(frame ? frame->function : "no own code");
    return xformat("%s (%s:%d)", frame->function, path_name(frame->file), frame->line);
}

/* A failed test is named, since the stack may show only an abort() that several tests share. */
static char *describe_flaw(const struct grouping *grouping, const struct origin *origin)
{
    const struct waypoint *test = &origin->waypoints[0];
    if (test->kind != WAYPOINT_TESTED)
        return xstrdup(FLAW_PHRASES[origin->flaw]);
    AUTO_FREE char *frame = describe_frame(program_own_frame(grouping->program, test->place));
    return xformat("a value that fails the test in %s", frame);
}

static PRINTF_LIKE(1) json_t *sentence(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    return document_text(text);
}

static bool crash_in_one_function(const struct grouping *grouping, const struct input *a,
                                  const struct input *b)
{
    const struct source_frame *x = frame_at(grouping, a, 1), *y = frame_at(grouping, b, 1);
    return x && y && !strcmp(x->function, y->function);
}

/* Sites may differ by their column alone. */
static bool crash_on_one_line(const struct grouping *grouping, const struct input *a,
                              const struct input *b)
{
    const struct source_frame *x = frame_at(grouping, a, 1), *y = frame_at(grouping, b, 1);
    return a->known->site == b->known->site ||
           (crash_in_one_function(grouping, a, b) && x->line && x->line == y->line);
}

/* Half for the paths that two runs took, and half for where they crashed. */
static double similarity(const struct grouping *grouping, const struct input *a,
                         const struct input *b)
{
    uint64_t producer = origin_of(a).producer;
    double place = a->known->site == b->known->site        ? 0.9
                   : crash_in_one_function(grouping, a, b) ? 0.6
                                                           : 0;
    place = producer && producer == origin_of(b).producer ? MAX(place, 0.6) : place;
    double paths = a->replay.blocks && b->replay.blocks
                       ? sketch_similarity(&a->replay.sketch, &b->replay.sketch)
                       : place;
    return a == b ? 1 : round(50 * (place + paths)) / 100;
}

static json_t *describe_difference(const struct grouping *grouping, const struct input *ours,
                                   const struct input *theirs)
{
    struct origin our = origin_of(ours), their = origin_of(theirs);
    unsigned depth = 1, deepest = MAX(our.depth, their.depth);
    if (grouping->method.kind != METHOD_ROOT_CAUSE)
        deepest = ours->known->stack == theirs->known->stack ? 1 : CRASH_MAX_FRAMES;
    struct program *program = grouping->program;
    while (depth <= deepest && crash_stack_hash(&ours->known->crash, program, depth) ==
                                   crash_stack_hash(&theirs->known->crash, program, depth))
        depth++;
    AUTO_FREE char *frame = describe_frame(frame_at(grouping, theirs, MIN(depth, deepest)));
    if (depth == 1)
        return sentence("it crashes in %s", frame);
    AUTO_FREE char *flaw = describe_flaw(grouping, &their);
    if (our.flaw != their.flaw || (our.flaw == FLAW_CONDITION && our.source != their.source))
        return sentence("it crashes on the same line, but of %s", flaw);
    if (depth <= deepest)
        return sentence("it crashes on the same line, but by way of %s", frame);
    return sentence("it crashes under the same frames, but %s",
                    our.flaw ? "its value is produced elsewhere" : "by another path");
}

static json_t *describe_related(const struct grouping *grouping, const struct group *group,
                                bool *has_twin)
{
    const struct input *lead = group->lead;
    AUTO_VEC u64s_t ranks = {0};
    for (size_t i = 0; i < MIN(grouping->groups->count, COMPARED_GROUPS); i++)
        if (&grouping->groups->items[i] != group)
            vec_push(&ranks,
                     (uint64_t)lround(
                         100 - 100 * similarity(grouping, lead, grouping->groups->items[i].lead))
                             << 32 |
                         i);
    vec_sort(&ranks, compare_u64);
    json_t *related = json_array();
    for (size_t i = 0; i < MIN(ranks.count, SHOWN_RELATED); i++) {
        const struct group *other = &grouping->groups->items[(uint32_t)ranks.items[i]];
        const struct input *theirs = other->lead;
        double alike = similarity(grouping, lead, theirs);
        *has_twin |= crash_on_one_line(grouping, lead, theirs);
        if (!i || alike >= RELATED_SIMILARITY)
            json_array_append_new(related, json_pack("{ss sf so}", "id", other->id.text,
                                                     "similarity", alike, "difference",
                                                     describe_difference(grouping, lead, theirs)));
    }
    return related;
}

static json_t *describe_shared(const struct grouping *grouping, const struct group *group,
                               unsigned joins)
{
    const struct input *lead = group->lead;
    struct origin origin = origin_of(lead);
    size_t traced = 0, at_site = 0;
    vec_each (member, &group->members) {
        traced += origin_of(*member).flaw != FLAW_UNKNOWN;
        at_site += (*member)->known->site == lead->known->site;
    }
    AUTO_FREE char *site = describe_frame(frame_at(grouping, lead, 1)),
                   *owner = describe_frame(frame_at(grouping, lead, origin.depth)),
                   *flaw = describe_flaw(grouping, &origin);
    json_t *shared = json_pack(
        "[o]", sentence("%zu of %zu distinct input%s crash%s in %s", at_site, group->members.count,
                        text_plural(group->members.count), at_site == 1 ? "es" : "", site));
    if (origin.flaw)
        json_array_append_new(
            shared, sentence("the cause is %s, taken in by %s; it was followed back in %zu input%s",
                             flaw, owner, traced, text_plural(traced)));
    else if (grouping->method.kind != METHOD_ROOT_CAUSE)
        json_array_append_new(shared,
                              sentence("they were grouped by --method %s", grouping->method.name));
    for (size_t bit = 0; bit < COUNT_OF(JOIN_PHRASES); bit++)
        if (joins >> bit & 1 && JOIN_PHRASES[bit])
            json_array_append_new(shared, json_string(JOIN_PHRASES[bit]));
    if (group->is_decided)
        json_array_append_new(
            shared, json_string("earlier results or 'igor group' decided who belongs here"));
    return shared;
}

json_t *evidence_describe(const struct grouping *grouping, const struct group *group)
{
    unsigned joins = 0;
    vec_each (member, &group->members)
        joins |= (*member)->joins;
    bool has_twin = false;
    json_t *related = describe_related(grouping, group, &has_twin);
    const struct input *lead = group->lead;
    const char
        *confidence = "high",
        *reason = "the bad value was followed to one point, and no other group crashes on its line";
    if (crash_is(&lead->known->crash, KIND_STACK_OVERFLOW)) {
        reason = "a stack overflow is known by its cycle of calls";
    } else if (!origin_of(lead).flaw) {
        confidence = "low";
        reason =
            "no value was followed back, so bugs that crash on one line would not be told apart";
    } else if (joins & (SIGNAL_CROWD | SIGNAL_OBJECT)) {
        confidence = "medium";
        reason = "some inputs were joined on indirect evidence; 'igor verify' shows whether one "
                 "fix cures all";
    } else if (has_twin) {
        confidence = "medium";
        reason = "another group crashes on the same line, and one check there might cure both";
    }
    return json_pack("{ss ss so sO? so}", "confidence", confidence, "reason", reason, "shared",
                     describe_shared(grouping, group, joins), "trail",
                     json_object_get(group->dossier, "trail"), "related", related);
}

json_t *evidence_similarities(const struct grouping *grouping)
{
    json_t *matrix = json_array();
    const struct group *groups = grouping->groups->items;
    for (size_t i = 0, count = MIN(grouping->groups->count, MAPPED_GROUPS); i < count; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < count; j++)
            json_array_append_new(row,
                                  json_real(similarity(grouping, groups[i].lead, groups[j].lead)));
        json_array_append_new(matrix, row);
    }
    return matrix;
}
