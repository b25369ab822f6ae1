#include "ledger/reach.h"

#include "explain/documents.h"
#include "run/judge.h"

struct error *reach_trace(struct runner *runner, const bytes_t *input, struct reach *ret)
{
    struct run_request request = {input, RUN_TRACED, judge_first_timeout(runner_target(runner)),
                                  .always_graph = true};
    const struct run *run;
    TRY(runner_run(runner, &request, &run));
    *ret = (struct reach){run->outcome, run->status, ret->blocks, run_cost(run)};
    graph_blocks(&run->graph, &ret->blocks);
    return NULL;
}

void reach_add(struct reach *reach, const u64s_t *blocks)
{
    if (set_count_common(&reach->blocks, blocks) == blocks->count)
        return;
    vec_append(&reach->blocks, blocks->items, blocks->count);
    set_normalize(&reach->blocks);
}

void reach_free(struct reach *reach)
{
    vec_free(&reach->blocks);
}

bool reach_has_place(const struct reach *reach, struct program *program, place_t place)
{
    vec_each (block, &reach->blocks)
        if (program_block_place(program, *block) <= place &&
            place < program_block_place(program, *block + 1))
            return true;
    const struct module *module = program_module_at(program, place);
    return module && module->code && module->code->blocks.count &&
           place_address(place) >= *vec_last(&module->code->blocks) &&
           set_contains(&reach->blocks, module->first_block + module->code->blocks.count - 1);
}

void line_index_add(struct line_index *index, const json_t *bug)
{
    size_t depth;
    const json_t *frame;
    json_array_foreach (json_object_get(bug, "stack"), depth, frame)
        map_add(&index->functions, hash_text(0, document_string(frame, "function")));
}

void line_index_free(struct line_index *index)
{
    map_free(&index->functions);
    map_free(&index->blocks);
    vec_free(&index->lines);
}

/* Tells whether the place has such a line. */
static bool add_lines(struct line_index *index, place_t place, struct map *seen)
{
    bool has_line = false;
    vec_each (frame, program_source(index->program, place))
        if (map_find(&index->functions, hash_text(0, frame->function))) {
            has_line = true;
            if (frame->line && map_add(seen, source_line_key(frame, 0)))
                vec_push(&index->lines, frame);
        }
    return has_line;
}

/* Most blocks are of other functions, and cost one look-up. */
static uint64_t index_block(struct line_index *index, uint32_t block)
{
    AUTO(map_free) struct map seen = {0};
    uint64_t start = index->lines.count;
    place_t place = program_block_place(index->program, block),
            end = program_block_place(index->program, block + 1);
    if (add_lines(index, place, &seen))
        while ((place = program_after(index->program, place)) && place != end)
            add_lines(index, place, &seen);
    return start << 32 | (index->lines.count - start);
}

void line_index_find(struct line_index *index, const struct reach *reach, own_frames_t *ret)
{
    AUTO(map_free) struct map seen = {0};
    ret->count = 0;
    vec_each (block, &reach->blocks) {
        if (!map_find(&index->blocks, *block))
            *map_at(&index->blocks, *block) = index_block(index, *block);
        uint64_t span = map_get(&index->blocks, *block);
        for (size_t i = span >> 32; i < (span >> 32) + (uint32_t)span; i++)
            if (map_add(&seen, source_line_key(index->lines.items[i], 0)))
                vec_push(ret, index->lines.items[i]);
    }
}
