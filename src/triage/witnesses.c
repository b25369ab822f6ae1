/* Within one program a function's name and a line tell a place. Two harnesses may well share both,
 * so every key here takes in the file too. A key of 0 means that a place has no line.
 *
 * A cause's own keys also depend on columns, and on how a file's path is spelt. So each has a twin
 * that is made of lines alone, and that holds only for faults on the same lines. */
#include "triage/witnesses.h"

#include "group/guess.h"
#include "triage/work.h"

#include <inttypes.h>

/* What one candidate did in one guess. */
struct tally {
    const struct attempt *attempt;
    const struct input *last;
    uint64_t guess, flaw, fault;
    size_t samples, results[REPAIR_RESULT_COUNT];
    bool is_doubted;
};

typedef VEC(struct tally) tallies_t;

/* The same for a/../lib/x.c and lib/x.c. */
static uint64_t hash_path(uint64_t hash, const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_VEC words_t names = {0};
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));)
        if (!strcmp(name, "..") && names.count && strcmp(*vec_last(&names), "..") != 0)
            names.count--;
        else if (*name && strcmp(name, ".") != 0)
            vec_push(&names, name);
    vec_each (name, &names)
        hash = hash_text(hash, *name);
    return hash;
}

static uint64_t with_file(uint64_t key, const struct source_frame *frame)
{
    return key && frame && frame->file && frame->line ? hash_path(key, frame->file) : 0;
}

static uint64_t with_line(uint64_t key, const struct source_frame *frame)
{
    return with_file(key, frame) ? hash_number(with_file(key, frame), frame->line) : 0;
}

static void add_key(json_t *witnesses, const char *kind, uint64_t key)
{
    char text[sizeof key * 2 + 1];
    snprintf(text, sizeof text, "%016" PRIx64, key);
    if (key)
        json_object_set_new(json_object_get(witnesses, kind), text, json_true());
}

static uint64_t cycle_key(const struct crash *crash, struct program *program)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < crash->frame_count; i++)
        sum += with_line(1, program_own_frame(program, crash->frames[i]));
    return sum;
}

/* The kind of fault, and the lines that are at fault: all of them, if the cause is not known. */
static uint64_t fault_key(const struct sample *sample, struct program *program)
{
    const struct cause *cause = sample->cause;
    uint64_t key = hash_number(guess_line(sample->crash, cause, program), guess_flaw(sample));
    AUTO_VEC own_frames_t frames = crash_own_frames(cause_fault(cause, sample->crash), program,
                                                    cause->flaw ? cause->depth : SIZE_MAX);
    vec_each (frame, &frames)
        key = cause->flaw ? with_file(key, *frame) : with_line(key, *frame);
    if (cause->test)
        key = with_file(key, program_own_frame(program, cause->test));
    return frames.count ? key : 0;
}

static uint64_t add_violation(json_t *witnesses, const struct violation *violation, uint64_t fault,
                              struct program *program)
{
    struct spot spot = {violation->place, violation->level};
    /* That of a wrap is only where the block was made, which may be a harness's allocator. */
    bool has_other = violation->other && violation->kind != VIOLATION_WRAP;
    const struct source_frame *place = program_frame(program, spot),
                              *other =
                                  has_other ? program_own_frame(program, violation->other) : place;
    uint64_t key = with_file(with_file(violation->key, place), other);
    add_key(witnesses, "violation", key);
    if (violation->kind && fault)
        add_key(witnesses, "violation",
                with_line(with_line(hash_number(fault, violation->kind), place), other));
    return key;
}

/* Returns the key of the sample's guess. */
static uint64_t add_cause(json_t *witnesses, const struct sample *sample, uint64_t fault,
                          struct program *program)
{
    const struct cause *cause = sample->cause;
    if (sample->crash->has_cycle) {
        add_key(witnesses, "cycle", cycle_key(sample->crash, program));
        return 0;
    }
    uint64_t key =
        cause->violation.place ? add_violation(witnesses, &cause->violation, fault, program) : 0;
    if (key || !fault)
        return key;
    key = hash_number(hash_number(fault, guess_identity(sample->crash, cause, program)),
                      cause->is_produced_in_bulk ? 0 : cause->producer);
    add_key(witnesses, "cause", key);
    return key;
}

static void count_attempts(const struct input *input, struct tally blank, struct map *numbers,
                           tallies_t *tallies)
{
    vec_each (attempt, &input->attempts) {
        size_t number = map_number(numbers, hash_number(attempt->candidate.key, blank.guess));
        if (number == tallies->count)
            vec_push(tallies, blank);
        struct tally *tally = &tallies->items[number];
        if (!tally->attempt || attempt->result == REPAIR_CURED)
            tally->attempt = attempt;
        tally->samples += tally->last != input;
        tally->last = input;
        tally->results[attempt->result]++;
        /* A mere number has been put to the passing runs only if it joined two guesses. */
        tally->is_doubted |=
            attempt->is_refuted ||
            (attempt->is_number && attempt->candidate.key != input->placement.candidate);
    }
}

/* As in group/cover.c, faults of two kinds are alike only if one patch cured both. */
static void add_candidate(json_t *witnesses, const struct tally *tally, struct program *program)
{
    const struct candidate *candidate = &tally->attempt->candidate;
    const struct source_frame *place = program_own_frame(program, candidate->place);
    uint64_t key = with_file(candidate->key, place);
    add_key(witnesses, "origin", key ? hash_number(key, tally->flaw) : 0);
    if (!tally->results[REPAIR_CURED])
        return;
    const struct source_frame *patched = program_own_frame(program, candidate->patch.point.place);
    add_key(witnesses, "cure", with_line(key, patched));
    if (tally->fault)
        add_key(witnesses, "cure",
                with_line(with_line(hash_number(tally->fault, candidate->action), place), patched));
    if (candidate->action == ACTION_CONSTRAIN && !tally->attempt->is_number)
        add_key(witnesses, "checks", with_line(1, patched));
}

json_t *witnesses_describe(const struct group *group)
{
    json_t *witnesses = json_pack("{s{} s{} s{} s{} s{} s{}}", "violation", "cycle", "cure",
                                  "origin", "cause", "checks");
    AUTO(map_free) struct map numbers = {0};
    AUTO(map_free) struct map sizes = {0};
    AUTO_VEC tallies_t tallies = {0};
    vec_reserve(&tallies, 1);
    vec_each (member, &group->members) {
        const struct input *input = *member;
        if (!input->known || !(input == group->lead || input_cause(input)->flaw))
            continue;
        const struct sample sample = {&input->known->crash, input_cause(input)};
        uint64_t fault = fault_key(&sample, input_program(input)),
                 guess = add_cause(witnesses, &sample, fault, input_program(input));
        *map_at(&sizes, guess) += input->attempts.count > 0;
        count_attempts(input,
                       (struct tally){.guess = guess, .flaw = guess_flaw(&sample), .fault = fault},
                       &numbers, &tallies);
    }
    vec_each (tally, &tallies)
        if (!tally->is_doubted && 2 * tally->samples > map_get(&sizes, tally->guess) &&
            cover_results_hold(tally->results, tally->attempt->is_number))
            add_candidate(witnesses, tally, input_program(tally->last));
    return witnesses;
}
