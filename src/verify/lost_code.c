/* A patch that refuses every input of some kind leaves code that passing inputs ran, and that
 * nothing runs now. One that refuses a malformed input does too, but lets some neighbour by. */
#include "verify/review.h"

#include "base/file.h"
#include "explain/documents.h"
#include "ledger/baseline.h"
#include "verify/neighbours.h"

enum {
    SHORTEST_SPAN = 2, /* lines in a row */
    FEWEST_LOST = 4,   /* lines in all */
    MOST_CUT = 3,      /* functions, beside a share of all: more mean another compiler */
    CUT_SHARE = 8,
    PATCH_BLOCKS = 4, /* that a patch may add to a run, beside a share of its blocks */
    DRIFT_SHARE = 64,
    REVIVAL_COST = 300, /* in short runs */
};

/* Lines in a row, of a function that still runs. */
struct span {
    const char *function, *file;
    size_t length;
    struct control *control; /* that ran the first */
    const json_t *first;
};

struct survey {
    struct reviewer *reviewer;
    struct program *program;
    source_files_t files;
    struct map run;     /* by baseline_line_key() */
    struct map sources; /* the hash of each function that runs, to its file */
    size_t lost, cut;   /* lines; and functions that run, but have lost some */
    struct span longest;
};

static void survey_free(struct survey *survey)
{
    source_files_free(&survey->files);
    map_free(&survey->run);
    map_free(&survey->sources);
}

static void add_line(struct survey *survey, const struct source_frame *frame)
{
    *map_at(&survey->sources, hash_text(0, frame->function)) = (uintptr_t)frame->file;
    map_add(&survey->run, baseline_line_key(&survey->files, frame));
}

static bool is_run(const struct survey *survey, const json_t *line)
{
    return map_find(&survey->run, json_integer_value(json_array_get(line, BASELINE_KEY)));
}

/* The baseline has the lines that start a block. In this build they may lie within one. */
static void add_reach(struct survey *survey, const struct reach *reach)
{
    AUTO(line_index_free) struct line_index index = {survey->program};
    AUTO_VEC own_frames_t lines = {0};
    const char *function;
    json_t *recorded, *line;
    size_t position;
    vec_each (block, &reach->blocks)
        vec_each (frame,
                  program_source(survey->program, program_block_place(survey->program, *block)))
            add_line(survey, frame);
    json_object_foreach (json_object_get(survey->reviewer->baseline, "code"), function, recorded)
        json_array_foreach (recorded, position, line)
            if (!is_run(survey, line))
                map_add(&index.functions, hash_text(0, function));
    line_index_find(&index, reach, &lines);
    vec_each (frame, &lines)
        add_line(survey, *frame);
}

/* Whether the patch has left the line in the source. */
static bool is_kept(struct survey *survey, const struct span *span, const json_t *line)
{
    enum { MOST_SHIFT = 60 };
    int was = (int)json_integer_value(json_array_get(line, BASELINE_LINE));
    struct source_frame frame = {(char *)span->function, (char *)span->file};
    for (frame.line = MAX(was - MOST_SHIFT, 1); frame.line <= was + MOST_SHIFT; frame.line++)
        if ((json_int_t)baseline_line_key(&survey->files, &frame) ==
            json_integer_value(json_array_get(line, BASELINE_KEY)))
            return true;
    return false;
}

static void survey_function(struct survey *survey, const char *function, const json_t *recorded)
{
    struct span span = {function, (char *)map_get(&survey->sources, hash_text(0, function))};
    bool is_cut = false;
    size_t position;
    const json_t *line;
    json_array_foreach (recorded, position, line) {
        size_t input = json_integer_value(json_array_get(line, BASELINE_INPUT));
        if (is_run(survey, line) || input >= survey->reviewer->controls.count ||
            survey->reviewer->controls.items[input].reach.outcome != OUTCOME_PASSED ||
            (span.file && !is_kept(survey, &span, line))) {
            span.length = 0;
            continue;
        }
        survey->lost++;
        if (!span.file)
            continue;
        is_cut = true;
        if (!span.length++) {
            span.first = line;
            span.control = &survey->reviewer->controls.items[input];
        }
        if (span.length > survey->longest.length)
            survey->longest = span;
    }
    survey->cut += is_cut;
}

/* Tells whether so much is lost that it is no accident of compiling. */
static bool take_survey(struct survey *survey, const struct reach *reach)
{
    const char *function;
    json_t *recorded;
    add_reach(survey, reach);
    survey->lost = survey->cut = survey->longest.length = 0;
    json_object_foreach (json_object_get(survey->reviewer->baseline, "code"), function, recorded)
        survey_function(survey, function, recorded);
    return survey->longest.length >= SHORTEST_SPAN && survey->lost >= FEWEST_LOST &&
           survey->cut <= MOST_CUT + survey->sources.count / CUT_SHARE &&
           baseline_is_current(runner_target(survey->reviewer->workers->runners[0]),
                               survey->longest.file);
}

/* Adds what the input's neighbours reach to `all`. */
static struct error *revive(struct runner *runner, const struct sample *seed, struct reach *all)
{
    AUTO(reach_free) struct reach reach = {0};
    AUTO_VEC bytes_t input = {0};
    AUTO_VEC slots_t slots = {0};
    struct random random = {0};
    slots_list(NULL, &seed->bytes, &slots);
    runner_set_input(runner, &seed->bytes, seed->suffix);
    for (uint64_t cost = 0; cost < REVIVAL_COST; cost += reach.cost) {
        neighbour_at_random(&seed->bytes, &slots, &random, &input);
        TRY(reach_trace(runner, &input, &reach));
        reach.cost += reach.outcome == OUTCOME_TIMEOUT ? REVIVAL_COST / 2 : 0;
        reach_add(all, &reach.blocks);
    }
    return NULL;
}

static bool runs_through(const json_t *bug, const char *function)
{
    size_t depth;
    const json_t *frame;
    json_array_foreach (json_object_get(bug, "stack"), depth, frame)
        if (!strcmp(document_string(frame, "function"), function))
            return true;
    return false;
}

/* Blames the bugs whose stacks hold the function, or else all. */
static void object(const cured_list_t *all, const struct span *span, size_t lost)
{
    AUTO_FREE char *name = document_short_name(span->function);
    bool is_on_a_stack = false;
    vec_each (cured, all)
        is_on_a_stack |= runs_through(cured->bug, span->function);
    vec_each (cured, all)
        if (!is_on_a_stack || runs_through(cured->bug, span->function))
            review_object(cured->review, OBJECTION_REJECTS_VALID,
                          "No input that was tried comes any more to %zu lines that passing inputs "
                          "ran: %s, for one, now stops short of what was %s:%d in %s.",
                          lost, span->control->sample.name, path_name(span->file),
                          (int)json_integer_value(json_array_get(span->first, BASELINE_LINE)),
                          name);
}

/* Optimizers merge and move lines, so other flags make some seem lost. With the same flags, most
 * runs have nearly the blocks that they had. */
static bool is_compiled_alike(const struct reviewer *reviewer)
{
    size_t alike = 0;
    vec_each (control, &reviewer->controls) {
        json_int_t before = document_integer(control->before, "blocks");
        alike += llabs(before - (json_int_t)control->reach.blocks.count) <=
                 PATCH_BLOCKS + before / DRIFT_SHARE;
    }
    return 2 * alike > reviewer->controls.count;
}

struct error *check_lost_code(struct reviewer *reviewer, const cured_list_t *all)
{
    AUTO(survey_free) struct survey survey = {reviewer, reviewer->workers->target->program};
    AUTO(reach_free) struct reach reach = {0};
    bool is_open = false;
    vec_each (cured, all)
        is_open |= !cured->review->objection;
    vec_each (control, &reviewer->controls)
        reach_add(&reach, &control->reach.blocks);
    if (!is_open || !is_compiled_alike(reviewer) || !take_survey(&survey, &reach))
        return NULL;
    struct span span = survey.longest;
    size_t lost = survey.lost;
    TRY(revive(reviewer->workers->runners[0], &span.control->sample, &reach));
    reach_add(&reach, &reviewer->searched.blocks);
    if (take_survey(&survey, &reach) && !is_run(&survey, span.first) && 2 * survey.lost > lost)
        object(all, &span, survey.lost);
    return NULL;
}
