#include "reduce/same_crash.h"

#include "base/hash.h"

static uint64_t hash_tail(const struct run *run)
{
    return hash_bytes(crash_hash(&run->crash), run->tail.items,
                      run->tail.count * sizeof *run->tail.items);
}

struct error *same_crash_init(struct same_crash *same, struct runner *runner,
                              const struct run_request *request, const struct run *run)
{
    *same = (struct same_crash){run->crash, .origin.depth = 1};
    graph_blocks(&run->graph, &same->blocks);
    *map_at(&same->tails, hash_tail(run)) = true;
    return same->blocks.count ? origin_trace(runner, request->input, &same->crash, &same->origin)
                              : NULL;
}

void same_crash_deinit(struct same_crash *same)
{
    vec_free(&same->blocks);
    map_free(&same->tails);
}

/* A stack overflow's frames are its cycle. A mutant may take a shorter way round, but no other. */
static bool keeps_to_cycle(const struct crash *original, const struct crash *crash)
{
    for (size_t i = 0; i < crash->frame_count; i++) {
        size_t at = 0;
        while (at < original->frame_count && original->frames[at] != crash->frames[i])
            at++;
        if (at == original->frame_count)
            return false;
    }
    return crash->frame_count || !original->frame_count;
}

bool same_crash_site(const struct same_crash *same, struct program *program, const struct run *run)
{
    const struct crash *original = &same->crash, *crash = &run->crash;
    if (!outcome_is_bug(run->outcome) || !crash_is(crash, original->kind) ||
        crash->access != original->access)
        return false;
    if (crash_is(crash, KIND_STACK_OVERFLOW))
        return keeps_to_cycle(original, crash);
    /* Where nothing is known of the cause, only the whole stack is safe. */
    size_t depth = same->origin.flaw ? same->origin.depth : SIZE_MAX;
    return crash_stack_hash(crash, program, depth) == crash_stack_hash(original, program, depth);
}

static bool runs_new_code(const struct same_crash *same, const graph_t *graph)
{
    vec_each (edge, graph)
        if (!set_contains(&same->blocks, edge_to(edge)))
            return true;
    return false;
}

static bool same_origin(const struct origin *a, const struct origin *b)
{
    return a->flaw == b->flaw && a->depth == b->depth && a->source == b->source &&
           a->producer == b->producer;
}

struct error *same_crash_check(struct same_crash *same, struct runner *runner,
                               const struct run_request *request, const struct run *run, bool *ret)
{
    *ret = same_crash_site(same, runner_target(runner)->program, run) &&
           !runs_new_code(same, &run->graph);
    if (!*ret || !same->origin.flaw)
        return NULL;
    uint64_t tail = hash_tail(run);
    if (!map_find(&same->tails, tail)) {
        struct crash crash = run->crash;
        struct origin origin;
        TRY(origin_trace(runner, request->input, &crash, &origin));
        *map_at(&same->tails, tail) = same_origin(&origin, &same->origin);
    }
    *ret = map_get(&same->tails, tail);
    return NULL;
}
