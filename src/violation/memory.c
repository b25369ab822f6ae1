/* Memory runs out through one large block, whose size someone chose, or through a loop that keeps
 * allocating. Filling the block may take long, so the run is followed only until there is one. */
#include "base/hash.h"
#include "violation/limits.h"

#include <fnmatch.h>

enum { FIRST_BLOCKS = 1 << 15, MOST_BLOCKS = 1 << 21, BLOCKS_FACTOR = 8 };
enum { LARGE_SHARE = 4 /* of the limit */, GROWTH_ROUNDS = 4 };

struct demand {
    value_id call; /* a value that has the allocation's site and context */
    value_id size; /* the larger factor */
    uint64_t bytes;
};

static struct demand demand_of(const struct history *history, value_id call, value_id a, value_id b)
{
    uint64_t x = value_at(history, a)->bits, y = b ? value_at(history, b)->bits : 1, bytes;
    return (struct demand){call, y > x ? b : a,
                           __builtin_mul_overflow(x, y, &bytes) ? UINT64_MAX : bytes};
}

/* The allocation that the run ended in, if it did. */
static struct demand find_pending(struct history *history)
{
    const struct thread *thread = history->thread;
    const struct library_function *callee = history->sites.items[thread->last_site].callee;
    if (!callee || callee->kind >= LIBRARY_FREE || !callee->length)
        return (struct demand){0};
    value_id factors[2] = {0};
    const uint8_t arguments[] = {callee->length, callee->count};
    for (size_t i = 0; i < COUNT_OF(arguments) && arguments[i]; i++) {
        uint8_t reg = ARGUMENT_REGISTERS[arguments[i] - 1];
        factors[i] = history_register(history, reg, 8);
        history->values.items[factors[i]].bits = thread->last.registers[reg];
    }
    vec_push(&history->values, {.site = thread->last_site,
                                .context = vec_last(&thread->frames)->context,
                                .kind = VALUE_BLOCK});
    return demand_of(history, history->values.count - 1, factors[0], factors[1]);
}

static struct demand find_largest(struct history *history)
{
    struct demand largest = find_pending(history);
    for (value_id id = 1; id < history->values.count; id++) {
        const struct value *block = value_at(history, id);
        if (block->kind != VALUE_BLOCK || !block->a || !site_of(history, id)->callee ||
            !site_of(history, id)->callee->length)
            continue;
        struct demand demand = demand_of(history, id, block->a, block->b);
        largest = demand.bytes > largest.bytes ? demand : largest;
    }
    return largest;
}

/* Whether the size was raised again and again, as a buffer's is that doubles. */
static bool has_grown(const struct history *history, const trail_t *size)
{
    AUTO(map_free) struct map rounds = {0};
    vec_each (id, size) {
        const struct value *value = value_at(history, *id);
        uint64_t site = hash_number(value->site, value->context);
        if (value->kind == VALUE_FIELD || value->bits < AGENT_PAGE)
            return false;
        if (value->kind >= VALUE_SUM && ++*map_at(&rounds, site) >= GROWTH_ROUNDS)
            return true;
    }
    return false;
}

/* A wrapper hands a size on, adds a header, rounds up, or multiplies as calloc() does. */
static bool is_wrapping(const struct history *history, value_id id, value_id next)
{
    const struct value *value = value_at(history, id);
    if (value->kind != VALUE_SUM && value->kind != VALUE_COMPUTED)
        return value->kind == VALUE_CAST;
    const struct source_frame *frame =
        program_own_frame(runner_target(history->runner)->program, value_place(history, id));
    if (!frame ||
        !fnmatch("*alloc?(_)?(array|n|[0-9])?(\\(*)", frame->function, FNM_EXTMATCH | FNM_CASEFOLD))
        return true;
    value_id other = next == value->a ? value->b : value->a;
    if (value_has(history, other, IS_VARIABLE))
        return false;
    bool is_given = other && value_at(history, other)->context != value->context;
    return is_given ||
           magnitude((int64_t)(value->bits - value_at(history, next)->bits)) <= 2UL * AGENT_PAGE;
}

static void blame_size(struct finder *finder, const struct demand *demand, const trail_t *size)
{
    const struct history *history = finder->history;
    struct cause *cause = finder->cause;
    const value_id *choice = size->items;
    while (choice != vec_last(size) && is_wrapping(history, choice[0], choice[1]))
        choice++;
    /* Compilers merge calls that look alike, so the line that works the size out counts too. */
    struct program *program = runner_target(history->runner)->program;
    const struct source_frame *made = program_own_frame(program, value_place(history, *choice));
    uint64_t call = blame_meeting(history_whole(history), demand->call, *choice, &cause->chooser);
    bool is_computed = made && value_is(history, *choice, KIND(SUM) | KIND(COMPUTED));
    const struct source_frame *asker = program_own_frame(program, cause->chooser);
    call = hash_number(call, asker ? asker->id : 0);
    cause->violation.key =
        hash_number(hash_number(call, is_computed ? made->line : 0), FLAW_MEMORY);
    if (is_computed && made->column && asker && !asker->column)
        cause->chooser = value_place(history, *choice);
    cause->arrival = value_place(history, demand->call);
    cause->block_size = demand->bytes;
    if (demand->call >= vec_last(&history->thread->frames)->start &&
        value_at(history, demand->call)->context == vec_last(&history->thread->frames)->context)
        cause->depth = blame_depth(history_whole(history), *choice);
    finder->slice = history_whole(history);
    chain_add(finder, demand->size, SIDE_SIZE, NO_LINK);
}

struct error *memory_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                          struct cause *cause)
{
    const struct target *target = runner_target(runner);
    struct finder finder = {.cause = cause};
    for (uint64_t blocks = FIRST_BLOCKS; blocks <= MOST_BLOCKS; blocks *= BLOCKS_FACTOR) {
        TRY(history_record_part(runner, input, (struct stop){blocks}, &finder.run,
                                &finder.history));
        if (!finder.history)
            break;
        struct demand demand = find_largest(finder.history);
        if (demand.size && demand.bytes >= (target->options.memory_limit << 20) / LARGE_SHARE) {
            AUTO_VEC trail_t size = {0};
            trail_follow(history_whole(finder.history), demand.size, TRAIL_NUMBER, &size);
            if (crash->is_in_loop && has_grown(finder.history, &size))
                break;
            cause->flaw = FLAW_MEMORY;
            blame_size(&finder, &demand, &size);
            return NULL;
        }
        if (finder.run->outcome != OUTCOME_TIMEOUT || finder.run->length <= blocks)
            break;
    }
    if (crash->is_in_loop) {
        cause->flaw = FLAW_MEMORY;
        cause->violation.key = loop_identity(crash, target->program, FLAW_MEMORY);
    }
    return NULL;
}
