#include "run/lanes.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void lanes_free(struct lanes *lanes)
{
    graph_builder_free(&lanes->builder);
    vec_free(&lanes->chunk);
    for (size_t i = 0; i < AGENT_LANES; i++)
        vec_free(&lanes->tails[i]);
}

static size_t lane_offset(const struct server *server, size_t lane)
{
    return AGENT_HEADER_SIZE + lane * agent_lane_size(server->spec.with_steps);
}

void lanes_reset(struct lanes *lanes, struct server *server)
{
    memset(server->shared, 0, offsetof(struct agent_shared, crash.frames));
    server->shared->expected_blocks = lanes->last_length;
    for (size_t i = 0; i < AGENT_LANES; i++)
        lanes->tails[i].count = 0;
}

/* A zero follows the last id. Ids that name no block were written by a stray pointer. */
static void take_blocks(uint32_t *lane, uint32_t block_count, u32s_t *ret)
{
    vec_reserve(ret, AGENT_LANE_BLOCKS);
    uint32_t *out = ret->items;
    size_t size = 0;
    for (uint32_t block; size < AGENT_LANE_BLOCKS && (block = ((volatile uint32_t *)lane)[size]);
         size++) {
        *out = block;
        out += block <= block_count;
    }
    ret->count = out - ret->items;
    lane[0] = 0;
}

static void keep_tail(u32s_t *tail, const u32s_t *chunk)
{
    size_t added = MIN(chunk->count, RUN_TAIL), kept = MIN(tail->count, RUN_TAIL - added);
    if (kept)
        memmove(tail->items, tail->items + tail->count - kept, kept * sizeof *tail->items);
    tail->count = kept;
    vec_append(tail, chunk->items + chunk->count - added, added);
}

static void empty_lane(struct lanes *lanes, struct server *server, size_t lane,
                       const struct run_request *request, struct run *run, bool into_graph)
{
    u32s_t *chunk = &lanes->chunk, *tail = &lanes->tails[lane];
    take_blocks((uint32_t *)((char *)server->shared + lane_offset(server, lane)),
                program_block_count(server->spec.target->program), chunk);
    if (into_graph)
        graph_builder_add(&lanes->builder, tail->count ? *vec_last(tail) : GRAPH_START,
                          chunk->items, chunk->count);
    if (request->sink)
        request->sink(request->sink_context, chunk->items, chunk->count);
    run->length += chunk->count;
    keep_tail(tail, chunk);
}

void lanes_drain(struct lanes *lanes, struct server *server, const struct run_request *request,
                 struct run *run)
{
    for (size_t lane = 0; lane < AGENT_LANES; lane++) {
        uint32_t *full = &server->shared->lane_full[lane];
        if (!__atomic_load_n(full, __ATOMIC_SEQ_CST))
            continue;
        empty_lane(lanes, server, lane, request, run, true);
        __atomic_store_n(full, 0, __ATOMIC_SEQ_CST);
        syscall(SYS_futex, full, FUTEX_WAKE, 1, NULL, NULL, 0);
    }
}

void lanes_finish(struct lanes *lanes, struct server *server, const struct run_request *request,
                  struct run *run)
{
    bool wanted = request->always_graph || run->outcome == OUTCOME_CRASH;
    uint32_t claimed = server->shared->lanes_claimed, crashed = server->shared->crash.lane;
    for (size_t lane = 0; lane <= MIN(claimed, AGENT_LANES - 1); lane++)
        empty_lane(lanes, server, lane, request, run, wanted);
    graph_builder_finish(&lanes->builder, &run->graph);
    lanes->last_length = run->length;
    if (!wanted)
        run->graph.count = 0;
    if (crashed < AGENT_LANES)
        vec_assign(&run->tail, lanes->tails[crashed].items, lanes->tails[crashed].count);
}

bool lanes_step(const struct server *server, size_t age, struct step *ret)
{
    if (!server->shared || !server->shared->crash.state)
        return false;
    uint32_t lane = server->shared->crash.lane % AGENT_LANES;
    size_t ring = lane_offset(server, lane) + AGENT_STEPS_OFFSET;
    size_t cursor = (server->shared->crash.step_cursor - ring) / sizeof(struct agent_step);
    if (cursor > AGENT_LANE_STEPS ||
        age >= (server->shared->steps_wrapped[lane] ? AGENT_LANE_STEPS - 1 : cursor))
        return false;
    const struct agent_step *step =
        (const struct agent_step *)((const char *)server->shared + ring) +
        (cursor - 1 - age) % AGENT_LANE_STEPS;
    vec_each (loaded, &server->modules) {
        const struct instruction *instruction =
            loaded->copy ? copy_instruction_at(loaded->copy, loaded->module->code,
                                               step->resume - loaded->copy_address)
                         : NULL;
        if (instruction) {
            *ret = (struct step){loaded->module, instruction, loaded->bias, step->registers};
            return true;
        }
    }
    return false;
}
