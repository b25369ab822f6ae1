#include "triage/evidence.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "report/account.h"
#include "triage/work.h"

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
    "a loop that does not end in time",
    "a demand for too much memory",
    "a block whose last reference is lost",
    "an undefined operation",
    "memory that was never written",
    "a data race",
    "an exception or a panic",
};

static const char *const FIX_PHRASES[ACTION_COUNT] = {
    "they get their bad value at one place", "they overrun one buffer",
    "they keep one pointer while its block is freed or moved"};

/* The own frame at a depth, or the outermost if the stack is shorter, or NULL. */
static const struct source_frame *frame_in(const struct crash *crash, struct program *program,
                                           unsigned depth)
{
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, program, depth);
    return frames.count ? *vec_last(&frames) : NULL;
}

static const struct source_frame *frame_at(const struct input *input, unsigned depth)
{
    return frame_in(&input->known->crash, input_program(input), depth);
}

static char *describe_frame(const struct source_frame *frame)
{
    if (!frame || !frame->file)
        return xstrdup(frame ? frame->function : "no own code");
    return xformat("%s (%s:%d)", frame->function, path_name(frame->file), frame->line);
}

/* A failed test is named, since the stack may show only an abort() that several tests share. */
static char *describe_flaw(const struct input *input)
{
    const struct cause *cause = input_cause(input);
    if (cause->stray.frame_count || cause->writer) {
        AUTO_FREE char *frame = describe_frame(
            program_own_frame(input_program(input), cause->writer ?: cause->stray.frames[0]));
        return xformat("%s in %s",
                       cause->writer               ? "a wrong value written"
                       : cause->flaw == FLAW_FREED ? "a use of freed memory"
                                                   : "an access outside its object",
                       frame);
    }
    if (!cause->test)
        return xstrdup(FLAW_PHRASES[cause->flaw % FLAW_COUNT]);
    AUTO_FREE char *frame = describe_frame(program_own_frame(input_program(input), cause->test));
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

/* What the input does at its top frame, as one input would and as several. */
static const char *verb_of(const struct input *input, bool is_plural)
{
    switch (input->replay.outcome) {
    case OUTCOME_TIMEOUT:
        return is_plural ? "hang" : "hangs";
    case OUTCOME_OOM:
        return is_plural ? "run out of memory" : "runs out of memory";
    case OUTCOME_LEAK:
        return is_plural ? "leak a block allocated" : "leaks a block allocated";
    default:
        return is_plural ? "crash" : "crashes";
    }
}

static char *describe_place(const struct input *input, place_t place)
{
    return describe_frame(program_own_frame(input_program(input), place));
}

/* NULL unless the likeliest fixes of two inputs lie on different lines. */
static json_t *describe_other_origin(const struct input *ours, const struct input *theirs)
{
    const struct cause *our = input_cause(ours), *their = input_cause(theirs);
    if (!our->candidate_count || !their->candidate_count)
        return NULL;
    AUTO_FREE char *here = describe_place(ours, our->candidates[0].place),
                   *there = describe_place(theirs, their->candidates[0].place);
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
    AUTO_FREE char *here = describe_frame(frame_at(ours, MIN(depth, deepest))),
                   *there = describe_frame(frame_at(theirs, MIN(depth, deepest))),
                   *our_flaw = describe_flaw(ours), *their_flaw = describe_flaw(theirs);
    bool is_one_line = !strcmp(here, there);
    if (depth == 1 && is_one_line)
        return sentence("it fails at another operation in %s", there);
    if (depth == 1)
        return sentence("it %s in %s, while this one %s in %s", verb_of(theirs, false), there,
                        verb_of(ours, false), here);
    if (strcmp(our_flaw, their_flaw) != 0 &&
        (our->flaw != their->flaw || our->flaw == FLAW_CONDITION))
        return sentence("it fails on the same line, but its cause is %s, and this one's is %s",
                        their_flaw, our_flaw);
    if (depth <= deepest && !is_one_line)
        return sentence("it fails on the same line, but gets there from %s, and this one from %s",
                        there, here);
    return describe_other_origin(ours, theirs)
               ?: sentence("it fails on the same line, but %s",
                           our->flaw ? "its cause starts at another place"
                                     : "gets there by another path");
}

static json_t *describe_related(const struct grouping *grouping, const struct group *group)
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

/* What the attempts on a group's samples showed of one fix. */
struct tally {
    const struct candidate *fix;
    size_t samples, tried, cured;
    size_t last_sample;
};

/* The fix that cured, and then that serves, the most samples. */
static struct tally find_best_fix(const struct group *group)
{
    AUTO_VEC VEC(struct tally) tallies = {0};
    vec_reserve(&tallies, 1);
    AUTO(map_free) struct map numbers = {0};
    vec_each (member, &group->members)
        vec_each (attempt, &(*member)->attempts) {
            if ((*member)->engine != group->lead->engine)
                break;
            size_t number = map_number(&numbers, attempt->fix.key);
            if (number == tallies.count)
                vec_push(&tallies, {&attempt->fix, .last_sample = SIZE_MAX});
            struct tally *tally = &tallies.items[number];
            tally->samples += tally->last_sample != attempt->sample;
            tally->last_sample = attempt->sample;
            if (attempt->result == REPAIR_UNTRIED || attempt->result == REPAIR_CUT)
                continue;
            tally->fix = tally->tried ? tally->fix : &attempt->fix;
            if (attempt->fix.patch.point.place != tally->fix->patch.point.place)
                continue;
            tally->tried++;
            tally->cured += attempt->result == REPAIR_CURED;
        }
    struct tally best = {0};
    vec_each (tally, &tallies)
        if (tally->samples + (tally->cured > 0) > best.samples + (best.cured > 0))
            best = *tally;
    return best;
}

static size_t count_followed(const struct group *group)
{
    size_t count = 0;
    vec_each (member, &group->members)
        count += input_cause(*member)->flaw != FLAW_UNKNOWN;
    return count;
}

static json_t *describe_site(const struct group *group, size_t at_site)
{
    const struct input *lead = group->lead;
    size_t count = group->members.count;
    AUTO_FREE char *site = describe_frame(frame_at(lead, 1));
    const char *verb = verb_of(lead, at_site > 1);
    if (count == 1)
        return sentence("there is one distinct input, which %s in %s", verb, site);
    if (at_site == count && count == 2)
        return sentence("both distinct inputs %s in %s", verb, site);
    if (at_site == count)
        return sentence("all %zu distinct inputs %s in %s", count, verb, site);
    return sentence("of %zu distinct inputs, %zu %s in %s and %zu elsewhere", count, at_site, verb,
                    site, count - at_site);
}

static json_t *describe_cause(const struct group *group)
{
    const struct input *lead = group->lead;
    const struct cause *cause = input_cause(lead);
    size_t traced = count_followed(group);
    AUTO_FREE char *flaw = describe_flaw(lead), *site = describe_frame(frame_at(lead, 1)),
                   *owner = describe_frame(frame_in(cause_fault(cause, &lead->known->crash),
                                                    input_program(lead), cause->depth));
    bytes_t text = {0};
    text_append(&text, "the cause is %s", flaw);
    if (strcmp(owner, site) != 0 && !strstr(flaw, owner))
        text_append(&text, ", %s %s", cause->flaw < FLAW_LOOP ? "passed down from" : "in", owner);
    if (traced < group->members.count)
        text_append(&text,
                    "; igor traced %zu of the inputs, and matched the rest by stack and path",
                    traced);
    else if (traced > 1)
        text_append(&text, "; igor traced every input");
    AUTO_FREE char *whole = text_finish(&text);
    return document_text(whole);
}

/* Work that the clock or the budget stopped. None of it is stored, so the next triage tries again.
 */
static void add_untried(const struct group *group, json_t *sentences)
{
    bool lacks_cause = false, lacks_repair = false;
    vec_each (member, &group->members) {
        lacks_cause |= input_cause(*member)->is_cut;
        vec_each (attempt, &(*member)->attempts)
            lacks_repair |= attempt->result == REPAIR_CUT;
    }
    const char *const parts[] = {
        lacks_cause ? "tracing a cause" : NULL,
        group->lead->engine->lacks_probes ? "probing a passing input" : NULL,
        lacks_repair ? "a trial fix" : NULL,
        json_object_get(group->dossier, "is_cut") ? "studying the reproducer" : NULL,
        group->guard.is_cut ? "testing the guards" : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            json_array_append_new(
                sentences, sentence("%s ran out of time, and counts as not tried", parts[i]));
}

static json_t *describe_shared(const struct grouping *grouping, const struct group *group,
                               const struct tally *best)
{
    const struct input *lead = group->lead;
    const struct cause *cause = input_cause(lead);
    size_t at_site = 0;
    vec_each (member, &group->members)
        at_site += (*member)->known->site == lead->known->site;
    json_t *shared = json_pack("[o]", describe_site(group, at_site));
    if (cause->flaw)
        json_array_append_new(shared, describe_cause(group));
    else if (grouping->method.kind != METHOD_ROOT_CAUSE)
        json_array_append_new(shared,
                              sentence("they were grouped by --method %s", grouping->method.name));
    else if (lead->known->crash.has_cycle)
        json_array_append_new(shared, json_string("they recurse through the same calls"));
    else if (cause->is_too_long && !cause->is_cut)
        json_array_append_new(shared, json_string("the run is too long for igor to trace the "
                                                  "cause; a larger --timeout lets it go further"));
    else if (!cause->is_cut)
        json_array_append_new(shared, json_string("igor could not trace the cause"));
    if (best->samples > 1 && at_site < group->members.count) {
        AUTO_FREE char *place = describe_place(lead, best->fix->place);
        json_array_append_new(shared, sentence("the places belong together because %s, in %s",
                                               FIX_PHRASES[best->fix->action], place));
    }
    if (cause->has_gap)
        json_array_append_new(
            shared, json_string("the run held too many values to follow each to its start"));
    add_untried(group, shared);
    if (group->is_decided)
        json_array_append_new(
            shared, json_string("earlier results or 'igor group' decided who belongs here"));
    return shared;
}

static char *describe_repair_place(const struct input *lead, const struct candidate *fix)
{
    return describe_place(lead, fix->patch.point.caller ?: fix->patch.point.place);
}

static const char *describe_change(const struct candidate *fix)
{
    if (fix->action == ACTION_KEEP)
        return "kept the freed block usable";
    return fix->patch.action == PATCH_ADD     ? "made the buffer larger"
           : fix->patch.action == PATCH_BLANK ? "replaced the bad pointer with a valid one"

                                              : "replaced the bad value with a harmless one";
}

/* The repair and its result, for a reader who does not know what a repair is; or null. */
static json_t *describe_trial(const struct group *group, const struct tally *best)
{
    if (!best->tried)
        return json_null();
    AUTO_FREE char *place = describe_repair_place(group->lead, best->fix);
    size_t traced = count_followed(group);
    bytes_t text = {0};
    text_append(&text, "as a trial fix, igor %s in %s, ", describe_change(best->fix), place);
    AUTO_FREE char *cured = account_share(best->cured, best->tried);
    text_append(&text, "%s %s then ran past the fault", best->cured ? "and" : "but", cured);
    if (best->cured && best->samples < traced)
        text_append(&text, "; that fix applies to only %zu of the %zu inputs traced", best->samples,
                    traced);
    AUTO_FREE char *whole = text_finish(&text);
    return document_text(whole);
}

static json_t *describe_confidence(const struct grouping *grouping, const struct group *group,
                                   const struct tally *best)
{
    const struct input *lead = group->lead;
    const char *level = "low";
    json_t *reason;
    if (best->cured) {
        AUTO_FREE char *place = describe_repair_place(lead, best->fix);
        bool is_whole = best->cured == best->tried && best->samples == count_followed(group);
        level = is_whole && !group->is_decided ? "high" : "medium";
        reason = best->tried == 1 ? sentence("one repair in %s cured the one input tried", place)
                 : best->cured == best->tried
                     ? sentence("one repair in %s cured all %zu inputs tried", place, best->tried)
                     : sentence("one repair in %s cured %zu of the %zu inputs tried", place,
                                best->cured, best->tried);
    } else if (lead->known->crash.has_cycle) {
        level = "medium";
        reason = json_string("same cycle of calls; not tested");
    } else if (input_cause(lead)->flaw) {
        level = "medium";
        reason = sentence("%s; %s",
                          best->samples > 1 ? FIX_PHRASES[best->fix->action]
                                            : "same crash line and cause",
                          best->tried ? "no repair that was tried cured it" : "not tested");
    } else {
        reason = json_string(
            grouping->method.kind == METHOD_ROOT_CAUSE
                ? "same crash line; the cause could not be followed, and nothing was tested"
                : "not tested");
    }
    return json_pack("{ss so so}", "confidence", level, "reason", reason, "trial",
                     describe_trial(group, best));
}

json_t *evidence_describe(const struct grouping *grouping, const struct group *group)
{
    struct tally best = find_best_fix(group);
    json_t *evidence = describe_confidence(grouping, group, &best);
    json_object_update_new(evidence, json_pack("{so sO? so}", "shared",
                                               describe_shared(grouping, group, &best), "trail",
                                               json_object_get(group->dossier, "trail"), "related",
                                               describe_related(grouping, group)));
    return evidence;
}

json_t *evidence_similarities(const struct grouping *grouping)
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
