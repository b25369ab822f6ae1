/* A fix goes where the run first went wrong, where a candidate stands, or on the way of the bad
 * value. Lines next to each other are one place to look at, and pool their weights. */
#include "explain/suspects.h"

#include "explain/documents.h"

#include <math.h>

enum { SHOWN = 8, NEAR = 3, CYCLE_CALLS = 16, STACK_FRAMES = 8 };
enum weight { ON_THE_WAY = 1, AT_FAULT = 2, FIRST_WRONG = 4 };

struct suspect {
    struct spot spot;
    const struct source_frame *frame;
    const char *reason;
    enum weight weight; /* 0 once it is part of a place that is listed */
};

struct ranking {
    const struct cause *cause;
    const struct crash *fault;
    struct program *program;
    VEC(struct suspect) all; /* the heaviest first */
};

/* Without line numbers, a function is one place. */
static bool is_within(const struct source_frame *a, const struct source_frame *b, int lines)
{
    if (!a->line || !b->line || !a->file || !b->file)
        return a->line == b->line && !strcmp(a->function, b->function);
    return !strcmp(a->file, b->file) && abs(a->line - b->line) <= lines;
}

static void add(struct ranking *ranking, struct spot spot, enum weight weight, const char *reason)
{
    const struct source_frame *frame = spot.place ? program_frame(ranking->program, spot) : NULL;
    /* Code that the compiler merged from several lines has a file, but no line. */
    if (!frame || (frame->file && !frame->line))
        return;
    vec_each (other, &ranking->all)
        if (is_within(other->frame, frame, 0) && other->weight == weight &&
            (weight == ON_THE_WAY || other->reason == reason))
            return;
    vec_push(&ranking->all, {spot, frame, reason, weight});
}

/* A routine that is inlined in a function on the stack serves other callers too. */
static struct spot on_stack(const struct ranking *ranking, place_t place)
{
    return crash_spot_at(ranking->fault, ranking->program, place, STACK_FRAMES);
}

static struct spot entry_of(struct program *program, place_t place)
{
    const struct module *module = program_module_at(program, place);
    const struct range *function =
        module ? ranges_find(&module->own_functions, place_address(place)) : NULL;
    place_t entry = function ? place - place_address(place) + function->start : 0;
    return (struct spot){entry, entry ? program_source(program, entry)->count - 1 : 0};
}

/* A limit on depth goes before one of the calls, or at the top of one of the functions. */
static void add_cycle(struct ranking *ranking)
{
    for (size_t i = 0; i < MIN(ranking->fault->frame_count, CYCLE_CALLS); i++)
        add(ranking, entry_of(ranking->program, ranking->fault->frames[i]), AT_FAULT,
            "the recursion enters this function again and again");
    for (size_t depth = 1; depth <= CYCLE_CALLS; depth++)
        add(ranking, crash_spot(ranking->fault, ranking->program, depth), AT_FAULT,
            "this call is part of the recursion");
}

static void add_faults(struct ranking *ranking)
{
    const struct cause *cause = ranking->cause;
    add(ranking, (struct spot){cause->violation.place, cause->violation.level}, FIRST_WRONG,
        cause->flaw == FLAW_LEAK ? "the last reference is lost here"
                                 : "the run first goes wrong here");
    add(ranking, cause->passed.told, AT_FAULT, "its test lets the bad value through");
    add(ranking, (struct spot){cause->freeing_call}, AT_FAULT, "the block is freed or moved here");
    each_candidate (candidate, cause)
        if (candidate->action != ACTION_GROW)
            add(ranking, on_stack(ranking, candidate->place), AT_FAULT,
                candidate->action == ACTION_KEEP
                    ? "it takes the pointer that goes stale, or frees it"
                    : "it takes the bad value in");
    add(ranking, on_stack(ranking, cause->test), AT_FAULT,
        "the program stops itself after this test");
    add(ranking, (struct spot){cause->writer}, AT_FAULT, "it writes what the test finds wrong");
    if (cause->flaw != FLAW_LEAK)
        add(ranking, crash_spot(ranking->fault, ranking->program, cause->depth), AT_FAULT,
            cause->depth > 1 ? "it hands the bad value down" : "it crashes here");
}

static const char *reason_of(const struct link *link)
{
    static const char *const reasons[LINK_KIND_COUNT] = {
        [LINK_STORED] = "it stores the value",
        [LINK_FREED] = "it frees or moves the block",
        [LINK_TESTED] = "its test lets the run go on",
        [LINK_ALLOCATED] = "it allocates the block"};
    return reasons[link->kind]
               ?: link->side == SIDE_SIZE ? "the block's size depends on it"
                                          : "a value passes here on its way to the fault";
}

/* Of a call that has returned, only what it left behind counts. */
static void add_way(struct ranking *ranking)
{
    const struct cause *cause = ranking->cause;
    for (unsigned depth = 1; depth < cause->depth && cause->flaw != FLAW_LEAK; depth++)
        add(ranking, crash_spot(ranking->fault, ranking->program, depth), ON_THE_WAY,
            depth > 1 ? "it hands the bad value down" : "it crashes here");
    each_candidate (candidate, cause)
        if (candidate->action == ACTION_GROW)
            add(ranking, on_stack(ranking, candidate->place), ON_THE_WAY, "it sizes the buffer");
    add(ranking, (struct spot){cause->taken}, ON_THE_WAY, "it takes the pointer that goes stale");
    add(ranking, (struct spot){cause->refusal}, ON_THE_WAY, "the call fails after this test");
    each_link (link, cause)
        if (link->is_main && (!link->is_nested || link->kind == LINK_STORED ||
                              link->kind == LINK_ALLOCATED || link->kind == LINK_FREED))
            add(ranking, link->told, ON_THE_WAY, reason_of(link));
    add(ranking, crash_spot(ranking->fault, ranking->program, cause->depth + 1), ON_THE_WAY,
        "it is on the stack");
}

/* The first of the lines with the most weight around them, or NULL. The line where the run first
 * went wrong stands for its neighbours. */
static const struct suspect *find_best(const struct ranking *ranking, unsigned *most)
{
    const struct suspect *best = NULL, *first = ranking->all.items;
    *most = 0;
    vec_each (suspect, &ranking->all) {
        unsigned sum = 0;
        vec_each (other, &ranking->all)
            sum += suspect->weight && is_within(suspect->frame, other->frame, NEAR) ? other->weight
                                                                                    : 0;
        best = sum > *most ? suspect : best;
        *most = MAX(*most, sum);
    }
    return best && first->weight == FIRST_WRONG && is_within(first->frame, best->frame, NEAR)
               ? first
               : best;
}

json_t *suspects_rank(const struct cause *cause, const struct crash *fault, struct program *program)
{
    struct ranking ranking = {cause, fault, program};
    if (fault->has_cycle) {
        add_cycle(&ranking);
    } else {
        add_faults(&ranking);
        add_way(&ranking);
    }
    json_t *ranked = json_array();
    unsigned total = 0, weight;
    vec_each (suspect, &ranking.all)
        total += suspect->weight;
    for (const struct suspect *best;
         json_array_size(ranked) < SHOWN && (best = find_best(&ranking, &weight));) {
        json_array_append_new(
            ranked, json_pack("{so sf ss}", "frame", document_spot(program, best->spot), "score",
                              round(100.0 * weight / total) / 100, "reason", best->reason));
        vec_each (suspect, &ranking.all)
            suspect->weight = is_within(suspect->frame, best->frame, NEAR) ? 0 : suspect->weight;
    }
    vec_free(&ranking.all);
    return ranked;
}
