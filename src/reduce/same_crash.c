#include "reduce/same_crash.h"

#include "base/hash.h"

uint64_t same_crash_ending(const struct run *run)
{
    enum { LOW_ADDRESS = 1 << 16 }; /* a small number that was taken for a pointer */
    return hash_bytes(hash_number(crash_hash(&run->crash), MIN(run->crash.address, LOW_ADDRESS)),
                      run->tail.items, run->tail.count * sizeof *run->tail.items);
}

/* Those from the crash site down to the one that took the bad value in. */
static void list_functions_at_fault(struct same_crash *same, struct program *program)
{
    AUTO_VEC own_frames_t frames = crash_own_frames(&same->crash, program, same->cause.depth);
    vec_each (frame, &frames)
        vec_push(&same->functions, hash_text(0, (*frame)->function));
    set_normalize(&same->functions);
}

struct error *same_crash_init(struct same_crash *same, struct runner *runner,
                              const struct run_request *request, const struct run *run,
                              const struct cause *cause)
{
    *same = (struct same_crash){run->crash, .cause.depth = 1};
    same_crash_allow_path(same, &run->graph);
    *map_at(&same->endings, same_crash_ending(run)) = true;
    /* A hang's stack is its cause. */
    bool has_cause =
        (same->edges.count && run->outcome != OUTCOME_TIMEOUT) || run->outcome == OUTCOME_LEAK;
    if (has_cause && cause)
        same->cause = *cause;
    else if (has_cause)
        TRY(cause_find(runner, request->input, &same->crash, &same->cause));
    list_functions_at_fault(same, runner_target(runner)->program);
    return NULL;
}

void same_crash_deinit(struct same_crash *same)
{
    vec_free(&same->edges);
    vec_free(&same->blocks);
    vec_free(&same->functions);
    map_free(&same->endings);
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
    if (!outcome_is_finding(run->outcome) || !crash_is(crash, original->kind) ||
        crash->access != original->access)
        return false;
    if (crash_is(crash, KIND_STACK_OVERFLOW))
        return keeps_to_cycle(original, crash);
    /* Where nothing is known of the cause, only the whole stack is safe. */
    size_t depth = same->cause.flaw ? same->cause.depth : SIZE_MAX;
    return crash_stack_hash(crash, program, depth) == crash_stack_hash(original, program, depth);
}

/* New code may be a failure that another bug lets pass, and then the mutant needs both bugs. But
 * when the bug is itself a failure let pass, any way to fail will do, and most are far shorter. */
bool same_crash_takes_new_path(const struct same_crash *same, struct program *program,
                               const graph_t *graph)
{
    bool may_detour = same->cause.flaw == FLAW_NULL && same->cause.link_count &&
                      same->cause.links[0].kind == LINK_RETURNED;
    vec_each (edge, graph) {
        if (set_contains(&same->edges, edge->key))
            continue;
        if (!may_detour && !set_contains(&same->blocks, edge_to(edge)))
            return true;
        const struct source_frame *frame =
            program_own_frame(program, program_block_place(program, edge_from(edge)));
        if (frame && set_contains(&same->functions, hash_text(0, frame->function)))
            return true;
    }
    return false;
}

void same_crash_allow_path(struct same_crash *same, const graph_t *graph)
{
    size_t known = same->edges.count;
    vec_each (edge, graph)
        if (!set_contains(&(u64s_t){same->edges.items, known}, edge->key)) {
            vec_push(&same->edges, edge->key);
            vec_push(&same->blocks, edge_to(edge));
        }
    if (same->edges.count > known) {
        set_normalize(&same->edges);
        set_normalize(&same->blocks);
    }
}

struct error *same_crash_check_cause(struct same_crash *same, struct runner *runner,
                                     const bytes_t *input, const struct run *run, bool *ret)
{
    uint64_t ending = same_crash_ending(run);
    if (same->cause.flaw && !map_find(&same->endings, ending)) {
        struct cause cause;
        TRY(cause_find(runner, input, &same->crash, &cause));
        *map_at(&same->endings, ending) = cause_signature(&cause) == cause_signature(&same->cause);
    }
    *ret = !same->cause.flaw || map_get(&same->endings, ending);
    return NULL;
}
