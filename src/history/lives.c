#include "history/lives.h"

#include "base/hash.h"
#include "history/casts.h"
#include "history/members.h"
#include "history/recorder.h"
#include "history/trail.h"

/* A count is tested just before the call of a destructor, which is a few calls from the free. */
enum { NEAR_FRAMES = 8, NEAR_VALUES = 160, TEST_REACH = 4, ARGUMENT_REACH = 1024 };

enum poisoning { POISONING_UNKNOWN, POISONING_NONE, POISONING_ON, POISONING_OFF };

void lives_reset(struct lives *lives)
{
    map_free(&lives->reasons);
    map_free(&lives->cells);
}

void lives_free(struct lives *lives)
{
    lives_reset(lives);
    map_free(&lives->poisoners);
}

int lives_change(const struct slice *slice, value_id store)
{
    value_id sum = value_at(slice, store)->a;
    if (!value_is(slice, store, KIND(STORE)) || !value_is(slice, sum, KIND(SUM)) ||
        value_at(slice, sum)->b)
        return 0;
    const struct effect *effect = &site_of(slice, sum)->effect;
    int64_t amount =
        as_signed(effect->operation == OPERATION_ADDRESS ? effect->displacement : effect->constant,
                  effect->target.size);
    if (magnitude(amount) != 1)
        return 0;
    return (int)(effect->operation == OPERATION_SUBTRACT ? -amount : amount);
}

static bool lies_in(const struct value *move, struct range block)
{
    return move->extra - (uint32_t)block.start < block.end - block.start;
}

/* A compiler may leave out the store of a count that has run out, and only read it. */
static bool ends_count(const struct slice *whole, value_id id, struct range block)
{
    const struct value *value = value_at(whole, id);
    if (value->kind == VALUE_LOAD)
        return value->bits == 1 && lies_in(value, block) && lives_change(whole, value->a) < 0;
    return value->kind == VALUE_STORE && !value->bits && lies_in(value, block) &&
           lives_change(whole, id) < 0;
}

/* Whether a call that fetched the block since `start` goes by a flag in it, as a sweep does. */
static bool tests_mark(const struct slice *whole, value_id id, struct range block, value_id start)
{
    const struct value *value = value_at(whole, id);
    if (value->kind != VALUE_TEST)
        return false;
    for (int i = 0; i < TEST_REACH && value->kind > VALUE_STORE; i++)
        value = value_at(whole, value->a);
    value_id pointer = value->b;
    while (value_is(whole, pointer, KIND(SUM)))
        pointer = value_at(whole, pointer)->a;
    return value->kind == VALUE_LOAD && lies_in(value, block) && pointer >= start &&
           value_is(whole, pointer, KIND(LOAD)) && !slice_is_pointer(whole, value->bits);
}

static void note_reason(struct history *history, struct range block)
{
    const struct slice *whole = history_whole(history);
    const struct frame *frame = vec_last(&whole->frames);
    value_id end = whole->values.count, count = 0, mark = 0;
    for (size_t i = 0; i < MIN(whole->frames.count, NEAR_FRAMES) && !count; i++, frame--) {
        for (value_id id = end;
             !count && id-- > frame->start && end - id < NEAR_VALUES / (i + 1);) {
            count = ends_count(whole, id, block) ? id : 0;
            mark = mark ?: tests_mark(whole, id, block, frame->start) ? id : 0;
        }
        end = frame->start;
    }
    if (count || mark || map_find(&history->lives.reasons, block.start))
        *map_at(&history->lives.reasons, block.start) = count ?: mark;
}

static enum poisoning poisoning_of(struct history *history)
{
    const struct site *site = &history->sites.items[history->thread->last_site];
    if (!site->is_library_call)
        return POISONING_NONE;
    uint64_t *known = map_at(&history->lives.poisoners, history->thread->last_site);
    if (!*known) {
        const char *name = code_callee_name(site->step.module->code, site->step.instruction) ?: "";
        *known = !strcmp(name, "__asan_poison_memory_region")     ? POISONING_ON
                 : !strcmp(name, "__asan_unpoison_memory_region") ? POISONING_OFF
                                                                  : POISONING_NONE;
    }
    return *known;
}

/* The call has cleared the registers, so its argument is found by its bits. */
static value_id find_argument(const struct history *history, uint64_t bits)
{
    value_id end = history->values.count - 1;
    for (value_id id = end - 1; id && end - id < ARGUMENT_REACH; id--)
        if (value_at(history, id)->bits == bits && !value_is(history, id, KIND(STORE) | KIND(FREE)))
            return id;
    return 0;
}

/* A pool that tells ASan of its cells is an allocator like any other. */
static void note_cell(struct history *history, enum poisoning poisoning)
{
    const uint64_t *registers = history->thread->last.registers;
    uint64_t start = registers[ARGUMENT_REGISTERS[0]], size = registers[ARGUMENT_REGISTERS[1]];
    value_id event = poisoning == POISONING_ON
                         ? add_value(history, VALUE_FREE, find_argument(history, start), 0)
                         : add_value(history, VALUE_BLOCK, 0, 0);
    history->values.items[with_bits(history, event, start, 8)].extra = MIN(size, UINT32_MAX);
    if (poisoning == POISONING_ON)
        note_reason(history, (struct range){start, start + size});
    *map_at(&history->lives.cells, start << 1 | (poisoning == POISONING_ON)) = event;
}

void lives_note_call(struct history *history, const struct frame *frame, uint64_t result)
{
    if (!frame->callee) {
        enum poisoning poisoning = poisoning_of(history);
        if (poisoning != POISONING_NONE)
            note_cell(history, poisoning);
    } else if (frame->callee->kind == LIBRARY_FREE) {
        uint64_t start = frame->argument_bits[0];
        value_id block = value_at(history, map_get(&history->blocks, start))->b;
        note_reason(history, (struct range){start, start + value_at(history, block)->extra});
    }
}

static void visit_map(struct map *map, id_visitor *visit, void *context)
{
    map_each (entry, map) {
        value_id id = entry->value;
        visit(context, &id, 1);
        entry->value = id;
    }
}

void lives_visit(struct lives *lives, id_visitor *visit, void *context)
{
    visit_map(&lives->reasons, visit, context);
    visit_map(&lives->cells, visit, context);
}

void lives_visit_facts(struct life_facts *facts, id_visitor *visit, void *context)
{
    visit(context, &facts->event, 1);
    visit(context, &facts->cast.pointer, 1);
    visit(context, &facts->cast.first, 1);
    visit(context, facts->changes, facts->change_count);
}

/* The poisoning that ended the life of the cell at the address, or 0. Room that was never handed
 * out is poisoned too, and an access there is an overrun. */
static value_id find_dead_cell(const struct history *history, uint64_t address)
{
    value_id born = 0, died = 0;
    map_each (entry, &history->lives.cells) {
        const struct value *event = value_at(history, entry->value);
        value_id *latest = event->kind == VALUE_FREE ? &died : &born;
        if (address - event->bits < event->extra)
            *latest = MAX(*latest, entry->value);
    }
    return born && born < died ? died : 0;
}

static void list_changes(const struct history *history, value_id count, struct life_facts *facts)
{
    const struct slice *whole = history_whole(history);
    const struct value *free = value_at(whole, facts->event);
    value_id birth = facts->is_pooled ? map_get(&history->lives.cells, free->bits << 1) : free->b;
    size_t left = LIFE_CHANGES;
    for (value_id id = facts->event; id > birth && left; id--)
        if (value_at(whole, id)->extra == value_at(whole, count)->extra && lives_change(whole, id))
            facts->changes[--left] = id;
    facts->is_counted = true;
    facts->change_count = LIFE_CHANGES - left;
    memmove(facts->changes, facts->changes + left, facts->change_count * sizeof *facts->changes);
}

/* Identifies a global variable, or a member of any object of one type; or is 0. */
static uint64_t identify_slot(const struct slice *whole, value_id move)
{
    const struct value *value = value_at(whole, move);
    if (!value_is(whole, move, KIND(LOAD) | KIND(STORE)))
        return 0;
    if (value_is(whole, value->b, KIND(GLOBAL)))
        return value->extra - (uint32_t)site_of(whole, move)->step.bias;
    struct access_type type = program_find_type(whole->program, value_place(whole, move));
    return type.object && !type.is_indexed && !type.is_variant
               ? hash_text(type.offset, type.object->name)
               : 0;
}

/* An object whose count runs out may wait in a queue, and be freed much later. */
static value_id find_ended_count(const struct history *history, struct range block)
{
    enum { HEADER = 64 };
    const struct slice *whole = history_whole(history);
    for (uint64_t at = block.start; at < MIN(block.end, block.start + HEADER); at++) {
        value_id id = shadow_peek(&history->memory, at);
        if (value_is(whole, id, KIND(STORE)) && value_has(whole, id, HAS_BITS) &&
            ends_count(whole, id, block))
            return id;
    }
    return 0;
}

static void find_death(const struct history *history, const trail_t *pointer, struct range block,
                       struct life_facts *facts)
{
    const struct slice *whole = history_whole(history);
    const struct value *free = value_at(whole, facts->event);
    value_id reason = map_get(&history->lives.reasons, free->bits);
    if (!reason)
        reason = find_ended_count(history, block);
    facts->is_swept = value_is(whole, reason, KIND(TEST));
    if (value_is(whole, reason, KIND(STORE) | KIND(LOAD)))
        list_changes(history, reason, facts);
    AUTO_VEC trail_t freed = {0};
    trail_follow(whole, free->a, TRAIL_POINTER, &freed);
    facts->owner = identify_slot(whole, trail_find(whole, &freed, KIND(LOAD)));
    const value_id *before = pointer->items;
    while (before < vec_last(pointer) && *before > facts->event)
        before++;
    if (value_is(whole, *before, KIND(STORE)) && before > pointer->items)
        facts->holder = identify_slot(whole, before[-1]) ?: identify_slot(whole, *before);
}

void lives_find_facts(struct history *history, struct slice *slice)
{
    const struct slice *whole = history_whole(history);
    struct life_facts *facts = &slice->lives;
    AUTO_VEC trail_t pointer = {0};
    trail_follow(whole, slice->fault.value, TRAIL_POINTER, &pointer);
    value_id cell =
        crash_is(&slice->crash, "use-after-poison")
            ? find_dead_cell(history, value_at(whole, trail_intake(whole, &pointer))->bits)
            : 0;
    facts->event = cell ?: map_get(&history->blocks, slice->block.start);
    facts->is_pooled = cell;
    if (cell)
        slice->block = (struct range){value_at(whole, cell)->bits,
                                      value_at(whole, cell)->bits + value_at(whole, cell)->extra};
    if (!pointer.count)
        return;
    const struct value *object = value_at(whole, *vec_last(&pointer));
    bool is_dead = value_is(whole, facts->event, KIND(FREE));
    if (is_dead)
        find_death(history, &pointer, slice->block, facts);
    if (!cell && !(is_dead && object->bits == slice->block.start))
        casts_find(history, slice);
    if (!is_dead && !facts->cast.place)
        facts->unset = members_find_unset(whole, &pointer);
}
