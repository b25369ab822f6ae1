/* A crash may have hidden an old leak. So a leak is the patch's only if another input allocates the
 * same block and frees it, and no passing input that the patch left alone loses it too. */
#include "verify/review.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "ledger/baseline.h"
#include "run/leaks.h"
#include "verify/neighbours.h"

enum { LEAK_DEPTH = 4, MOST_WITNESSES = 24 };

/* How many of its frames tell one leak from another. */
static size_t depth_of(const struct leak *leak)
{
    return MIN(leak->frame_count, LEAK_DEPTH);
}

/* *has_ended is false if the run did not come as far as the search for leaks. */
static struct error *find_leaks(struct runner *runner, const struct sample *sample, leaks_t *ret,
                                bool *has_ended)
{
    struct target *target = runner_target(runner);
    const struct run *run;
    runner_set_input(runner, &sample->bytes, sample->suffix);
    TRY(runner_run(runner,
                   &(struct run_request){&sample->bytes, RUN_LEAKS, judge_plain_timeout(target)},
                   &run));
    if (run->outcome == OUTCOME_LEAK)
        leaks_parse(run, target->program, ret);
    *has_ended = run->outcome == OUTCOME_LEAK || run->outcome == OUTCOME_PASSED;
    return NULL;
}

/* An unwinder may stop early, so the shorter stack decides. */
static bool leaks_contain(const leaks_t *leaks, const struct leak *leak)
{
    vec_each (other, leaks)
        if (depth_of(other) && !memcmp(other->frames, leak->frames,
                                       MIN(depth_of(other), depth_of(leak)) * sizeof(place_t)))
            return true;
    return false;
}

struct leak_check {
    struct reviewer *reviewer;
    struct runner *runner;
    leaks_t old; /* those that are known to be no patch's doing */
};

static void leak_check_free(struct leak_check *leak_check)
{
    vec_free(&leak_check->old);
}

static bool allocates(const struct leak_check *leak_check, const struct reach *reach,
                      const struct leak *leak)
{
    for (size_t i = 0; i < depth_of(leak); i++)
        if (!reach_has_place(reach, runner_target(leak_check->runner)->program, leak->frames[i]))
            return false;
    return reach->outcome == OUTCOME_PASSED;
}

struct answers {
    size_t asked, freed;
    bool is_old;
};

static struct error *ask(struct leak_check *leak_check, const struct sample *witness,
                         const struct leak *leak, struct answers *answers, bool *loses_it)
{
    AUTO_VEC leaks_t leaks = {0};
    bool has_ended;
    TRY(find_leaks(leak_check->runner, witness, &leaks, &has_ended));
    *loses_it = leaks_contain(&leaks, leak);
    answers->asked++;
    answers->freed += has_ended && !*loses_it;
    return NULL;
}

/* One that ends sooner than it did may have taken the patch's way out. */
static bool is_left_alone(const struct control *control)
{
    return !control->is_turned_away &&
           (json_int_t)control->reach.blocks.count >= document_integer(control->before, "blocks");
}

static struct error *ask_controls(struct leak_check *leak_check, const struct leak *leak,
                                  struct answers *answers)
{
    vec_each (control, &leak_check->reviewer->controls) {
        bool loses_it;
        if (answers->is_old || answers->asked == MOST_WITNESSES ||
            !allocates(leak_check, &control->reach, leak))
            continue;
        TRY(ask(leak_check, &control->sample, leak, answers, &loses_it));
        answers->is_old = loses_it && is_left_alone(control);
    }
    return NULL;
}

/* Without a passing input that allocates the block, the reproducer with harmless values may. */
static struct error *ask_neighbours(struct leak_check *leak_check, const struct cured *cured,
                                    const struct leak *leak, struct answers *answers)
{
    const struct sample *seed = cured->samples.items;
    AUTO_VEC slots_t slots = {0};
    AUTO(sample_free) struct sample witness = {0};
    AUTO(reach_free) struct reach reach = {0};
    memcpy(witness.suffix, seed->suffix, sizeof witness.suffix);
    slots_list(cured->has_reproducer ? cured->bug : NULL, &seed->bytes, &slots);
    vec_each (slot, &slots)
        for (uint64_t value = 0; value < 2 && !answers->freed && answers->asked < MOST_WITNESSES;
             value++) {
            bool loses_it;
            slot_write(slot, &seed->bytes, value, &witness.bytes);
            runner_set_input(leak_check->runner, &seed->bytes, seed->suffix);
            TRY(reach_trace(leak_check->runner, &witness.bytes, &reach));
            if (allocates(leak_check, &reach, leak))
                TRY(ask(leak_check, &witness, leak, answers, &loses_it));
        }
    return NULL;
}

/* Such as "a.c:3 in new_row, from a.c:9 in parse". The caller frees it. */
static char *describe_loss(const struct leak_check *leak_check, const struct leak *leak)
{
    AUTO_JSON json_t *frames = json_array();
    bytes_t text = {0};
    size_t depth;
    const json_t *frame;
    for (size_t i = 0; i < depth_of(leak); i++)
        document_add_frames(frames, runner_target(leak_check->runner)->program, leak->frames[i]);
    json_array_foreach (frames, depth, frame)
        if (depth < LEAK_DEPTH - 1)
            text_append(
                &text, "%s%s (%s:%d)", depth ? " from " : "", document_string(frame, "function"),
                path_name(document_string(frame, "file")), (int)document_integer(frame, "line"));
    return text_finish(&text);
}

static struct error *check_sample(struct leak_check *leak_check, const struct cured *cured,
                                  const struct sample *sample, bool *has_old)
{
    AUTO_VEC leaks_t leaks = {0};
    bool has_ended;
    TRY(find_leaks(leak_check->runner, sample, &leaks, &has_ended));
    vec_each (leak, &leaks) {
        struct answers answers = {.is_old =
                                      !depth_of(leak) || leaks_contain(&leak_check->old, leak)};
        TRY(ask_controls(leak_check, leak, &answers));
        if (!answers.is_old && !answers.freed)
            TRY(ask_neighbours(leak_check, cured, leak, &answers));
        if (answers.is_old || !answers.freed) {
            vec_push(&leak_check->old, *leak);
            *has_old = true;
            continue;
        }
        AUTO_FREE char *where = describe_loss(leak_check, leak);
        review_object(cured->review, OBJECTION_LEAKS,
                      "%s now leaks a block that other inputs free, allocated in %s.", sample->name,
                      where);
        break;
    }
    return NULL;
}

/* As when a use after free is cured by never freeing. *ret is a sentence. */
static struct error *check_leak_free(struct leak_check *leak_check, char **ret)
{
    vec_each (control, &leak_check->reviewer->controls) {
        AUTO_VEC leaks_t leaks = {0};
        bool has_ended;
        if (*ret || !json_object_get(control->before, "is_leak_free"))
            continue;
        TRY(find_leaks(leak_check->runner, &control->sample, &leaks, &has_ended));
        if (!leaks.count || !depth_of(leaks.items))
            continue;
        AUTO_FREE char *where = describe_loss(leak_check, leaks.items);
        *ret = xformat("%s had no leak before the patch, and now leaks a block allocated in %s.",
                       control->sample.name, where);
    }
    return NULL;
}

struct error *check_leaks(struct reviewer *reviewer, const cured_list_t *all)
{
    AUTO(leak_check_free) struct leak_check leak_check = {reviewer, reviewer->workers->runners[0]};
    AUTO_FREE char *new_leak = NULL;
    if (!baseline_sees_leaks(reviewer->workers->target)) {
        vec_each (cured, all)
            review_skipped(cured->review, "leaks, since LeakSanitizer is absent or off");
        return NULL;
    }
    TRY(check_leak_free(&leak_check, &new_leak));
    vec_each (cured, all) {
        size_t count = 0;
        bool has_old = false;
        if (new_leak)
            review_object(cured->review, OBJECTION_LEAKS, "%s", new_leak);
        for (; count < cured->samples.count && !cured->review->objection; count++)
            TRY(check_sample(&leak_check, cured, &cured->samples.items[count], &has_old));
        if (count)
            review_tried(cured->review, "%zu for leaks%s", count,
                         has_old ? " (some leak, but not by the patch as far as seen)" : "");
    }
    return NULL;
}
