/* Coverage alone ranks whatever ran only in the crash, which is mostly what follows the mistake. A
 * missing check lies where the bad value passed, so a line's part in that counts as well. */
#include "explain/suspects.h"

#include "explain/diagnosis.h"
#include "explain/documents.h"

#include <math.h>

enum { SHOWN = 8, RECENT_BLOCKS = 1000, RECENCY_SCALE = 50, STACK_FRAMES = 8, FEW_RUNS = 8 };

struct candidate {
    double score;
    size_t order;
    json_t *frame;
    const char *role;
    double separation;
};

struct ranking {
    const struct suspect_evidence *evidence;
    struct program *program;
    VEC(struct candidate) candidates;
    VEC(struct map_entry) blocks; /* place and id, by place */
};

/* The share of passing runs that did not run the block; negative if there were none. */
static double separation(const struct suspect_evidence *evidence, uint32_t block)
{
    const struct contrast contrasts[] = {evidence->near, evidence->corpus};
    double sum = 0, kinds = 0;
    for (size_t i = 0; i < COUNT_OF(contrasts); i++)
        if (contrasts[i].total) {
            sum += 1 - (double)map_get(contrasts[i].counts, block) / (double)contrasts[i].total;
            kinds++;
        }
    return kinds ? sum / kinds : -1;
}

static double separation_at(const struct ranking *ranking, place_t place)
{
    size_t position = vec_count_at_most(&ranking->blocks, place);
    const struct map_entry *blocks = ranking->blocks.items;
    return blocks && position ? separation(ranking->evidence, blocks[position - 1].value) : -1;
}

/* `weight` is the score of a line that no passing run reached, and `floor` the part of it that is
 * left if all did. Takes `frame`. */
static void add(struct ranking *ranking, json_t *frame, place_t place, const char *role,
                double weight, double floor)
{
    double apart = separation_at(ranking, place);
    if (frame)
        vec_push(&ranking->candidates, {weight * (floor + (1 - floor) * (apart < 0 ? 0.5 : apart)),
                                        ranking->candidates.count, frame, role, apart});
}

static void add_stack(struct ranking *ranking)
{
    const struct crash *crash = ranking->evidence->crash;
    unsigned depth = 0, owner = ranking->evidence->cause->depth;
    for (size_t i = 0; i < crash->frame_count && depth < STACK_FRAMES; i++) {
        json_t *frames = json_array(), *frame;
        size_t index;
        document_add_frames(frames, ranking->program, crash->frames[i]);
        json_array_foreach (frames, index, frame) {
            depth++;
            double weight = depth == owner  ? 1
                            : depth < owner ? 0.9
                                            : 0.8 * pow(0.85, depth - owner - 1);
            const char *role = depth == 1       ? "it crashes here"
                               : depth <= owner ? "it hands the bad value down"
                                                : "it is on the stack";
            add(ranking, json_incref(frame), crash->frames[i], role, weight, 0.8);
        }
        json_decref(frames);
    }
}

static json_t *frame_at(const struct ranking *ranking, place_t place)
{
    return diagnosis_frame(place, ranking->evidence->cause, ranking->evidence->crash,
                           ranking->program);
}

static void add_trail(struct ranking *ranking)
{
    const struct cause *cause = ranking->evidence->cause;
    for (size_t i = 0; i < cause->link_count; i++) {
        const struct link *link = &cause->links[i];
        place_t place = link->point.caller ?: link->point.place;
        json_t *frame = frame_at(ranking, place);
        if (link->kind == LINK_FREED)
            add(ranking, frame, place, "it frees the object", 0.7, 0.8);
        else if (link->kind == LINK_TESTED)
            add(ranking, frame, place, "its test lets the run go on", 0.9, 0.8);
        else
            add(ranking, frame, place,
                link->kind == LINK_STORED      ? "it stores the value"
                : link->kind == LINK_ALLOCATED ? "it allocates the block"
                                               : "the bad value passes here",
                (link->kind == LINK_STORED && link->count < FEW_RUNS ? 0.95 : 0.8) *
                    pow(0.98, (double)i),
                0.7);
    }
}

static void add_fixes(struct ranking *ranking)
{
    static const struct {
        double weight;
        const char *role;
    } kinds[FIX_KIND_COUNT] = {[FIX_INTAKE] = {0.97, "it takes the bad value in"},
                               [FIX_RESULT] = {1.1, "it stores the result of a failed call"},
                               [FIX_WRAP] = {1.2, "the block's size wraps around here"},
                               [FIX_BUFFER] = {0.97, "it allocates the buffer"},
                               [FIX_HOLD] = {1.1, "it takes the pointer, or frees its block"},
                               [FIX_FREE] = {0.95, "it frees what is still referred to"},
                               [FIX_UNSET] = {1.1, "the variable is unset here"},
                               [FIX_LIMIT] = {1.05, "it sets the loop's limit"}};
    const struct cause *cause = ranking->evidence->cause;
    for (const struct fix *fix = cause->fixes; fix < cause->fixes + cause->fix_count; fix++)
        if (kinds[fix->kind].role)
            add(ranking, frame_at(ranking, fix->place), fix->place, kinds[fix->kind].role,
                kinds[fix->kind].weight, 0.9);
}

/* Lines this close are one place to look at. */
static bool is_listed(const json_t *ranked, const json_t *frame)
{
    enum { NEAR = 3 };
    size_t index;
    const json_t *suspect;
    json_array_foreach (ranked, index, suspect) {
        const json_t *other = json_object_get(suspect, "frame");
        if (!strcmp(document_string(other, "function"), document_string(frame, "function")) &&
            llabs(json_integer_value(json_object_get(other, "line")) -
                  json_integer_value(json_object_get(frame, "line"))) <= NEAR)
            return true;
    }
    return false;
}

static void add_blocks(struct ranking *ranking)
{
    const u32s_t *blocks = ranking->evidence->blocks;
    for (size_t i = 0; i < MIN(blocks->count, RECENT_BLOCKS); i++) {
        place_t place = program_block_place(ranking->program, blocks->items[i]);
        if (separation(ranking->evidence, blocks->items[i]) > 0.5)
            add(ranking, document_frame(ranking->program, place), place, "it runs before the crash",
                0.35 + 0.25 * exp(-(double)i / RECENCY_SCALE), 0);
    }
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    return COMPARE(y->score, x->score) ?: COMPARE(x->order, y->order);
}

static json_t *describe(const struct candidate *candidate)
{
    json_t *reason = candidate->separation < 0
                         ? json_string(candidate->role)
                         : json_sprintf("%s; %.0f%% of passing runs reach it", candidate->role,
                                        100 * (1 - candidate->separation));
    return json_pack("{sO sf so}", "frame", candidate->frame, "score",
                     round(candidate->score * 100) / 100, "reason", reason);
}

json_t *suspects_rank(const struct suspect_evidence *evidence, struct program *program)
{
    struct ranking ranking = {evidence, program};
    vec_each (block, evidence->blocks)
        vec_push(&ranking.blocks, {program_block_place(program, *block), *block});
    vec_sort(&ranking.blocks, compare_u64);
    add_stack(&ranking);
    add_fixes(&ranking);
    add_trail(&ranking);
    add_blocks(&ranking);
    vec_sort(&ranking.candidates, compare_candidates);
    json_t *ranked = json_array();

    vec_each (candidate, &ranking.candidates) {
        if (json_array_size(ranked) < SHOWN && !is_listed(ranked, candidate->frame))
            json_array_append_new(ranked, describe(candidate));
        json_decref(candidate->frame);
    }
    vec_free(&ranking.candidates);
    vec_free(&ranking.blocks);
    return ranked;
}
