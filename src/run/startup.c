#include "run/startup.h"

#include "base/clock.h"
#include "run/forked.h"

enum {
    /* Skipping less than each of these would gain little. */
    LONG_IN_BLOCKS = 10000,
    LONG_IN_FILES = 4,
    LONG_IN_MS = 20,
    MOST_MISSES = 8,
};

void startup_free(struct startup *startup)
{
    if (startup->pid)
        origin_close(&startup->origin);
    struct lane_state *lane = &startup->lane;
    vec_free(&lane->graph);
    vec_free(&lane->tail);
    loops_free(&lane->loops);
    vec_free(&lane->blocks);
    vec_free(&lane->steps);
    vec_free(&startup->output);
    vec_free(&startup->functions);
    *startup = (struct startup){0};
}

static bool has_same_suffix(const struct server *server)
{
    return !strncmp(server->startup.suffix, server->shared->suffix, AGENT_SUFFIX_SIZE);
}

bool startup_is_due(struct server *server)
{
    struct startup *startup = &server->startup;
    startup->misses = startup->pid && !has_same_suffix(server) ? startup->misses + 1 : 0;
    return (!startup->was_tried || startup->misses > MOST_MISSES) &&
           !server->spec.target->is_libfuzzer && !forked_always();
}

/* 0 for a place that is not traced. */
static place_t function_of(struct program *program, place_t place)
{
    const struct module *module = program_module_at(program, place);
    size_t count = module && module->code
                       ? vec_count_at_most(&module->code->functions, place_address(place))
                       : 0;
    return count ? module->tag | module->code->functions.items[count - 1].start : 0;
}

static void list_functions(struct program *program, struct startup *startup)
{
    AUTO_VEC u64s_t blocks = {0};
    vec_each (edge, &startup->lane.graph)
        vec_push(&blocks, edge_to(edge));
    vec_each (block, &startup->lane.blocks)
        vec_push(&blocks, *block);
    set_normalize(&blocks);
    vec_each (block, &blocks)
        vec_push(&startup->functions, function_of(program, program_block_place(program, *block)));
    set_normalize(&startup->functions);
}

static struct error *forget(struct server *server, struct lanes *lanes)
{
    struct agent_message end;
    struct error *error = origin_drop(&server->origin, AGENT_STARTER, &end);
    /* One that was cut short may have written more. */
    process_read_errors(&server->process, &server->startup.output);
    lanes_suspend(lanes, server, &(struct run){0}, &server->startup.lane);
    startup_free(&server->startup);
    server->startup.was_tried = true;
    return error;
}

/* Steps are kept only as far as one lane holds them. */
static bool is_promising(const struct server *server, const struct startup *traced)
{
    return server->spec.mode == RUN_TRACED ||
           (traced->pid && (server->spec.mode == RUN_PATCHED || !traced->lane.length));
}

struct error *startup_run(struct server *server, struct lanes *lanes, const struct startup *traced)
{
    struct startup *startup = &server->startup;
    if (startup->pid)
        TRY(forget(server, lanes));
    startup->was_tried = true;
    if (!is_promising(server, traced))
        return NULL;
    struct kept_child child;
    TRY(origin_keep(&server->origin, AGENT_STARTER, &child));
    startup->pid = child.pid;
    startup->origin.socket = child.socket;
    memcpy(startup->suffix, server->shared->suffix, AGENT_SUFFIX_SIZE);
    double start = clock_now();
    struct agent_message end;
    bool has_ended = forked_start_up(server, lanes, &end);
    startup->seconds = clock_now() - start;
    const struct agent_shared *shared = server->shared;
    bool is_worth_it = server->spec.mode != RUN_TRACED || end.a >= LONG_IN_FILES || end.b ||
                       startup->lane.length + startup->lane.blocks.count >= LONG_IN_BLOCKS ||
                       startup->seconds * 1000 >= LONG_IN_MS;
    if (!has_ended || !is_worth_it || startup->lane.lost_steps || shared->crash.state ||
        shared->throw_count)
        return forget(server, lanes);
    if (server->spec.mode == RUN_TRACED)
        list_functions(server->spec.target->program, startup);
    else
        vec_assign(&startup->functions, traced->functions.items, traced->functions.count);
    return NULL;
}

static bool has_entered(const struct server *server, place_t place)
{
    return place && set_contains(&server->startup.functions,
                                 function_of(server->spec.target->program, place));
}

bool startup_serves(const struct server *server, const struct run_request *request)
{
    const struct startup *startup = &server->startup;
    uint64_t drained = startup->lane.length;
    if (!startup->pid || !has_same_suffix(server) || (request->sink && drained) ||
        (request->block_limit && request->block_limit < drained))
        return false;
    for (size_t i = 0; i < request->patch_count; i++)
        if (has_entered(server, request->patches[i].point.place) ||
            has_entered(server, request->patches[i].point.caller))
            return false;
    return true;
}
