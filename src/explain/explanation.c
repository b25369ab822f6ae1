#include "explain/explanation.h"

#include "base/hash.h"
#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/documents.h"
#include "explain/full_report.h"
#include "explain/suspects.h"
#include "reduce/probe.h"
#include "run/bounded.h"
#include "run/judge.h"

enum { GRAPH_NODES = 24, EXCERPT_ROW = 16, EXCERPT_BYTES = 512, SHOWN_RANGES = 256 };
enum { LOOP_BLOCKS = 1 << 22 }; /* a loop whose rounds were counted is reached within these */

struct compiler {
    struct runner *runner;
    struct program *program;
    const struct explanation_request *request;
    const bytes_t *reproducer;
    json_t *explanation;
    struct crash crash;
    struct cause cause;
    u32s_t blocks; /* the last to run first */
};

static void set(struct compiler *compiler, const char *name, json_t *value)
{
    json_object_set_new(compiler->explanation, name, value);
}

/* The original of a hang has had its whole time in the replay. Nor is it worth waiting for a loop
 * that comes no nearer to its end. */
static struct error *choose_timeout(struct compiler *compiler, const bytes_t *input, double *ret)
{
    const struct explanation_request *request = compiler->request;
    const struct target *target = runner_target(compiler->runner);
    bool hangs = crash_outcome(request->crash) == OUTCOME_TIMEOUT,
         is_original =
             input->count == request->original->count &&
             (!input->count || !memcmp(input->items, request->original->items, input->count));
    if (hangs && request->probing.mode == RUN_TRACED)
        TRY(cause_find(compiler->runner, input, request->crash, &compiler->cause));
    *ret = !hangs                                          ? judge_plain_timeout(target)
           : is_original                                   ? judge_hasty_timeout(target)
           : compiler->cause.rounds_left == ROUNDS_ENDLESS ? judge_first_timeout(target)
                                                           : target->options.timeout;
    return NULL;
}

static struct error *confirm(struct compiler *compiler, const bytes_t *input, bool *ret)
{
    const struct explanation_request *request = compiler->request;
    struct run_request plain = {input, MAX(request->probing.mode, RUN_PLAIN)};
    TRY(choose_timeout(compiler, input, &plain.timeout));
    const struct run *run;
    TRY(judge_until_bug(compiler->runner, &plain, judge_tries_for(request->rate), &run));
    *ret = outcome_is_finding(run->outcome) &&
           crash_confirms(&run->crash, request->crash, compiler->program);
    compiler->reproducer = input;
    crash_copy(&compiler->crash, *ret && run->crash.frame_count ? &run->crash : request->crash);
    full_report_add(compiler->explanation, run, compiler->program);
    return NULL;
}

static struct error *choose_reproducer(struct compiler *compiler)
{
    const struct explanation_request *request = compiler->request;
    bool confirmed = false;
    TRY(confirm(compiler, request->reduced, &confirmed));
    set(compiler, "is_reduced", json_boolean(confirmed));
    if (!confirmed)
        TRY(confirm(compiler, request->original, &confirmed));
    set(compiler, "confirmed", json_boolean(confirmed));
    return NULL;
}

struct recency {
    uint64_t *last; /* by block */
    uint64_t now;
};

static void note_blocks(void *context, const uint32_t *blocks, size_t count)
{
    struct recency *recency = context;
    for (size_t i = 0; i < count; i++)
        recency->last[blocks[i]] = ++recency->now;
}

static void order_blocks(const struct run *run, struct recency *recency, u32s_t *ret)
{
    note_blocks(recency, run->tail.items, run->tail.count); /* the crashing thread's come last */
    AUTO_VEC u64s_t blocks = {0};
    AUTO_VEC VEC(struct map_entry) times = {0};
    graph_blocks(&run->graph, &blocks);
    vec_each (block, &blocks)
        vec_push(&times, {~recency->last[*block], *block});
    vec_sort(&times, compare_u64);
    vec_each (time, &times)
        vec_push(ret, time->value);
}

/* Blocks that start on one source line are one node. The last one stands at the crash site. */
static void add_nodes(const struct compiler *compiler, json_t *nodes, struct map *numbers)
{
    AUTO(map_free) struct map lines = {0};
    for (size_t i = MIN(compiler->blocks.count, GRAPH_NODES); i-- > 0;) {
        uint32_t block = compiler->blocks.items[i];
        bool is_fault = !i && compiler->crash.frame_count;
        place_t place =
            is_fault ? compiler->crash.frames[0] : program_block_place(compiler->program, block);
        const struct source_frame *frame = program_own_frame(compiler->program, place);
        if (!frame)
            continue;
        size_t number =
            map_number(&lines, frame->line && i ? hash_text(frame->line, frame->function) : block);
        if (number == json_array_size(nodes))
            json_array_append_new(
                nodes, json_pack("{so}", "frame", document_frame(compiler->program, place)));
        *map_at(numbers, block) = number;
    }
}

static json_t *describe_graph(const struct compiler *compiler, const graph_t *graph)
{
    json_t *nodes = json_array(), *edges = json_array();
    AUTO(map_free) struct map numbers = {0};
    AUTO(map_free) struct map hits = {0};
    add_nodes(compiler, nodes, &numbers);
    vec_each (edge, graph) {
        const uint64_t *from = map_find(&numbers, edge_from(edge)),
                       *to = map_find(&numbers, edge_to(edge));
        if (from && to && (*from != *to || edge_from(edge) >= edge_to(edge)))
            *map_at(&hits, edge_key(*from, *to)) += edge->hits;
    }
    map_each (entry, &hits)
        json_array_append_new(edges, json_pack("[iiI]", (int)(entry->key >> 32), (int)entry->key,
                                               (json_int_t)entry->value));
    return json_pack("{so so si}", "nodes", nodes, "edges", edges, "fault",
                     (int)json_array_size(nodes) - 1);
}

static struct error *trace(struct compiler *compiler)
{
    const struct explanation_request *request = compiler->request;
    AUTO_FREE uint64_t *last = xcalloc(program_block_count(compiler->program) + 1UL, sizeof *last);
    struct recency recency = {last};
    struct run_request traced = {compiler->reproducer, RUN_TRACED, .sink = note_blocks,
                                 .sink_context = &recency};
    enum outcome outcome = crash_outcome(request->crash);
    if (outcome == OUTCOME_TIMEOUT)
        traced.timeout = judge_hasty_timeout(runner_target(compiler->runner));
    if (compiler->cause.rounds_left)
        traced.block_limit = LOOP_BLOCKS;
    const struct run *run;
    TRY(bounded_until_bug(compiler->runner, &traced, judge_tries_for(request->rate), &run));
    if (outcome_is_limit(outcome)) /* the judge watched it for longer */
        crash_copy(&compiler->crash, request->crash);
    else if (run->outcome == OUTCOME_CRASH)
        compiler->crash = run->crash;
    else
        return NULL;
    order_blocks(run, &recency, &compiler->blocks);
    set(compiler, "blocks", json_integer((json_int_t)compiler->blocks.count));
    set(compiler, "graph", describe_graph(compiler, &run->graph));
    return cause_find(compiler->runner, compiler->reproducer, &compiler->crash, &compiler->cause);
}

static json_t *describe_trail(const struct compiler *compiler)
{
    json_t *trail = json_array();
    const struct cause *cause = &compiler->cause;
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++) {
        json_t *frame = document_spot(compiler->program, link->told);
        bool is_shown = link->is_main && link->kind != LINK_COMPUTED &&
                        (link->side == cause->links[0].side || link->kind == LINK_FREED ||
                         link->kind == LINK_WRAPPED);
        if (frame && is_shown)
            json_array_append_new(
                trail, json_pack("{ss sO}", "what", diagnosis_verb(link), "frame", frame));
        json_decref(frame);
    }
    return trail;
}

static void add_excerpt(json_t *excerpts, const bytes_t *input, size_t start, size_t end)
{
    bytes_t hex = {0};
    for (size_t at = start; at < end; at++)
        text_append(&hex, "%02x", input->items[at]);
    AUTO_FREE char *text = text_finish(&hex);
    json_array_append_new(excerpts, json_pack("{sI ss}", "offset", (json_int_t)start, "hex", text));
}

/* All of a small input; of a large one, the rows that hold deciding bytes, or else its start. */
static json_t *describe_excerpts(const bytes_t *input, const ranges_t *deciding)
{
    json_t *excerpts = json_array();
    if (input->count <= EXCERPT_BYTES || !deciding->count) {
        add_excerpt(excerpts, input, 0, MIN(input->count, EXCERPT_BYTES));
        return excerpts;
    }
    size_t shown = 0, covered = 0;
    vec_each (range, deciding) {
        size_t start = MAX(range->start / EXCERPT_ROW * EXCERPT_ROW, covered);
        size_t end = MIN((range->end + EXCERPT_ROW - 1) / EXCERPT_ROW * EXCERPT_ROW, input->count);
        end = MIN(end, start + EXCERPT_BYTES - shown);
        if (start >= end)
            continue;
        add_excerpt(excerpts, input, start, end);
        shown += end - start;
        covered = end;
    }
    return excerpts;
}

static void describe(struct compiler *compiler, const ranges_t *ranges)
{
    json_t *deciding = json_array();
    vec_each (range, ranges)
        if (json_array_size(deciding) < SHOWN_RANGES)
            json_array_append_new(deciding, json_pack("[II]", (json_int_t)range->start,
                                                      (json_int_t)(range->end - range->start)));
    set(compiler, "deciding", deciding);
    set(compiler, "excerpts", describe_excerpts(compiler->reproducer, ranges));
    set(compiler, "crash", document_crash(&compiler->crash, compiler->program));
    set(compiler, "diagnosis",
        diagnosis_describe(&compiler->cause, &compiler->crash, compiler->program, ranges));
    set(compiler, "fields", diagnosis_fields(&compiler->cause));
    set(compiler, "trail", describe_trail(compiler));
    set(compiler, "suspects",
        suspects_rank(&compiler->cause, cause_fault(&compiler->cause, &compiler->crash),
                      compiler->program));
}

static struct error *compile(struct compiler *compiler)
{
    const struct explanation_request *request = compiler->request;
    TRY(choose_reproducer(compiler));
    if (request->probing.mode == RUN_TRACED)
        TRY(trace(compiler));
    else if (request->probing.mode == RUN_LEAKS)
        TRY(cause_find(compiler->runner, compiler->reproducer, &compiler->crash, &compiler->cause));
    AUTO_VEC ranges_t deciding = {0};
    struct reduce_options probing = request->probing;
    probing.cause = &compiler->cause;
    if (probing.effort)
        TRY(probe_input(compiler->runner, compiler->reproducer, &probing, &deciding));
    describe(compiler, &deciding);
    return NULL;
}

struct error *explanation_compile(struct runner *runner, const struct explanation_request *request,
                                  json_t **ret)
{
    struct compiler compiler = {runner, runner_target(runner)->program, request,
                                .explanation = json_object(), .cause = {.depth = 1}};
    *ret = compiler.explanation;
    struct error *error = compile(&compiler);
    vec_free(&compiler.blocks);
    return error;
}
