/* Coverage alone ranks whatever ran only in the crash, which is mostly what follows the mistake. A
 * missing check lies where the bad value passed, so each part that a line has in the crash is a
 * vote for it. Lines next to each other are one place to look at, and pool their votes. */
#include "explain/suspects.h"

#include "explain/documents.h"
#include "store/store.h"

#include <limits.h>
#include <math.h>

enum { SHOWN = 8, NEAR = 3, STACK_FRAMES = 8, CYCLE_FRAMES = 16 };
enum { RECENT_BLOCKS = 1000, RECENT_LINES = 30 };

enum role {
    ROLE_NONE,
    ROLE_SITE,
    ROLE_SITE_AT_FAULT,
    ROLE_AT_FAULT,
    ROLE_BETWEEN,
    ROLE_CALLER,
    ROLE_CYCLE,
    ROLE_ENTRY,
    ROLE_INTAKE,
    ROLE_OBJECT,
    ROLE_RESULT,
    ROLE_VIOLATION,
    ROLE_BUFFER,
    ROLE_LAST_TEST,
    ROLE_UNSET,
    ROLE_LIMIT,
    ROLE_HOLD,
    ROLE_OUTDATES,
    ROLE_DECISION,
    ROLE_TAKEN,
    ROLE_FREEING_CALL,
    ROLE_FREE,
    ROLE_FAILED_TEST,
    ROLE_LOOP,
    ROLE_PRODUCER,
    ROLE_STORE,
    ROLE_ALLOCATION,
    ROLE_PATH,
    ROLE_TERM,
    ROLE_SIZE,
    ROLE_RECENT,
    ROLE_LOSS,
    ROLE_COUNT,
};

/* The weights follow how often real fixes lay at such a line. Each further line in a role has
 * `decay` times the weight of the one before. `floor` is the part that is left if every passing run
 * reached the line. */
static const struct {
    double weight, decay, floor;
    const char *reason;
} ROLES[ROLE_COUNT] = {
    [ROLE_SITE] = {4, 1, 0.4, "it crashes here"},
    [ROLE_SITE_AT_FAULT] = {8, 1, 0.4, "it crashes here"},
    [ROLE_AT_FAULT] = {4, 1, 0.4, "it hands the bad value down"},
    [ROLE_BETWEEN] = {1.5, 1, 0.4, "it hands the bad value down"},
    [ROLE_CALLER] = {0.5, 0.7, 0.4, "it is on the stack"},
    [ROLE_CYCLE] = {3, 1, 0.1, "this call is part of the recursion"},
    [ROLE_ENTRY] = {2.5, 1, 0.1, "the recursion enters this function again and again"},
    [ROLE_LOSS] = {12, 1, 0.6, "the last reference is lost here"},
    [ROLE_INTAKE] = {5, 0.7, 0.4, "it takes the bad value in"},
    [ROLE_OBJECT] = {3, 0.7, 0.4, "it takes in a pointer that leads to the fault"},
    [ROLE_RESULT] = {4, 0.7, 0.4, "it stores the result of a failed call"},
    [ROLE_VIOLATION] = {12, 1, 0.4, "the run first goes wrong here"},
    [ROLE_BUFFER] = {2, 0.7, 0.4, "it allocates the buffer"},
    [ROLE_LAST_TEST] = {2, 0.7, 0.4, "its test lets the run go on to the access"},
    [ROLE_UNSET] = {2, 0.7, 0.4, "the variable is unset here"},
    [ROLE_LIMIT] = {2, 0.7, 0.4, "it sets the loop's limit"},
    [ROLE_HOLD] = {4, 0.7, 0.4, "it takes the pointer that goes stale, or stores it"},
    [ROLE_OUTDATES] = {4, 1, 0.4,
                       "the block is freed or moved here, while a pointer to it is kept"},
    [ROLE_DECISION] = {3, 0.7, 0.4, "it frees what is still referred to"},
    [ROLE_TAKEN] = {4, 1, 0.4, "it takes the pointer that goes stale, or stores it"},
    [ROLE_FREEING_CALL] = {3, 1, 0.4, "the block is freed or moved here"},
    [ROLE_FREE] = {1.5, 1, 0.4, "it frees or moves the block"},
    [ROLE_FAILED_TEST] = {4, 1, 0.4, "the program stops itself after this test"},
    [ROLE_LOOP] = {2, 1, 0.4, "its test lets the run go on"},
    [ROLE_PRODUCER] = {2, 1, 0.4, "it stores the value"},
    [ROLE_STORE] = {1, 0.8, 0.4, "it stores a value that leads to the fault"},
    [ROLE_ALLOCATION] = {1, 1, 0.4, "it allocates a block on the way to the fault"},
    [ROLE_PATH] = {2.5, 0.8, 0.4, "a value passes here on its way to the fault"},
    [ROLE_TERM] = {1.5, 0.8, 0.4, "a term of the bad value passes here"},
    [ROLE_SIZE] = {1.5, 0.8, 0.4, "the block's size depends on it"},
    [ROLE_RECENT] = {0.6, 0.9, 0, "it runs before the crash"},
};

struct vote {
    const struct source_frame *frame;
    place_t place;
    enum role role;
    double weight; /* 0 once a suspect has taken it */
    double separation;
};

struct ranking {
    const struct suspect_evidence *evidence;
    struct program *program;
    own_frames_t stack; /* its top frames */
    VEC(struct vote) votes;
    unsigned lines[ROLE_COUNT];   /* how many have each role */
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

/* In lines. Without line numbers, a function is one place. */
static int distance(const struct source_frame *a, const struct source_frame *b)
{
    if (!a->line || !b->line || !a->file || !b->file)
        return a->line != b->line || strcmp(a->function, b->function) != 0 ? INT_MAX : 0;
    return strcmp(a->file, b->file) ? INT_MAX : abs(a->line - b->line);
}

/* `frame` is one of those at `place`. A line votes once in each role, but a function's
 * entry does for each of its calls in a cycle. */
static void vote_for(struct ranking *ranking, const struct source_frame *frame, place_t place,
                     enum role role)
{
    if (role == ROLE_NONE)
        return;
    vec_each (vote, &ranking->votes)
        if (vote->role == role && role != ROLE_ENTRY && !distance(vote->frame, frame))
            return;
    double apart = separation_at(ranking, place), floor = ROLES[role].floor;
    double weight = ROLES[role].weight * pow(ROLES[role].decay, ranking->lines[role]++) *
                    (floor + (1 - floor) * (apart < 0 ? 0.5 : apart));
    vec_push(&ranking->votes, {frame, place, role, weight, apart});
}

/* For a routine that is inlined in a function on the stack this is the call, since the routine
 * serves other callers too. */
static const struct source_frame *frame_on_stack(const struct ranking *ranking, place_t place)
{
    vec_each (frame, program_source(ranking->program, place))
        vec_each (live, &ranking->stack)
            if (!frame->is_standard && !strcmp(frame->function, (*live)->function))
                return frame;
    return program_own_frame(ranking->program, place);
}

static bool is_free(const struct cause *cause, place_t place)
{
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        if (link->kind == LINK_FREED && link->point.place == place)
            return true;
    return false;
}

static void vote_at(struct ranking *ranking, place_t place, enum role role)
{
    /* Who frees a block is no mere helper. */
    bool frees = role == ROLE_DECISION || is_free(ranking->evidence->cause, place);
    const struct source_frame *frame = !place  ? NULL
                                       : frees ? program_own_frame(ranking->program, place)
                                               : frame_on_stack(ranking, place);
    /* Code that the compiler merged from several lines has a file, but no line. */
    if (frame && (frame->line || !frame->file))
        vote_for(ranking, frame, place, role);
}

static enum role stack_role(unsigned depth, unsigned owner)
{
    if (depth == 1)
        return owner == 1 ? ROLE_SITE_AT_FAULT : ROLE_SITE;
    return depth == owner ? ROLE_AT_FAULT : depth < owner ? ROLE_BETWEEN : ROLE_CALLER;
}

static void add_stack(struct ranking *ranking)
{
    const struct crash *crash = ranking->evidence->crash;
    unsigned depth = 0, owner = ranking->evidence->cause->depth;
    for (size_t i = 0; i < crash->frame_count && depth < STACK_FRAMES; i++)
        vec_each (frame, program_source(ranking->program, crash->frames[i]))
            if (!frame->is_standard)
                vote_for(ranking, frame, crash->frames[i], stack_role(++depth, owner));
}

/* The start of the function that holds the place, or 0. */
static place_t find_entry(struct program *program, place_t place)
{
    const struct module *module = program_module_at(program, place);
    uint64_t address = place_address(place);
    if (module)
        vec_each (function, &module->own_functions)
            if (address >= function->start && address < function->end)
                return place - address + function->start;
    return 0;
}

/* A limit on depth goes before one of the calls, or at the top of one of the functions. */
static void add_cycle(struct ranking *ranking)
{
    const struct crash *crash = ranking->evidence->crash;
    for (size_t i = 0; i < MIN(crash->frame_count, CYCLE_FRAMES); i++) {
        place_t call = crash->frames[i], entry = find_entry(ranking->program, call);
        vec_each (frame, program_source(ranking->program, call))
            if (!frame->is_standard)
                vote_for(ranking, frame, call, ROLE_CYCLE);
        const source_frames_t *frames = entry ? program_source(ranking->program, entry) : NULL;
        if (frames && frames->count && !vec_last(frames)->is_standard)
            vote_for(ranking, vec_last(frames), entry, ROLE_ENTRY);
    }
}

static void add_fixes(struct ranking *ranking)
{
    static const enum role violations[VIOLATION_KIND_COUNT] = {[VIOLATION_UNTESTED] = ROLE_RESULT,
                                                               [VIOLATION_UNSET] = ROLE_UNSET,
                                                               [VIOLATION_UNLOCKED] = ROLE_INTAKE,
                                                               [VIOLATION_LOSS] = ROLE_LOSS};
    static const enum role actions[ACTION_COUNT] = {ROLE_INTAKE, ROLE_BUFFER, ROLE_HOLD};
    const struct cause *cause = ranking->evidence->cause;
    if (cause->violation.kind)
        vote_at(ranking, cause->violation.place,
                violations[cause->violation.kind] ?: ROLE_VIOLATION);
    each_candidate (candidate, cause)
        if (candidate->place != cause->violation.place)
            vote_at(ranking, candidate->place,
                    candidate->place == cause->freeing_call ? ROLE_OUTDATES
                                                            : actions[candidate->action]);
    vote_at(ranking, cause->passed.point.place, ROLE_LAST_TEST);
    vote_at(ranking, cause->taken, ROLE_TAKEN);
    vote_at(ranking, cause->freeing_call, ROLE_FREEING_CALL);
    vote_at(ranking, cause->writer, ROLE_PRODUCER);
    vote_at(ranking, cause->test, ROLE_FAILED_TEST);
}

/* Whether the link is the last store of a value that is itself bad. A pointer that overruns its
 * block was sound when it was stored. */
static bool is_producer(const struct cause *cause, const struct link *link)
{
    bool overruns = cause->flaw == FLAW_BOUNDS || cause->flaw == FLAW_ERROR_CODE;
    for (const struct link *later = cause->links; later < link; later++)
        if (later->side == link->side && later->kind == LINK_STORED && later->is_main)
            return false;
    return link->is_main && link->side != SIDE_SIZE && link->side != SIDE_OBJECT &&
           !(link->side == SIDE_POINTER && overruns);
}

static enum role link_role(const struct cause *cause, const struct link *link)
{
    switch (link->kind) {
    case LINK_FREED:
        return ROLE_FREE;
    case LINK_STORED:
        return is_producer(cause, link) ? ROLE_PRODUCER : ROLE_STORE;
    case LINK_ALLOCATED:
        return ROLE_ALLOCATION;
    case LINK_TESTED:
        return link->point.place == cause->test ? ROLE_FAILED_TEST : ROLE_LOOP;
    default:
        return link->side == SIDE_SIZE ? ROLE_SIZE : link->is_main ? ROLE_PATH : ROLE_TERM;
    }
}

static void add_chain(struct ranking *ranking)
{
    const struct cause *cause = ranking->evidence->cause;
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        vote_at(ranking, link->point.caller ?: link->point.place, link_role(cause, link));
}

static void add_blocks(struct ranking *ranking)
{
    const u32s_t *blocks = ranking->evidence->blocks;
    for (size_t i = 0;
         i < MIN(blocks->count, RECENT_BLOCKS) && ranking->lines[ROLE_RECENT] < RECENT_LINES; i++)
        if (separation(ranking->evidence, blocks->items[i]) > 0.5)
            vote_at(ranking, program_block_place(ranking->program, blocks->items[i]), ROLE_RECENT);
}

/* The votes for a line, and at a discount those for its neighbours. */
static double count_votes(const struct ranking *ranking, const struct source_frame *frame)
{
    double sum = 0;
    vec_each (vote, &ranking->votes) {
        int lines = distance(vote->frame, frame);
        if (lines <= NEAR)
            sum += vote->weight * (1 - 0.1 * lines);
    }
    return sum;
}

/* The heaviest vote for the line that counts the most, or NULL if no vote is left. */
static const struct vote *find_best(const struct ranking *ranking, double *score)
{
    const struct vote *best = NULL;
    *score = 0;
    vec_each (vote, &ranking->votes) {
        double sum = vote->weight > 0 ? count_votes(ranking, vote->frame) : 0;
        if (sum > *score || (best && sum == *score && vote->weight > best->weight)) {
            best = vote;
            *score = sum;
        }
    }
    /* Of lines that pool their votes, that where the run first went wrong is the one to name. */
    vec_each (vote, &ranking->votes)
        if (best && vote->role == ROLE_VIOLATION && vote->weight > 0 &&
            distance(vote->frame, best->frame) <= NEAR)
            return vote;
    return best;
}

static json_t *describe_frame(struct program *program, const struct vote *vote)
{
    AUTO_JSON json_t *frames = json_array();
    size_t index = 0;
    document_add_frames(frames, program, vote->place);
    for (const struct source_frame *frame = program_source(program, vote->place)->items;
         frame < vote->frame; frame++)
        index += !frame->is_standard;
    return json_incref(json_array_get(frames, index));
}

static json_t *describe(struct program *program, const struct vote *vote, double score)
{
    const char *role = ROLES[vote->role].reason;
    json_t *reason = vote->separation < 0 ? json_string(role)
                                          : json_sprintf("%s; %.0f%% of passing runs reach it",
                                                         role, 100 * (1 - vote->separation));
    return json_pack("{so sf so}", "frame", describe_frame(program, vote), "score",
                     round(score * 100) / 100, "reason", reason);
}

/* Each suspect takes the votes around it, so that the next one lies somewhere else. */
static json_t *elect(struct ranking *ranking)
{
    json_t *ranked = json_array();
    double total = 0, score;
    vec_each (vote, &ranking->votes)
        total += vote->weight;
    for (const struct vote *best;
         json_array_size(ranked) < SHOWN && (best = find_best(ranking, &score));) {
        json_array_append_new(ranked, describe(ranking->program, best, score / total));
        vec_each (vote, &ranking->votes)
            if (distance(vote->frame, best->frame) <= NEAR)
                vote->weight = 0;
    }
    return ranked;
}

json_t *suspects_rank(const struct suspect_evidence *evidence, struct program *program)
{
    struct ranking ranking = {evidence, program,
                              crash_own_frames(evidence->crash, program, STACK_FRAMES)};
    vec_each (block, evidence->blocks)
        vec_push(&ranking.blocks, {program_block_place(program, *block), *block});
    vec_sort(&ranking.blocks, compare_u64);
    if (evidence->crash->has_cycle) {
        add_cycle(&ranking);
    } else {
        if (evidence->cause->flaw != FLAW_LEAK)
            add_stack(&ranking);
        add_fixes(&ranking);
        add_chain(&ranking);
        add_blocks(&ranking);
    }
    json_t *ranked = elect(&ranking);
    vec_free(&ranking.stack);
    vec_free(&ranking.votes);
    vec_free(&ranking.blocks);
    return ranked;
}
