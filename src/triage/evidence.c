#include "triage/evidence.h"

#include "base/text.h"
#include "explain/documents.h"
#include "report/account.h"
#include "triage/phrases.h"
#include "triage/related.h"

static const char *const ORIGIN_PHRASES[ACTION_COUNT] = {
    "they get their bad value at one place", "they overrun one buffer",
    "they keep one pointer while its block is freed or moved"};

/* What one candidate did for a group's inputs. Those with other patches count only as proposers. */
struct tally {
    const struct candidate *fix;
    size_t samples, tried, cured;
    const struct input *last_sample, *last_tried;
    bool is_number, is_witness;
    bool is_unproven; /* for some guess, this very patch was not seen to cure */
};

static char *describe_repair_place(const struct input *lead, const struct candidate *fix)
{
    return phrase_place(lead, fix->patch.point.caller ?: fix->patch.point.place);
}

static void add_attempt(struct tally *tally, const struct input *input,
                        const struct attempt *attempt)
{
    bool is_witness = input->placement.candidate == attempt->candidate.key;
    tally->samples += input->cause && tally->last_sample != input;
    tally->last_sample = input;
    tally->is_witness |= is_witness;
    tally->is_unproven |= is_witness && input->placement.witness != WITNESS_CURE;
    if (attempt->result == REPAIR_UNTRIED || attempt->result == REPAIR_CUT ||
        tally->last_tried == input)
        return;
    tally->fix = tally->tried ? tally->fix : &attempt->candidate;
    AUTO_FREE char *own = describe_repair_place(input, &attempt->candidate),
                   *first = describe_repair_place(input, tally->fix);
    if (strcmp(own, first) != 0) {
        tally->is_unproven = true;
        return;
    }
    tally->last_tried = input;
    tally->tried++;
    tally->cured += attempt->result == REPAIR_CURED;
}

/* The group's witness; or else the candidate that cured, and then that serves, the most samples. */
static struct tally find_best_fix(const struct group *group)
{
    AUTO_VEC VEC(struct tally) tallies = {0};
    vec_reserve(&tallies, 1);
    AUTO(map_free) struct map numbers = {0};
    vec_each (member, &group->members)
        vec_each (attempt, &(*member)->attempts) {
            if ((*member)->engine != group->lead->engine || attempt->is_refuted)
                continue;
            size_t number = map_number(&numbers, attempt->candidate.key);
            if (number == tallies.count)
                vec_push(&tallies, {&attempt->candidate, .is_number = attempt->is_number});
            add_attempt(&tallies.items[number], *member, attempt);
        }
    struct tally best = {0};
    vec_each (tally, &tallies)
        if ((tally->tried || !tally->is_number) &&
            (COMPARE(tally->is_witness, best.is_witness)
                 ?: COMPARE(tally->samples + (tally->cured > 0), best.samples + (best.cured > 0))) >
                0)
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
    AUTO_FREE char *site = phrase_frame(frame_at(lead, 1));
    const char *verb = phrase_verb(lead, at_site > 1);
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
    AUTO_FREE char *flaw = phrase_flaw(lead), *site = phrase_frame(frame_at(lead, 1)),
                   *owner = phrase_frame(frame_in(cause_fault(cause, &lead->known->crash),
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
        json_object_get(group->explanation, "is_cut") ? "studying the reproducer" : NULL,
        group->guard.is_cut ? "testing the guards" : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            json_array_append_new(
                sentences, sentence("%s ran out of time, and counts as not tried", parts[i]));
}

/* Why the group is one, beyond its crash line; or NULL. */
static json_t *describe_witness(const struct group *group, const struct tally *best,
                                bool has_other_sites)
{
    const struct input *lead = group->lead;
    const char *because = has_other_sites ? "the places belong together because " : "";
    const struct input *example = lead;
    vec_each (member, &group->members)
        example = input_cause(example)->violation.kind ? example : *member;
    size_t alike = 0, traced = count_followed(group);
    vec_each (member, &group->members)
        alike += input_cause(*member)->violation.key == input_cause(example)->violation.key;
    AUTO_FREE char *violation = phrase_violation(example);
    if (violation && !best->is_witness && alike < traced)
        return sentence("%zu of the %zu traced runs first go wrong where %s", alike, traced,
                        violation);
    if (violation && !best->is_witness)
        return sentence("%s%s first goes wrong where %s", because,
                        traced > 1 ? "each traced run" : "the traced run", violation);
    if (!best->is_witness)
        return NULL;
    AUTO_FREE char *place = phrase_place(lead, best->fix->place);
    return sentence("%s%s, in %s%s", because, ORIGIN_PHRASES[best->fix->action], place,
                    best->is_unproven || best->cured < 2
                        ? ""
                        : ", and one trial fix cured inputs of each kind");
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
    json_t *witness = describe_witness(group, best, at_site < group->members.count);
    if (witness)
        json_array_append_new(shared, witness);
    if (cause->has_gap)
        json_array_append_new(
            shared, json_string("the run held too many values to follow each to its start"));
    add_untried(group, shared);
    if (group->is_decided)
        json_array_append_new(
            shared, json_string("earlier results or 'igor group' decided who belongs here"));
    return shared;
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
    if (!best->cured && best->tried == 1)
        text_append(&text, "but that did not cure the one input tried");
    else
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
        bool is_whole = best->cured == best->tried && !best->is_unproven &&
                        best->samples >= count_followed(group);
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
                          best->samples > 1 ? ORIGIN_PHRASES[best->fix->action]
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
                                               json_object_get(group->explanation, "trail"),
                                               "related", related_describe(grouping, group)));
    return evidence;
}
