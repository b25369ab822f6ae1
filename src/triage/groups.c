#include "triage/groups.h"

#include "base/hash.h"
#include "base/poll.h"
#include "explain/documents.h"
#include "reduce/crop.h"
#include "triage/work.h"

/* A lead crashes at the group's main site, steadily, and is well understood, quick and small. */
static bool leads_better(const struct input *a, const struct input *b, uint64_t site)
{
    const uint64_t demerits[][2] = {
        {a->engine->rank, b->engine->rank},
        {a->known->site != site, b->known->site != site},
        {a->replay.outcome, b->replay.outcome},
        {a->replay.mode, b->replay.mode},

        {!a->cause, !b->cause},
        {a->replay.cost, b->replay.cost},
        {a->size, b->size},
        {a->replay.blocks, b->replay.blocks},
    };
    for (size_t i = 0; i < COUNT_OF(demerits); i++)
        if (demerits[i][0] != demerits[i][1])
            return demerits[i][0] < demerits[i][1];
    return false;
}

static struct input *choose_lead(const input_list_t *members)
{
    AUTO(poll_free) struct poll poll = {0};
    vec_each (member, members)
        poll_vote(&poll, 0, (*member)->known->site);
    struct input *lead = members->items[0];
    vec_each (member, members)
        if (leads_better(*member, lead, poll_winner(&poll, 0)))
            lead = *member;
    return lead;
}

/* The fingerprint comes from the names of the frames at fault, and the rank from their lines. */
static struct claimant describe(const struct input *lead)
{
    const struct crash *crash = &lead->known->crash;
    AUTO_VEC own_frames_t frames =
        crash_own_frames(crash, input_program(lead), input_cause(lead)->depth);
    struct claimant candidate = {input_cause(lead)->flaw ?: hash_text(0, crash->kind)};
    vec_each (frame, &frames) {
        candidate.fingerprint = hash_text(candidate.fingerprint, (*frame)->function);
        candidate.rank += (uint64_t)(*frame)->line << 16 | (uint16_t)(*frame)->column;
    }
    return candidate;
}

static struct sighting sighting_of(const struct input *input)
{
    const struct replay *replay = &input->replay;
    return (struct sighting){input->hash,
                             input->label,
                             input->known->key,
                             {replay->crash ^ replay->graph, replay->crash ^ replay->tail,
                              replay->crash, input->known->site},
                             replay->outcome};
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *x = a, *y = b;
    return COMPARE(y->members.count, x->members.count) ?: COMPARE(x->lead->hash, y->lead->hash);
}

struct error *groups_form(struct ledger *ledger, const input_list_t *judged, bool is_rough,
                          groups_t *ret, struct map *joined)
{
    AUTO(naming_free) struct naming naming = {ledger, is_rough};
    AUTO_VEC input_list_t crashing = {0};
    vec_each (input, judged) {
        if ((*input)->replay.outcome == OUTCOME_PASSED)
            map_add(&naming.passed, (*input)->hash);
        if (!(*input)->known)
            continue;
        vec_push(&crashing, *input);
        vec_push(&naming.sightings, sighting_of(*input));
    }
    TRY(naming_partition(&naming));
    for (size_t i = 0; i < crashing.count; i++) {
        size_t number = naming.sightings.items[i].candidate;
        if (number == ret->count)
            vec_push(ret, {{0}});
        vec_push(&ret->items[number].members, crashing.items[i]);
    }
    vec_each (group, ret) {
        group->lead = choose_lead(&group->members);
        vec_push(&naming.candidates, describe(group->lead));
    }
    TRY(naming_give_ids(&naming));
    map_free(joined);
    *joined = naming.joined;
    naming.joined = (struct map){0};
    vec_each (group, ret) {
        const struct claimant *candidate = &naming.candidates.items[group - ret->items];
        group->id = candidate->id;
        group->state = candidate->state;
        group->is_decided = candidate->is_decided;
    }
    vec_sort(ret, compare_groups);
    return NULL;
}

const bytes_t *group_reduced(const struct group *group, const bytes_t *original)
{
    return !group->reduced.count && crop_is_needed(original->count) ? original : &group->reduced;
}

char *group_title(const struct group *group)
{
    const struct input *lead = group->lead;
    AUTO_JSON json_t *crash = document_crash(&lead->known->crash, input_program(lead));
    AUTO_JSON json_t *bug = document_bug(crash, lead->replay.outcome, input_cause(lead)->depth);
    return xstrdup(document_string(bug, "title"));
}

void groups_free(groups_t *groups)
{
    vec_each (group, groups) {
        vec_free(&group->members);
        vec_free(&group->reduced);
        json_decref(group->explanation);
        json_decref(group->guarding);
    }
    vec_free(groups);
}
