#include "triage/hangs.h"

#include "base/hash.h"

enum { WITNESSES = 2 }; /* that must time out in a loop before any input is spared */

struct suspect {
    uint64_t loop;
    uint64_t rounds_left; /* 0 while it is not known */
    struct input *input;
    bool is_measured, is_judged;
};

typedef VEC(struct suspect) suspects_t;

/* What the judged inputs of one loop have shown. */
struct record {
    size_t hung;
    uint64_t fewest_hung, most_ended; /* rounds left */
};

static bool has_hung(const struct suspect *suspect)
{
    const struct input *input = suspect->input;
    return input->replay.outcome == OUTCOME_TIMEOUT && input->known &&
           input->known->site == suspect->loop;
}

static struct record read_record(const struct suspect *first, const struct suspect *end)
{
    struct record record = {0, ROUNDS_ENDLESS};
    for (const struct suspect *suspect = first; suspect < end; suspect++) {
        if (!suspect->is_judged)
            continue;
        record.hung += has_hung(suspect);
        if (!has_hung(suspect))
            record.most_ended = MAX(record.most_ended, suspect->rounds_left);
        else if (suspect->rounds_left)
            record.fewest_hung = MIN(record.fewest_hung, suspect->rounds_left);
    }
    return record;
}

static bool is_spared(const struct suspect *suspect, const struct record *record)
{
    return record->hung >= WITNESSES && suspect->rounds_left >= record->fewest_hung &&
           suspect->rounds_left > record->most_ended;
}

static int compare_suspects(const void *a, const void *b)
{
    const struct suspect *x = a, *y = b;
    return COMPARE(x->loop, y->loop)                   ?:
           COMPARE(x->rounds_left, y->rounds_left)     ?:
           COMPARE(x->input->size, y->input->size)     ?:
                                                       COMPARE(x->input->hash, y->input->hash);
}

static const struct suspect *end_of_loop(const suspects_t *suspects, const struct suspect *first)
{
    const struct suspect *end = first;
    while (end <= vec_last(suspects) && end->loop == first->loop)
        end++;
    return end;
}

static struct error *compute_rounds(struct job *job)
{
    struct cause cause;
    TRY(cause_find(job->runner, job->bytes, &job->input->known->crash, &cause));
    vec_assign(&job->result, &cause.rounds_left, sizeof cause.rounds_left);
    return NULL;
}

static struct error *apply_rounds(struct job *job)
{
    struct suspect *suspect = (struct suspect *)map_get(job->context, (uintptr_t)job->input);
    return work_read_result(job, &suspect->rounds_left, sizeof suspect->rounds_left);
}

/* Only in loops that are known to hang: most long runs simply end. */
static struct error *measure(struct engine *engine, suspects_t *suspects)
{
    AUTO(map_free) struct map hung = {0};
    AUTO(map_free) struct map waiting = {0};
    AUTO(map_free) struct map by_input = {0};
    AUTO_VEC input_list_t inputs = {0};
    vec_each (suspect, suspects)
        if (!suspect->is_judged || has_hung(suspect))
            map_add(suspect->is_judged ? &hung : &waiting, suspect->loop);
    vec_each (suspect, suspects)
        if (!suspect->is_measured && has_hung(suspect) && map_find(&hung, suspect->loop) &&
            map_find(&waiting, suspect->loop)) {
            suspect->is_measured = true;
            *map_at(&by_input, (uintptr_t)suspect->input) = (uintptr_t)suspect;
            vec_push(&inputs, suspect->input);
        }
    struct work work = {"loops",        hash_text(0, "rounds"), true,
                        compute_rounds, apply_rounds,           &by_input};
    return work_run(engine, &work, &inputs);
}

/* Up to `most` of each loop that are not spared, those nearest to their end first. */
static void choose(suspects_t *suspects, size_t most, input_list_t *ret)
{
    ret->count = 0;
    vec_sort(suspects, compare_suspects);
    for (struct suspect *next = suspects->items; next <= vec_last(suspects);) {
        const struct suspect *end = end_of_loop(suspects, next);
        struct record record = read_record(next, end);
        for (size_t start = ret->count; next < end; next++)
            if (!next->is_judged && !is_spared(next, &record) && ret->count - start < most) {
                next->is_judged = true;
                vec_push(ret, next->input);
            }
    }
}

struct error *hangs_settle(struct engine *engine, const input_list_t *all, hang_judge *judge,
                           void *context, input_list_t *unsettled)
{
    AUTO_VEC suspects_t suspects = {0};
    AUTO_VEC input_list_t round = {0};
    vec_each (input, all)
        if ((*input)->replay.is_presumed)
            vec_push(&suspects, {(*input)->known->site, 0, *input});
    for (size_t most = WITNESSES; suspects.count; most *= 2) {
        choose(&suspects, most, &round);
        if (!round.count)
            break;
        TRY(judge(context, &round));
        vec_each (input, &round)
            if ((*input)->replay.is_presumed) {
                vec_push(unsettled, *input);
                (*input)->known = NULL;
            }
        if (!target_found_libraries(engine->crew.target))
            TRY(measure(engine, &suspects));
    }
    return NULL;
}
