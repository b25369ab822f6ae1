/* A group takes the id that most of its inputs had before, so ids survive new inputs, moved files
 * and rebuilds. A group of inputs never seen before gets an id from the names of its functions,
 * which is likely to be the same in another folder too. */
#include "ledger/ids.h"
#include "triage/state.h"

#define LABEL_OF_ID(number) (1UL << 63 | (number))

struct naming {
    struct triage *triage;
    verdicts_t verdicts;
    struct map taken;
    struct map merging; /* the labels that would join earlier groups */
};

static const struct verdict *verdict_of(const struct naming *naming, const struct input *input)
{
    static const struct verdict none;
    size_t position = vec_count_at_most(&naming->verdicts, input->hash);
    return position && naming->verdicts.items[position - 1].hash == input->hash
               ? &naming->verdicts.items[position - 1]
               : &none;
}

/* Counts votes for ids under keys, and keeps each key's winner. */
struct poll {
    struct map votes, winners;
};

static void poll_free(struct poll *poll)
{
    map_free(&poll->votes);
    map_free(&poll->winners);
}

static void vote(struct poll *poll, uint64_t key, uint64_t choice)
{
    uint64_t votes = ++*map_at(&poll->votes, hash_number(key, choice)),
             *winner = map_at(&poll->winners, key);
    if (!*winner || votes > map_get(&poll->votes, hash_number(key, *winner)))
        *winner = choice;
}

/* What decides how well a triage groups. */
static json_t *describe_means(const struct triage *triage)
{
    const struct target *target = triage->crew.target;
    return json_pack("{ss sb sb sb}", "method", triage->options->method.name, "thorough",
                     triage->options->effort > 0, "traced", !target->untraced_reason, "sanitized",
                     target->has_sanitizer);
}

struct error *name_groups_settle(struct triage *triage)
{
    AUTO_JSON json_t *means = triage->is_partial ? json_object() : describe_means(triage);
    return store_set(triage->store, "settled_means", means);
}

/* Groups that the user has seen apart may be in a tracker by now, so more inputs do not join them.
 * Other means may, and so may the triage that completes a partial one. */
static struct error *find_merging_labels(struct naming *naming)
{
    struct triage *triage = naming->triage;
    AUTO_JSON json_t *means = describe_means(triage);
    AUTO_JSON json_t *earlier = NULL;
    TRY(store_get(triage->store, "settled_means", &earlier));
    if (!json_equal(means, earlier))
        return NULL;
    AUTO(map_free) struct map first_ids = {0};
    vec_each (index, &triage->crashing) {
        const struct input *input = &triage->inputs.items[*index];
        uint64_t id = id_number(verdict_of(naming, input)->settled),
                 *first = map_at(&first_ids, input->label);
        *first = *first ?: id;
        if (id && id != *first)
            map_add(&naming->merging, input->label);
    }
    return NULL;
}

/* The id that the user has bound the input to, or else its last one if it must keep that. */
static uint64_t bound_id(const struct naming *naming, const struct input *input,
                         bool is_provisional)
{
    const struct verdict *verdict = verdict_of(naming, input);
    bool stays = is_provisional || map_find(&naming->merging, input->label);
    return id_number(verdict->pinned) ?: stays ? id_number(verdict->settled) : 0;
}

/* An input that is not bound goes with the bound inputs of its group that it is most like. */
static void respect_decisions(struct naming *naming, bool is_provisional)
{
    struct triage *triage = naming->triage;
    AUTO(poll_free) struct poll poll = {0};
    for (int assigns = 0; assigns < 2; assigns++)
        vec_each (index, &triage->crashing) {
            struct input *input = &triage->inputs.items[*index];
            uint64_t id = bound_id(naming, input, is_provisional), crash = input->replay.crash;
            uint64_t likenesses[] = {crash ^ input->replay.graph, crash ^ input->replay.tail, crash,
                                     input->known->site, 0};
            for (size_t i = 0; i < COUNT_OF(likenesses); i++) {
                if (assigns)
                    id = id ?: map_get(&poll.winners, hash_number(input->label, likenesses[i]));
                else if (id)
                    vote(&poll, hash_number(input->label, likenesses[i]), id);
            }
            if (assigns)
                input->label = id ? LABEL_OF_ID(id) : input->label & ~LABEL_OF_ID(0);
        }
}

/* A lead crashes at the group's main site, steadily, and is well understood, quick and small. */
static bool leads_better(const struct input *a, const struct input *b, uint64_t site)
{
    const uint64_t demerits[][2] = {
        {a->known->site != site, b->known->site != site},
        {a->replay.outcome, b->replay.outcome},
        {a->replay.mode, b->replay.mode},
        {a->joins & SIGNAL_UNCHECKED, b->joins & SIGNAL_UNCHECKED},
        {!a->origin, !b->origin},
        {a->replay.cost, b->replay.cost},
        {a->size, b->size},
        {a->replay.blocks, b->replay.blocks},
    };
    for (size_t i = 0; i < COUNT_OF(demerits); i++)
        if (demerits[i][0] != demerits[i][1])
            return demerits[i][0] < demerits[i][1];
    return false;
}

static void choose_lead(const struct triage *triage, struct group *group)
{
    AUTO(poll_free) struct poll poll = {0};
    const struct input *inputs = triage->inputs.items;
    vec_each (member, &group->members)
        vote(&poll, 0, inputs[*member].known->site);
    uint64_t site = map_get(&poll.winners, 0);
    group->lead = group->members.items[0];
    vec_each (member, &group->members)
        if (leads_better(&inputs[*member], &inputs[group->lead], site))
            group->lead = *member;
}

static void form_groups(struct triage *triage)
{
    AUTO(map_free) struct map numbers = {0};
    vec_each (index, &triage->crashing) {
        uint64_t label = triage->inputs.items[*index].label;
        size_t number = map_number(&numbers, label);
        if (number == triage->groups.count)
            vec_push(&triage->groups,
                     {.id = label >> 63 ? id_from_number(label) : (struct bug_id){""}});
        vec_push(&triage->groups.items[number].members, *index);
    }
    vec_each (group, &triage->groups)
        choose_lead(triage, group);
}

struct claim {
    uint64_t rank; /* first, for sorting: the most inputs first */
    struct group *group;
    uint64_t id;
};

static int compare_claims(const void *a, const void *b)
{
    const struct claim *x = a, *y = b;
    return COMPARE(x->rank, y->rank) ?: COMPARE(x->id, y->id) ?: COMPARE(x->group, y->group);
}

static void inherit_ids(struct naming *naming)
{
    struct triage *triage = naming->triage;
    AUTO_VEC VEC(struct claim) claims = {0};
    AUTO(map_free) struct map given = {0};
    vec_each (group, &triage->groups) {
        AUTO(map_free) struct map counts = {0};
        vec_each (member, &group->members)
            ++*map_at(&counts,
                      id_number(verdict_of(naming, &triage->inputs.items[*member])->settled));
        group->is_new = !*group->id.text && map_get(&counts, 0) == group->members.count;
        map_add(&given, id_number(group->id));
        map_each (entry, &counts)
            vec_push(&claims, {~entry->value, group, entry->key});
    }
    vec_sort(&claims, compare_claims);
    vec_each (claim, &claims)
        if (claim->id && !*claim->group->id.text && map_add(&given, claim->id))
            claim->group->id = id_from_number(claim->id);
}

/* Sets the claim's rank from the lines of the frames at fault, and its id from their names. */
static void fingerprint(const struct triage *triage, struct claim *claim)
{
    const struct input *lead = &triage->inputs.items[claim->group->lead];
    const struct crash *crash = &lead->known->crash;
    AUTO_VEC own_frames_t frames =
        crash_own_frames(crash, triage_program(triage), lead->origin ? lead->origin->depth : 1);
    claim->id = lead->origin && lead->origin->flaw ? lead->origin->flaw : hash_text(0, crash->kind);
    vec_each (frame, &frames) {
        claim->id = hash_text(claim->id, (*frame)->function);
        claim->rank += (uint64_t)(*frame)->line << 16 | (uint16_t)(*frame)->column;
    }
}

/* Groups with one fingerprint get their ids in the order of their lines, which edits elsewhere
 * keep. */
static void create_ids(struct naming *naming)
{
    AUTO_VEC VEC(struct claim) claims = {0};
    vec_each (group, &naming->triage->groups)
        if (!*group->id.text) {
            vec_push(&claims, {.group = group});
            fingerprint(naming->triage, vec_last(&claims));
        }
    vec_sort(&claims, compare_claims);
    vec_each (claim, &claims)
        claim->group->id = id_create(claim->id, &naming->taken);
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *x = a, *y = b;
    return COMPARE(y->members.count, x->members.count) ?: strcmp(x->id.text, y->id.text);
}

struct error *name_groups(struct triage *triage, bool is_provisional)
{
    struct naming naming = {triage};
    struct error *error = results_list_verdicts(triage->store, &naming.verdicts)
                              ?: ids_in_use(triage->store, &naming.verdicts, &naming.taken);
    error = error ?: find_merging_labels(&naming);
    if (!error) {
        respect_decisions(&naming, is_provisional);
        form_groups(triage);
        inherit_ids(&naming);
        create_ids(&naming);
        vec_sort(&triage->groups, compare_groups);
    }
    vec_free(&naming.verdicts);
    map_free(&naming.taken);
    map_free(&naming.merging);
    return error;
}

void groups_free(struct triage *triage)
{
    vec_each (group, &triage->groups) {
        vec_free(&group->members);
        vec_free(&group->reduced);
        json_decref(group->dossier);
    }
    vec_free(&triage->groups);
    vec_each (input, &triage->inputs)
        input->label = 0;
}
