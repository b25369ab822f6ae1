/* LeakSanitizer says under which stack a leaked block was allocated. That says little of the bug: a
 * tree's root comes from any of its constructors, and one wrapper serves the whole program. */
#include "violation/leak.h"

#include "base/hash.h"
#include "history/references.h"
#include "violation/liveness.h"

struct heap {
    struct references references;
    struct program *program;
    reference_list_t forwards, backwards;
};

static void heap_free(struct heap *heap)
{
    references_free(&heap->references);
    vec_free(&heap->forwards);
    vec_free(&heap->backwards);
}

static const struct site *site_at(const struct heap *heap, uint32_t number)
{
    return &heap->references.history->sites.items[number];
}

static const struct block *block_at(const struct heap *heap, block_id id)
{
    return &heap->references.blocks.items[id];
}

static int compare_sources(const void *a, const void *b)
{
    const struct reference *x = a, *y = b;
    return COMPARE(x->from, y->from) ?: COMPARE(x->to, y->to);
}

static size_t first_from(const reference_list_t *edges, block_id from)
{
    size_t low = 0, high = edges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (edges->items[middle].from < from)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Adds `start` and all that the edges lead to from it, but for what is in `seen` already. */
static void reach(const reference_list_t *edges, block_id start, struct map *seen)
{
    size_t next = seen->count;
    for (map_add(seen, start); next < seen->count; next++) {
        block_id from = seen->entries[next].key;
        for (size_t i = first_from(edges, from); i < edges->count && edges->items[i].from == from;
             i++)
            map_add(seen, edges->items[i].to);
    }
}

/* How many of the report's frames, from the top, are on the block's stack. Either stack may lack
 * frames of the other's. */
static size_t count_matches(const struct heap *heap, const struct block *block,
                            const u64s_t *frames)
{
    const struct history *history = heap->references.history;
    size_t matches = 0;
    for (uint32_t site = block->site, context = block->context; site && matches < frames->count;) {
        matches += site_at(heap, site)->place == frames->items[matches];
        site = history->contexts.items[context].call;
        context = history->contexts.items[context].parent;
    }
    return matches;
}

/* A block that no global variable leads to, and that fits the report best. Of equals it is the one
 * from the deepest call, since what a program leaks in setting itself up is the least news. */
static block_id find_leaked(const struct heap *heap, const struct crash *crash)
{
    AUTO(map_free) struct map reachable = {0};
    AUTO_VEC u64s_t frames = {0};
    reach(&heap->forwards, 0, &reachable);
    for (size_t i = 0; i < crash->frame_count; i++)
        vec_push(&frames, program_instruction(heap->program, crash->frames[i]));
    block_id best = 0;
    uint64_t best_score = 0;
    for (block_id id = 1; id < heap->references.blocks.count; id++) {
        const struct block *block = block_at(heap, id);
        if (block->is_freed || block->frame || map_find(&reachable, id))
            continue;
        uint64_t matches = count_matches(heap, block, &frames),
                 score =
                     matches << 32 | heap->references.history->contexts.items[block->context].depth;
        if ((matches || !frames.count) && score >= best_score) {
            best = id;
            best_score = score;
        }
    }
    return best;
}

static uint64_t lost_at(const struct heap *heap, const struct block *block)
{
    return block->use == USE_HELD ? heap->references.holders.items[block->holder].ended
                                  : block->used_at;
}

/* The leaked block that the others hang from. In a ring, it is the one that was let go last. */
static block_id find_root(const struct heap *heap, block_id leaked)
{
    AUTO(map_free) struct map above = {0};
    AUTO(map_free) struct map covered = {0};
    AUTO(map_free) struct map ring = {0};
    reach(&heap->backwards, leaked, &above);
    block_id root = leaked;
    /* The last block from which a search has to start anew has nothing above it but its ring. */
    map_each (entry, &above)
        if (!map_find(&covered, entry->key)) {
            root = entry->key;
            reach(&heap->forwards, root, &covered);
        }
    reach(&heap->backwards, root, &ring);
    map_each (entry, &ring) {
        const struct block *member = block_at(heap, entry->key), *best = block_at(heap, root);
        if ((COMPARE(lost_at(heap, member), lost_at(heap, best))
                 ?: COMPARE(member->used_at, best->used_at)) > 0)
            root = entry->key;
    }
    return root;
}

/* The place's own source frame at a level of inlining, or NULL. */
static const struct source_frame *frame_of(const struct heap *heap, uint32_t site, size_t level)
{
    const source_frames_t *frames = program_source(heap->program, site_at(heap, site)->place);
    vec_each (frame, frames)
        if (!frame->is_standard && !level--)
            return frame;
    return NULL;
}

static uint64_t line_of(const struct heap *heap, uint32_t site, size_t level)
{
    const struct source_frame *frame = frame_of(heap, site, level);
    return frame && frame->line ? hash_text(frame->line, frame->function)
                                : site_at(heap, site)->place;
}

static bool is_within(const struct heap *heap, uint32_t site, const char *function)
{
    const struct source_frame *frame;
    for (size_t level = 0; (frame = frame_of(heap, site, level)); level++)
        if (!strcmp(frame->function, function))
            return true;
    return false;
}

/* The lines of a site from the innermost to the first whose function `other` lies in too. So a
 * wrapper counts the same, inlined or not. */
static uint64_t lines_up_to(const struct heap *heap, uint32_t site, uint32_t other)
{
    uint64_t hash = line_of(heap, site, 0);
    for (size_t level = 1; frame_of(heap, site, level) &&
                           !is_within(heap, other, frame_of(heap, site, level - 1)->function);
         level++)
        hash = hash_number(hash, line_of(heap, site, level));
    return hash;
}

struct loss_site {
    enum loss kind;
    uint32_t site;
    uint64_t identity;
};

static struct loss_site find_orphaning(const struct heap *heap, const struct block *block)
{
    enum { MAX_STRUCTURE = 1024 };
    const struct freeing *freeing = &block->freeing;
    /* A destructor may forget two members. A bare free() forgets them all. */
    struct loss_site loss = {LOSS_ORPHANED, 0,
                             freeing->earlier ? MIN(block->field, MAX_STRUCTURE) : 0};
    for (size_t i = 0; i <= FREE_CALLERS && freeing->sites[i]; i++) {
        loss.site = freeing->sites[i];
        loss.identity = hash_number(loss.identity, lines_up_to(heap, loss.site, freeing->earlier));
    }
    return loss;
}

/* Whether the way that a branch did not go could still have used the pointer. */
static bool could_have_saved(const struct heap *heap, const struct liveness *liveness,
                             const struct turn *turn)
{
    const struct step *step = &site_at(heap, turn->site)->step;
    const struct code *code = step->module->code;
    const struct instruction *branch = step->instruction, *next = code_next(code, branch);
    if (instruction_is_branch(branch) && site_at(heap, turn->next)->step.instruction == next)
        return liveness_at(liveness, code_find(code, branch->target));
    return liveness_at(liveness, instruction_is_branch(branch) ? next : branch);
}

/* Several branches may lead to one label, where the function frees what it holds. */
static uint32_t find_cleanup(const struct heap *heap, const struct turn *branch, uint32_t taking)
{
    const struct source_frame *test = frame_of(heap, branch->site, 0);
    for (const struct turn *turn = branch + 1;
         test && turn <= vec_last(&heap->references.turns) && turn->site != taking; turn++) {
        if (turn->holder != branch->holder)
            continue;
        const struct source_frame *frame;
        size_t level = 0;
        while ((frame = frame_of(heap, turn->site, level)) &&
               strcmp(frame->function, test->function) != 0)
            level++;
        if (!frame || frame->line <= test->line)
            return 0;
        if (turn->frees)
            return turn->site;
    }
    return 0;
}

/* What the holder did between taking the pointer and coming where no path uses it any more. */
struct course {
    const struct turn *branch, *call;
};

static struct course follow_holder(const struct heap *heap, const struct block *block)
{
    const struct references *references = &heap->references;
    AUTO(liveness_free) struct liveness liveness = {0};
    liveness_init(&liveness, &site_at(heap, block->taking_site)->step,
                  block->is_aliased ? NO_REGISTER : block->reg);
    /* A variable whose address is taken lasts as long as its function, which may be inlined. */
    const struct source_frame *scope =
        block->reg == NO_REGISTER ? frame_of(heap, block->taking_site, 0) : NULL;
    struct course course = {0};
    for (size_t i = block->taking_turn; i < references->turns.count; i++) {
        const struct turn *turn = &references->turns.items[i];
        const struct step *step = &site_at(heap, turn->site)->step;
        if (turn->holder != block->holder || !liveness_covers(&liveness, step))
            continue;
        if (!liveness_at(&liveness, step->instruction) ||
            (scope && !is_within(heap, turn->site, scope->function)))
            break;
        bool is_call = instruction_is_call(step->instruction);
        course.call = is_call ? turn : NULL;
        if (!is_call && step->instruction->kind != INSTRUCTION_JUMP &&
            could_have_saved(heap, &liveness, turn))
            course.branch = turn;
    }
    return course;
}

static struct loss_site find_exit(const struct heap *heap, const struct block *block)
{
    struct course course = follow_holder(heap, block);
    uint32_t taking = block->taking_site;
    if (course.call && heap->references.holders.items[block->holder].was_unwound)
        return (struct loss_site){LOSS_THROWN, course.call->site,
                                  lines_up_to(heap, taking, course.call->site)};
    if (!course.branch)
        return (struct loss_site){LOSS_KEPT, taking, lines_up_to(heap, taking, 0)};
    uint32_t branch = course.branch->site, cleanup = find_cleanup(heap, course.branch, taking);
    if (cleanup)
        return (struct loss_site){
            LOSS_CLEANUP, cleanup,
            hash_number(lines_up_to(heap, cleanup, branch), lines_up_to(heap, taking, branch))};
    return (struct loss_site){LOSS_BRANCH, branch, lines_up_to(heap, branch, taking)};
}

static struct loss_site find_loss(const struct heap *heap, const struct block *block)
{
    if (block->use == USE_OVERWRITTEN)
        return (struct loss_site){LOSS_OVERWRITTEN, block->store_site,
                                  line_of(heap, block->store_site, 0)};
    return block->use == USE_ORPHANED ? find_orphaning(heap, block) : find_exit(heap, block);
}

static struct link *add_link(const struct heap *heap, struct cause *cause, enum link_kind kind,
                             uint32_t site)
{
    struct link *link = &cause->links[cause->link_count];
    link->point.place = site_at(heap, site)->place;
    link->point.reg = NO_REGISTER;
    link->told.place = link->point.place;
    link->count = site_at(heap, site)->count;
    link->time = CAUSE_LINKS - cause->link_count;
    link->kind = kind;
    link->side = SIDE_POINTER;
    link->user = cause->link_count ? cause->link_count - 1 : NO_LINK;
    link->depth = 1;
    link->is_main = true;
    cause->link_count++;
    return link;
}

static void describe(const struct heap *heap, block_id root, struct cause *cause)
{
    const struct block *block = block_at(heap, root);
    struct loss_site loss = find_loss(heap, block);
    AUTO(map_free) struct map lost = {0};
    reach(&heap->forwards, 0, &lost);
    size_t reachable = lost.count;
    reach(&heap->forwards, root, &lost);
    cause->flaw = FLAW_LEAK;
    cause->violation.key = hash_number(loss.identity, FLAW_LEAK);
    cause->offset = (int64_t)(lost.count - reachable) - 1;
    add_link(heap, cause, LINK_LOST, loss.site)->value = loss.kind;
    if (block->use == USE_HELD) {
        bool is_call = instruction_is_call(site_at(heap, block->taking_site)->step.instruction);
        add_link(heap, cause, is_call ? LINK_RETURNED : LINK_LOADED, block->taking_site)
            ->point.reg = block->reg;
    }
    add_link(heap, cause, LINK_ALLOCATED, block->site);
    cause->violation.kind = VIOLATION_LOSS;
    cause->violation.place = cause->links[0].point.place;
}

/* Wrappers and constructors only hand the block on, so the depth ends at the first that keeps it.
 */
static unsigned find_depth(const struct crash *crash, struct program *program, place_t loss)
{
    const struct source_frame *loser = loss ? program_own_frame(program, loss) : NULL;
    unsigned depth = 0;
    for (size_t i = 0; i < crash->frame_count; i++)
        vec_each (frame, program_source(program, program_instruction(program, crash->frames[i])
                                                     ?: crash->frames[i])) {
            depth += !frame->is_standard;
            if (!frame->is_standard &&
                (!frame->returns_pointer || (loser && !strcmp(frame->function, loser->function))))
                return depth;
        }
    return MAX(depth, 1);
}

struct error *leak_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                        struct cause *ret)
{
    AUTO(heap_free) struct heap heap = {.program = runner_target(runner)->program};
    const struct run *run;
    ret->depth = find_depth(crash, heap.program, 0);
    if (runner_target(runner)->untraced_reason)
        return NULL;
    if (crash->frame_count)
        heap.references.allocator = program_instruction(heap.program, crash->frames[0]);
    TRY(references_record(&heap.references, runner, input, &run));
    if (!heap.references.history || run->outcome != OUTCOME_PASSED)
        return NULL;
    ret->has_gap = heap.references.is_full;
    if (ret->has_gap)
        return NULL;
    references_list(&heap.references, &heap.forwards);
    vec_each (edge, &heap.forwards)
        vec_push(&heap.backwards, {edge->to, edge->from});
    vec_sort(&heap.backwards, compare_sources);
    block_id leaked = find_leaked(&heap, crash);
    if (!leaked)
        return NULL;
    describe(&heap, find_root(&heap, leaked), ret);
    ret->depth = find_depth(crash, heap.program, ret->links[0].point.place);
    return NULL;
}
