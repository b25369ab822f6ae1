#include "run/lanes.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void lanes_free(struct lanes *lanes)
{
    graph_builder_free(&lanes->builder);
    vec_free(&lanes->chunk);
    vec_free(&lanes->backlog);
    for (size_t i = 0; i < AGENT_LANES; i++) {
        vec_free(&lanes->tails[i]);
        loops_free(&lanes->loops[i]);
    }
}

static size_t lane_offset(const struct server *server, size_t lane)
{
    return AGENT_HEADER_SIZE + lane * agent_lane_size(server->spec.mode == RUN_STEPPED);
}

void lanes_reset(struct lanes *lanes, struct server *server, const struct run_request *request)
{
    memset(server->shared, 0, offsetof(struct agent_shared, crash.frames));
    server->shared->expected_blocks = lanes->last_length;
    if ((server->shared->pauses = request->pause_sink != NULL)) {
        struct agent_pause *pause = &server->shared->pause;
        *(uint32_t *)((char *)server->shared + lane_offset(server, 0)) = 0;
        pause->watch_count = MIN(request->watch_count, AGENT_MAX_WATCHES);
        for (size_t i = 0; i < pause->watch_count; i++)
            pause->watches[i] = request->watches[i];
    }
    lanes->hits = 0;
    lanes->has_skipped = false;
    lanes->backlog.count = 0;
    for (size_t i = 0; i < AGENT_LANES; i++) {
        lanes->tails[i].count = lanes->steps_read[i] = lanes->halfway[i] = 0;
        loops_reset(&lanes->loops[i]);
    }
}

/* A zero follows the last id. Ids that name no block were written by a stray pointer. */
static void add_blocks(uint32_t *ids, size_t room, uint32_t block_count, u32s_t *ret)
{
    vec_reserve(ret, ret->count + room);
    uint32_t *out = ret->items + ret->count;
    size_t size = 0;
    for (uint32_t block; size < room && (block = ((volatile uint32_t *)ids)[size]); size++) {
        *out = block;
        out += block <= block_count;
    }
    ret->count = out - ret->items;
    ids[0] = 0;
}

static void take_blocks(const struct server *server, size_t index, bool pauses, u32s_t *ret)
{
    uint32_t *lane = (uint32_t *)((char *)server->shared + lane_offset(server, index)),
             block_count = program_block_count(server->spec.target->program);
    size_t start = agent_lane_start(pauses && !index) / sizeof *lane;
    ret->count = 0;
    if (start)
        add_blocks(lane, start, block_count, ret);
    add_blocks(lane + start, AGENT_LANE_BLOCKS - start, block_count, ret);
}

static void keep_tail(u32s_t *tail, const u32s_t *chunk)
{
    size_t added = MIN(chunk->count, RUN_TAIL), kept = MIN(tail->count, RUN_TAIL - added);
    if (kept)
        memmove(tail->items, tail->items + tail->count - kept, kept * sizeof *tail->items);
    tail->count = kept;
    vec_append(tail, chunk->items + chunk->count - added, added);
}

/* A patched run leaves no trace. Its length is its work: its blocks, and its patches' hits. */
static void count_work(struct lanes *lanes, struct server *server, size_t lane, struct run *run)
{
    const struct agent_shared *shared = server->shared;
    take_blocks(server, lane, false, &lanes->chunk);
    uint64_t hits = 0;
    for (size_t i = 0; i < MIN(shared->patch_count, AGENT_MAX_PATCHES); i++)
        hits += shared->results[i].hits;
    hits = MAX(hits, lanes->hits);
    run->length += lanes->chunk.count + (hits - lanes->hits) * PATCH_HIT_BLOCKS;
    lanes->hits = hits;
    lanes->chunk.count = 0;
}

static void empty_lane(struct lanes *lanes, struct server *server, size_t lane,
                       const struct run_request *request, struct run *run, bool into_graph)
{
    if (server->spec.mode == RUN_PATCHED)
        return count_work(lanes, server, lane, run);
    u32s_t *chunk = &lanes->chunk, *tail = &lanes->tails[lane];
    take_blocks(server, lane, request->pause_sink, chunk);
    if (into_graph && !request->pause_sink)
        graph_builder_add(&lanes->builder, tail->count ? *vec_last(tail) : GRAPH_START,
                          chunk->items, chunk->count);
    if (request->sink)
        request->sink(request->sink_context, chunk->items, chunk->count);
    run->length += chunk->count;
    keep_tail(tail, chunk);
}

static void take_steps(struct lanes *lanes, struct server *server, size_t lane,
                       const struct run_request *request)
{
    struct agent_step *steps =
        (struct agent_step *)((char *)server->shared + lane_offset(server, lane) +
                              AGENT_STEPS_OFFSET);
    enum { BATCH = 128 }; /* so that finding, reading and clearing share one trip to memory */
    for (size_t *read = &lanes->steps_read[lane], count = BATCH; count == BATCH; *read += count) {
        struct agent_step *batch = steps + *read;
        for (count = 0; count < MIN(BATCH, AGENT_LANE_STEPS - *read) &&
                        __atomic_load_n(&batch[count].resume, __ATOMIC_ACQUIRE);)
            count++;
        if (request->step_sink && count)
            request->step_sink(request->sink_context, lane, batch, count);
        for (size_t i = 0; i < count; i++)
            batch[i].resume = 0;
    }
}

/* Threads hand data to each other, so all are read up to now, and `last` after the others. */
static void take_all_steps(struct lanes *lanes, struct server *server, size_t last,
                           const struct run_request *request)
{
    if (server->spec.mode != RUN_STEPPED)
        return;
    for (size_t lane = 0; lane <= MIN(server->shared->lanes_claimed, AGENT_LANES - 1); lane++)
        if (lane != last)
            take_steps(lanes, server, lane, request);
    if (last < AGENT_LANES)
        take_steps(lanes, server, last, request);
}

static void follow_backlog(struct lanes *lanes, const struct server *server)
{
    if (lanes->backlog.count)
        loops_add(&lanes->loops[0], server->spec.target->program, &lanes->backlog);
    lanes->backlog.count = 0;
}

/* Following calls costs more than running them, and only a run that is stopped needs it. */
static void follow_later(struct lanes *lanes, const struct server *server, size_t lane,
                         const struct run_request *request)
{
    enum { MOST_BACKLOG = 1 << 20 };
    lanes->has_skipped |=
        request->skips_loops && lanes->backlog.count + lanes->chunk.count > MOST_BACKLOG;
    if (lanes->has_skipped)
        return;
    if (lane)
        loops_add(&lanes->loops[lane], server->spec.target->program, &lanes->chunk);
    else
        vec_append(&lanes->backlog, lanes->chunk.items, lanes->chunk.count);
    if (lanes->backlog.count > MOST_BACKLOG)
        follow_backlog(lanes, server);
}

static void wake(uint32_t *futex, uint32_t value)
{
    __atomic_store_n(futex, value, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, futex, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void serve_pause(struct lanes *lanes, struct server *server,
                        const struct run_request *request)
{
    struct agent_pause *pause = &server->shared->pause;
    take_all_steps(lanes, server, 0, request);
    pause->skips = request->pause_sink(request->sink_context,
                                       server->shared->lanes_claimed ? NULL : pause, &lanes->chunk);
}

void lanes_drain(struct lanes *lanes, struct server *server, const struct run_request *request,
                 struct run *run)
{
    struct agent_shared *shared = server->shared;
    for (size_t lane = 0; lane < AGENT_LANES; lane++) {
        uint32_t state = __atomic_load_n(&shared->lane_full[lane], __ATOMIC_SEQ_CST);
        if (state && state != AGENT_LANE_STOP) {
            empty_lane(lanes, server, lane, request, run, true);
            /* A run that has had its blocks stays where it is, the same place on any machine. */
            bool goes_on = !request->block_limit || run->length <= request->block_limit;
            if (request->pause_sink && !lane)
                serve_pause(lanes, server, request);
            wake(&shared->lane_full[lane], goes_on ? 0 : AGENT_LANE_STOP);
            if (!request->pause_sink)
                follow_later(lanes, server, lane, request);
        }
        if (__atomic_load_n(&shared->steps_full[lane], __ATOMIC_SEQ_CST)) {
            take_all_steps(lanes, server, lane, request);
            lanes->steps_read[lane] = 0;
            wake(&shared->steps_full[lane], 0);
        }
    }
}

void lanes_note_halfway(struct lanes *lanes, const struct server *server)
{
    for (size_t lane = 0; lane <= MIN(server->shared->lanes_claimed, AGENT_LANES - 1); lane++) {
        const volatile uint32_t *blocks =
            (const uint32_t *)((char *)server->shared + lane_offset(server, lane));
        size_t count = 0;
        while (count < AGENT_LANE_BLOCKS && blocks[count])
            count++;
        lanes->halfway[lane] =
            loops_length(&lanes->loops[lane]) + (lane ? 0 : lanes->backlog.count) + count;
    }
}

/* The later half of a thread's run, by its blocks or by the clock, whichever is shorter. */
static uint64_t window_of(const struct lanes *lanes, size_t lane)
{
    uint64_t length = loops_length(&lanes->loops[lane]);
    return length - MIN(MAX(length / 2, lanes->halfway[lane]), length);
}

/* Gives the crash the stack of the busiest thread, and returns that thread. */
static uint32_t find_loop(const struct lanes *lanes, const struct server *server, struct run *run)
{
    enum { HANG_ROUNDS = 2, GROWTH_ROUNDS = 8 };
    uint32_t busiest = 0;
    for (uint32_t lane = 1; lane < AGENT_LANES; lane++)
        busiest = window_of(lanes, lane) > window_of(lanes, busiest) ? lane : busiest;
    loops_find(&lanes->loops[busiest], server->spec.target->program, window_of(lanes, busiest),
               run->outcome == OUTCOME_OOM ? GROWTH_ROUNDS : HANG_ROUNDS, &run->crash);
    return busiest;
}

void lanes_finish(struct lanes *lanes, struct server *server, const struct run_request *request,
                  struct run *run)
{
    bool wanted =
        request->always_graph || run->outcome == OUTCOME_CRASH || outcome_is_limit(run->outcome);
    bool was_stopped = outcome_is_limit(run->outcome) && !run->crash.frame_count &&
                       !lanes->has_skipped && server->spec.mode != RUN_PATCHED &&
                       !request->pause_sink;
    uint32_t claimed = server->shared->lanes_claimed, crashed = server->shared->crash.lane;
    if (was_stopped)
        follow_backlog(lanes, server);
    for (size_t lane = 0; lane <= MIN(claimed, AGENT_LANES - 1); lane++) {
        empty_lane(lanes, server, lane, request, run, wanted);
        if (was_stopped)
            loops_add(&lanes->loops[lane], server->spec.target->program, &lanes->chunk);
    }
    if (was_stopped)
        crashed = find_loop(lanes, server, run);
    take_all_steps(lanes, server, crashed, request);
    run->thread = crashed;
    run->has_threads = claimed;
    graph_builder_finish(&lanes->builder, &run->graph);
    lanes->last_length = run->length - lanes->hits * PATCH_HIT_BLOCKS;
    if (!wanted)
        run->graph.count = 0;
    if (crashed < AGENT_LANES)
        vec_assign(&run->tail, lanes->tails[crashed].items, lanes->tails[crashed].count);
}

bool lanes_locate(const struct server *server, uint64_t resume, struct step *ret)
{
    vec_each (loaded, &server->modules) {
        const struct instruction *instruction =
            loaded->copy ? copy_instruction_at(loaded->copy, loaded->module->code,
                                               resume - loaded->copy_address)
                         : NULL;
        if (instruction) {
            *ret = (struct step){loaded->module, instruction, loaded->bias};
            return true;
        }
    }
    return false;
}
