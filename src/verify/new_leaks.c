/* A crash may have hidden an old leak. So a leak is the patch's only if another input allocates the
 * same block and frees it, and no passing input that the patch left alone loses it too. */
#include "verify/review.h"

#include "base/file.h"
#include "base/text.h"
#include "crash/sanitizer.h"
#include "explain/documents.h"
#include "ledger/baseline.h"
#include "verify/neighbours.h"

enum { LEAK_DEPTH = 4, MOST_WITNESSES = 24 };

/* Where a lost block was allocated: own code, innermost first. */
struct loss {
    place_t frames[LEAK_DEPTH];
    size_t depth;
};

typedef VEC(struct loss) losses_t;

static void parse_losses(const struct run *run, struct program *program, losses_t *ret)
{
    size_t start = MIN(run->report_start, run->output.count);
    AUTO_FREE char *report = xmemdup(run->output.items + start, run->output.count - start);
    for (char *rest = report, *line; (line = strsep(&rest, "\n"));) {
        struct report_frame frame;
        if (strstr(line, "irect leak of "))
            vec_push(ret, {{0}});
        if (!ret->count || !sanitizer_parse_frame(line, &frame) || !frame.module)
            continue;
        struct loss *loss = vec_last(ret);
        place_t place = program_module(program, frame.module)->tag | place_address(frame.offset);
        if (loss->depth < LEAK_DEPTH && program_is_own(program, place))
            loss->frames[loss->depth++] = place;
    }
}

/* *has_ended is false if the run did not come as far as the search for leaks. */
static struct error *find_losses(struct runner *runner, const struct sample *sample, losses_t *ret,
                                 bool *has_ended)
{
    struct target *target = runner_target(runner);
    const struct run *run;
    runner_set_input(runner, &sample->bytes, sample->suffix);
    TRY(runner_run(runner,
                   &(struct run_request){&sample->bytes, RUN_LEAKS, judge_plain_timeout(target)},
                   &run));
    if (run->outcome == OUTCOME_LEAK)
        parse_losses(run, target->program, ret);
    *has_ended = run->outcome == OUTCOME_LEAK || run->outcome == OUTCOME_PASSED;
    return NULL;
}

/* An unwinder may stop early, so the shorter stack decides. */
static bool losses_contain(const losses_t *losses, const struct loss *loss)
{
    vec_each (other, losses)
        if (other->depth &&
            !memcmp(other->frames, loss->frames, MIN(other->depth, loss->depth) * sizeof(place_t)))
            return true;
    return false;
}

struct inquiry {
    struct reviewer *reviewer;
    struct runner *runner;
    losses_t old; /* those that are known to be no patch's doing */
};

static void inquiry_free(struct inquiry *inquiry)
{
    vec_free(&inquiry->old);
}

static bool allocates(const struct inquiry *inquiry, const struct reach *reach,
                      const struct loss *loss)
{
    for (size_t i = 0; i < loss->depth; i++)
        if (!reach_has_place(reach, runner_target(inquiry->runner)->program, loss->frames[i]))
            return false;
    return reach->outcome == OUTCOME_PASSED;
}

struct testimony {
    size_t asked, freed;
    bool is_old;
};

static struct error *ask(struct inquiry *inquiry, const struct sample *witness,
                         const struct loss *loss, struct testimony *testimony, bool *loses_it)
{
    AUTO_VEC losses_t losses = {0};
    bool has_ended;
    TRY(find_losses(inquiry->runner, witness, &losses, &has_ended));
    *loses_it = losses_contain(&losses, loss);
    testimony->asked++;
    testimony->freed += has_ended && !*loses_it;
    return NULL;
}

/* One that ends sooner than it did may have taken the patch's way out. */
static bool is_left_alone(const struct control *control)
{
    return !control->is_turned_away &&
           (json_int_t)control->reach.blocks.count >=
               json_integer_value(json_object_get(control->before, "blocks"));
}

static struct error *ask_controls(struct inquiry *inquiry, const struct loss *loss,
                                  struct testimony *testimony)
{
    vec_each (control, &inquiry->reviewer->controls) {
        bool loses_it;
        if (testimony->is_old || testimony->asked == MOST_WITNESSES ||
            !allocates(inquiry, &control->reach, loss))
            continue;
        TRY(ask(inquiry, &control->sample, loss, testimony, &loses_it));
        testimony->is_old = loses_it && is_left_alone(control);
    }
    return NULL;
}

/* Without a passing input that allocates the block, the reproducer with harmless values may. */
static struct error *ask_neighbours(struct inquiry *inquiry, const struct cured *cured,
                                    const struct loss *loss, struct testimony *testimony)
{
    const struct sample *seed = cured->samples.items;
    AUTO_VEC slots_t slots = {0};
    AUTO(sample_free) struct sample witness = {0};
    AUTO(reach_free) struct reach reach = {0};
    memcpy(witness.suffix, seed->suffix, sizeof witness.suffix);
    slots_list(cured->has_reproducer ? cured->bug : NULL, &seed->bytes, &slots);
    vec_each (slot, &slots)
        for (uint64_t value = 0;
             value < 2 && !testimony->freed && testimony->asked < MOST_WITNESSES; value++) {
            bool loses_it;
            slot_write(slot, &seed->bytes, value, &witness.bytes);
            runner_set_input(inquiry->runner, &seed->bytes, seed->suffix);
            TRY(reach_trace(inquiry->runner, &witness.bytes, &reach));
            if (allocates(inquiry, &reach, loss))
                TRY(ask(inquiry, &witness, loss, testimony, &loses_it));
        }
    return NULL;
}

/* Such as "a.c:3 in new_row, from a.c:9 in parse". The caller frees it. */
static char *describe_loss(const struct inquiry *inquiry, const struct loss *loss)
{
    AUTO_JSON json_t *frames = json_array();
    bytes_t text = {0};
    size_t depth;
    const json_t *frame;
    for (size_t i = 0; i < loss->depth; i++)
        document_add_frames(frames, runner_target(inquiry->runner)->program, loss->frames[i]);
    json_array_foreach (frames, depth, frame)
        if (depth < LEAK_DEPTH - 1)
            text_append(&text, "%s%s (%s:%d)", depth ? " from " : "",
                        document_string(frame, "function"),
                        path_name(document_string(frame, "file")),
                        (int)json_integer_value(json_object_get(frame, "line")));
    return text_finish(&text);
}

static struct error *check_sample(struct inquiry *inquiry, const struct cured *cured,
                                  const struct sample *sample, bool *has_old)
{
    AUTO_VEC losses_t losses = {0};
    bool has_ended;
    TRY(find_losses(inquiry->runner, sample, &losses, &has_ended));
    vec_each (loss, &losses) {
        struct testimony testimony = {.is_old =
                                          !loss->depth || losses_contain(&inquiry->old, loss)};
        TRY(ask_controls(inquiry, loss, &testimony));
        if (!testimony.is_old && !testimony.freed)
            TRY(ask_neighbours(inquiry, cured, loss, &testimony));
        if (testimony.is_old || !testimony.freed) {
            vec_push(&inquiry->old, *loss);
            *has_old = true;
            continue;
        }
        AUTO_FREE char *where = describe_loss(inquiry, loss);
        review_object(cured->review, OBJECTION_LEAKS,
                      "%s now leaks a block that other inputs free, allocated in %s.", sample->name,
                      where);
        break;
    }
    return NULL;
}

/* As when a use after free is cured by never freeing. *ret is a sentence. */
static struct error *check_leak_free(struct inquiry *inquiry, char **ret)
{
    vec_each (control, &inquiry->reviewer->controls) {
        AUTO_VEC losses_t losses = {0};
        bool has_ended;
        if (*ret || !json_object_get(control->before, "is_leak_free"))
            continue;
        TRY(find_losses(inquiry->runner, &control->sample, &losses, &has_ended));
        if (!losses.count || !losses.items->depth)
            continue;
        AUTO_FREE char *where = describe_loss(inquiry, losses.items);
        *ret = xformat("%s had no leak before the patch, and now leaks a block allocated in %s.",
                       control->sample.name, where);
    }
    return NULL;
}

struct error *check_leaks(struct reviewer *reviewer, const cured_list_t *all)
{
    AUTO(inquiry_free) struct inquiry inquiry = {reviewer, reviewer->workers->runners[0]};
    AUTO_FREE char *new_leak = NULL;
    if (!baseline_sees_leaks(reviewer->workers->target)) {
        vec_each (cured, all)
            review_skipped(cured->review, "leaks, since LeakSanitizer is absent or off");
        return NULL;
    }
    TRY(check_leak_free(&inquiry, &new_leak));
    vec_each (cured, all) {
        size_t count = 0;
        bool has_old = false;
        if (new_leak)
            review_object(cured->review, OBJECTION_LEAKS, "%s", new_leak);
        for (; count < cured->samples.count && !cured->review->objection; count++)
            TRY(check_sample(&inquiry, cured, &cured->samples.items[count], &has_old));
        if (count)
            review_tried(cured->review, "%zu for leaks%s", count,
                         has_old ? " (some leak, but not by the patch as far as seen)" : "");
    }
    return NULL;
}
