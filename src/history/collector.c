/* A value's operands are older than itself, so one sweep backwards finds all that is still needed,
 * and one forwards closes the gaps. */
#include "history/recorder.h"

enum { MAX_ROOM = 1 << 22, NO_LIMIT = UINT8_MAX };

struct collector {
    uint8_t *reach;  /* by value: how many generations of its operands to keep, itself included */
    value_id *moved; /* by value: its new id, or that of the next one that is kept */
    uint8_t limit;
};

static void mark(void *context, uint32_t *ids, size_t count)
{
    const struct collector *collector = context;
    for (size_t i = 0; i < count; i++)
        collector->reach[ids[i]] = collector->limit;
}

static void renumber(void *context, uint32_t *ids, size_t count)
{
    const struct collector *collector = context;
    for (size_t i = 0; i < count; i++)
        ids[i] = collector->moved[ids[i]];
}

static void visit_holders(struct history *history, id_visitor *visit, struct collector *collector)
{
    shadow_visit(&history->memory, visit, collector);
    lives_visit(&history->lives, visit, collector);
    vec_each (site, &history->sites) {
        visit(collector, &site->last_test, 1);
        visit(collector, &site->newest_store, 1);
    }
    map_each (entry, &history->blocks) {
        value_id id = entry->value;
        visit(collector, &id, 1);
        entry->value = id;
    }
    for (struct thread *thread = history->threads; thread < history->threads + AGENT_LANES;
         thread++) {
        visit(collector, thread->registers, COUNT_OF(thread->registers));
        visit(collector, thread->compared, COUNT_OF(thread->compared));
        for (size_t i = 0; thread->frames.count && i < VECTOR_COUNT; i++)
            visit(collector, thread->vectors[i], VECTOR_SIZE);
        vec_each (frame, &thread->frames)
            visit(collector, frame->arguments, ARGUMENT_COUNT);
    }
    vec_each (fiber, &history->fibers) {
        visit(collector, fiber->registers, COUNT_OF(fiber->registers));
        vec_each (frame, &fiber->frames)
            visit(collector, frame->arguments, ARGUMENT_COUNT);
    }
}

/* Returns the number of values to keep. */
static size_t mark_needed(struct history *history, struct collector *collector)
{
    size_t kept = 1;
    uint8_t *reach = collector->reach;
    memset(reach, 0, history->values.count);
    visit_holders(history, mark, collector);
    for (size_t id = history->values.count - 1; id; id--) {
        if (!reach[id])
            continue;
        const struct value *value = value_at(history, id);
        uint8_t rest = reach[id] - (collector->limit != NO_LIMIT);
        reach[value->a] = MAX(reach[value->a], rest);
        reach[value->b] = MAX(reach[value->b], rest);
        kept++;
    }
    reach[0] = 1;
    return kept;
}

static void renumber_frame(struct collector *collector, struct frame *frame)
{
    renumber(collector, &frame->start, 1);
    renumber(collector, &frame->last_dispatch, 1);
}

static void compact(struct history *history, struct collector *collector)
{
    value_id next = 0;
    for (size_t id = 0; id < history->values.count; id++) {
        collector->moved[id] = next;
        if (!collector->reach[id])
            continue;
        struct value value = history->values.items[id];
        value.flags |= collector->reach[value.a] && collector->reach[value.b] ? 0 : IS_CUT;
        value.a = collector->reach[value.a] ? collector->moved[value.a] : 0;
        value.b = collector->reach[value.b] ? collector->moved[value.b] : 0;
        history->values.items[next++] = value;
    }
    collector->moved[history->values.count] = next;
    history->values.count = next;
    visit_holders(history, renumber, collector);
    for (size_t i = 0; i < AGENT_LANES; i++)
        vec_each (frame, &history->threads[i].frames)
            renumber_frame(collector, frame);
    vec_each (fiber, &history->fibers)
        vec_each (frame, &fiber->frames)
            renumber_frame(collector, frame);
}

static void forget_memory(struct history *history)
{
    shadow_clear(&history->memory);
    map_free(&history->blocks);
    history->has_forgotten = true;
}

/* A checksum or a random number depends on all that came before it. Such chains are cut, ever
 * shorter, when they would fill the largest room. */
void collector_run(struct history *history)
{
    static const uint8_t limits[] = {NO_LIMIT, 128, 16, 2};
    AUTO_FREE uint8_t *reach = xrealloc(NULL, history->values.count, sizeof *reach);
    AUTO_FREE value_id *moved = xrealloc(NULL, history->values.count + 1, sizeof *moved);
    struct collector collector = {reach, moved};
    if (shadow_is_full(&history->memory))
        forget_memory(history);
    size_t kept = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(limits) && kept > MAX_ROOM / 2; i++) {
        collector.limit = limits[i];
        kept = mark_needed(history, &collector);
    }
    if (kept > MAX_ROOM / 2) {
        forget_memory(history);
        mark_needed(history, &collector);
    }
    compact(history, &collector);
    /* The work of a collection goes with what is kept, and with the memory that holds it. */
    size_t wanted = 3 * history->values.count + history->memory.mixed_count * SHADOW_PAGE / 4;
    history->room = MAX(MAX(MIN(wanted, MAX_ROOM), history->room), 2 * history->values.count);
    vec_reserve(&history->values, history->room + VALUES_PER_STEP);
}
