/* Values on their way through memory. */
#include "elf/own_code.h"
#include "history/recorder.h"
#include "history/trail.h"

enum { MAX_COPY = 32 << 20, MAX_MOVES = 4 };

static const struct site *last_site(const struct history *history)
{
    return &history->sites.items[history->thread->last_site];
}

static uint64_t operand_address(const struct history *history)
{
    const struct site *site = last_site(history);
    return effect_address(&site->effect, history->thread->last.registers, site->step.bias);
}

/* Whether the step's memory operand is a variable of the function's own. */
static bool is_local(struct history *history)
{
    const struct effect *effect = &last_site(history)->effect;
    if (effect->index != NO_REGISTER || effect->base == NO_REGISTER)
        return false;
    if (effect->base == REGISTER_STACK)
        return true;
    value_id base = history_register(history, effect->base, 8);
    return value_at(history, base)->kind == VALUE_LOCAL && base >= current_frame(history)->start;
}

/* Whether `bits` may be a part of the value, or made of it and its neighbours. */
static bool agrees(const struct value *value, uint64_t bits, unsigned size)
{
    if (!(value->flags & HAS_BITS) || value->size < size)
        return true;
    for (unsigned shift = 0; shift + size <= value->size; shift++)
        if (!low_bytes(value->bits >> 8 * shift ^ bits, size))
            return true;
    return false;
}

static value_id read_field(struct history *history, value_id id, uint64_t address, unsigned size)
{
    uint64_t offset = address - value_at(history, id)->bits, bits = 0;
    const bytes_t *input = history->input;
    value_id field = add_value(history, VALUE_FIELD, id, 0);
    history->values.items[field].extra = offset;
    if (offset > input->count || size > MIN(input->count - offset, sizeof bits))
        return field;
    memcpy(&bits, input->items + offset, size);
    return with_bits(history, field, bits, size);
}

static value_id read_memory(struct history *history, uint64_t address, unsigned size)
{
    value_id id = shadow_get(&history->memory, address);
    if (!id && history->windows.start)
        return windows_open(history, address, MIN(size, 8));
    if (value_at(history, id)->kind == VALUE_INPUT)
        return read_field(history, id, address, size);
    /* Of a number that was put together in memory, the highest part that is not zero stands for it.
     */
    for (unsigned at = value_at(history, id)->size; at && at < MIN(size, 8); at++) {
        const struct value *part = value_at(history, shadow_get(&history->memory, address + at));
        if (part->bits && part->size && part->size < size)
            id = part - history->values.items;
    }
    return id;
}

value_id moves_peek(struct history *history, uint64_t address)
{
    return read_memory(history, address, 1);
}

value_id moves_note(struct history *history, value_id id)
{
    struct site *site = &history->sites.items[history->thread->last_site];
    if (value_at(history, id)->kind == VALUE_STORE) {
        site->newest_store = MAX(site->newest_store, id);
        site->last_step = history->steps;
    }
    return id;
}

/* The load or store `move` of the step's memory operand depends on the stray that it may be. */
static value_id check_move(struct history *history, value_id move, enum access access)
{
    uint64_t address = operand_address(history);
    struct value *value = &history->values.items[move];
    struct range range = {address, address + last_site(history)->effect.size};
    value->stray = strays_check(history, value->b, 0, range, access) ?: value->stray;
    return move;
}

/* A load or a store of `id`. */
static value_id add_move(struct history *history, enum value_kind kind, value_id id,
                         value_id through, uint64_t address)
{
    value_id move = add_value(history, kind, id, through);
    const struct value *moved = value_at(history, id);
    history->values.items[move].extra = address;
    moves_note(history, kind == VALUE_STORE ? move : id);
    /* What a table holds at a variable index is as variable as that index. */
    if (kind == VALUE_LOAD && value_at(history, through)->kind == VALUE_SUM &&
        value_at(history, through)->b)
        history->values.items[move].flags |= IS_VARIABLE;
    return moved->flags & HAS_BITS ? with_bits(history, move, moved->bits, moved->size) : move;
}

/* A variable of a call that began since the last gap has no writer in that gap. */
static bool is_unset(struct history *history, uint64_t address)
{
    return history->windows.start && current_frame(history)->entered > history->windows.steps &&
           !shadow_get(&history->memory, address) && is_local(history);
}

value_id moves_load(struct history *history, const uint64_t *bits, unsigned size)
{
    uint64_t address = operand_address(history);
    value_id id = is_unset(history, address) ? 0 : read_memory(history, address, size);
    if (bits && !agrees(value_at(history, id), *bits, size)) {
        uint16_t stray = value_at(history, id)->stray;
        id = add_value(history, VALUE_UNKNOWN, 0, 0);
        history->values.items[id].stray = stray;
    }
    uint16_t spoiler = size == sizeof address && history->strays.spoilt.count
                           ? strays_find_spoiler(history, address)
                           : 0;
    if (spoiler && !value_at(history, id)->stray) {
        id = add_value(history, VALUE_CAST, id, 0);
        history->values.items[id].stray = spoiler;
    }
    const struct value *value = value_at(history, id);
    if (is_local(history)) {
        if (id && value->flags & HAS_BITS && (bits || value->size == size))
            return id;
        id = add_value(history, id ? VALUE_CAST : VALUE_UNSET, id, 0);
        history->values.items[id].extra = address;
    } else {
        id = add_move(history, VALUE_LOAD, id, history_address(history), address);
        check_move(history, id, ACCESS_READ);
    }
    if (bits)
        return with_bits(history, id, *bits, size);
    if (value_at(history, id)->size != size)
        history->values.items[id].flags &= ~HAS_BITS;
    return id;
}

static void note_store(struct history *history, uint64_t address)
{
    struct site *site = &history->sites.items[history->thread->last_site];
    if (!site->last_store && site->effect.size == 1 && site->step.module)
        site->is_counter = own_code_is_counter(site->step.module->image, address - site->step.bias);
    site->is_spread |= site->last_store && site->last_store != (uint32_t)address;
    site->last_store = address;
}

/* An element that is narrower than a pointer has no business in one, unless it is a part of another
 * that is being copied. Nor has a word of the input, which is how a short copy is compiled. */
static void check_element(struct history *history, value_id store, uint64_t address)
{
    const struct value *value = value_at(history, store), *sum = value_at(history, value->b);
    struct range range = {address, address + last_site(history)->effect.size};
    if (value->stray || sum->kind != VALUE_SUM || !(sum->b || sum->flags & IS_REPEATED) ||
        value_at(history, shadow_get(&history->memory, range.end - 1))->size != sizeof address)
        return;
    const struct slice *whole = history_whole(history);
    value_id array = trail_next(whole, value->b, TRAIL_POINTER);
    bool is_data = range.end - range.start < sizeof address;
    for (int i = 0; i < MAX_MOVES && value->kind >= VALUE_RETURN && value->kind <= VALUE_CAST;
         i++) {
        value = value_at(history, value->a);
        is_data &= !slice_is_pointer(whole, value->bits);
    }
    if (is_data || value->kind == VALUE_FIELD)
        strays_check_fields(history, value_at(history, array)->bits, range);
}

void moves_store(struct history *history, value_id id)
{
    uint64_t address = operand_address(history);
    note_store(history, address);
    if (last_site(history)->is_counter)
        return;
    if (!is_local(history)) {
        id = check_move(history,
                        add_move(history, VALUE_STORE, id, history_address(history), address),
                        ACCESS_WRITE);
        check_element(history, id, address);
    }
    shadow_set(&history->memory, address, last_site(history)->effect.size, id);
}

static void load_vector(struct history *history, value_id *ids, size_t size)
{
    uint64_t address = operand_address(history);
    value_id through = is_local(history) ? 0 : history_address(history);
    for (size_t at = 0, span; at < size; at += span) {
        span = shadow_span(&history->memory, address + at, MIN(size - at, 8));
        value_id id = read_memory(history, address + at, span);
        id = through ? check_move(history, add_move(history, VALUE_LOAD, id, through, address + at),
                                  ACCESS_READ)
                     : id;
        for (size_t i = 0; i < span; i++)
            ids[at + i] = id;
    }
}

static void store_vector(struct history *history, const value_id *ids, size_t size)
{
    uint64_t address = operand_address(history);
    note_store(history, address);
    value_id through = is_local(history) ? 0 : history_address(history);
    for (size_t at = 0, span; at < size; at += span) {
        for (span = 1; at + span < size && ids[at + span] == ids[at];)
            span++;
        shadow_set(&history->memory, address + at, span,
                   through
                       ? check_move(history,
                                    add_move(history, VALUE_STORE, ids[at], through, address + at),
                                    ACCESS_WRITE)
                       : ids[at]);
    }
}

/* Compilers copy structures through vectors, so each byte keeps its own value. */
void moves_copy_vector(struct history *history)
{
    const struct effect *effect = &last_site(history)->effect;
    struct operand source = effect->sources[0], target = effect->target;
    value_id(*vectors)[VECTOR_SIZE] = history->thread->vectors, ids[VECTOR_SIZE] = {0};
    if (source.kind == OPERAND_MEMORY)
        load_vector(history, ids, MIN(source.size, VECTOR_SIZE));
    else
        memcpy(ids, vectors[source.reg - FIRST_VECTOR], sizeof ids);
    if (target.kind == OPERAND_MEMORY)
        store_vector(history, ids, MIN(target.size, VECTOR_SIZE));
    else if (target.kind == OPERAND_REGISTER)
        memcpy(vectors[target.reg - FIRST_VECTOR], ids, sizeof ids);
}

struct piece {
    uint64_t size;
    value_id id;
};

/* A small copy is of a structure, and counts as a store of each field. A large one only moves them.
 */
void moves_copy_block(struct history *history, uint64_t target, uint64_t source, uint64_t size,
                      value_id through)
{
    struct piece small[SMALL_COPY];
    if (history->windows.start)
        windows_open_source(history, target, source, size);
    AUTO_VEC VEC(struct piece) large = {0};
    size_t count = 0, first = history->values.count;
    value_id last = 0, moved = 0;
    for (uint64_t at = 0, span; at < MIN(size, MAX_COPY); at += span) {
        span = shadow_span(&history->memory, source + at, size - at);
        value_id id = shadow_get(&history->memory, source + at);
        bool has_room = history->values.count - first < SMALL_COPY;
        if (value_at(history, id)->kind == VALUE_INPUT && (id == last || has_room)) {
            moved = id == last ? moved : add_value(history, VALUE_INPUT, 0, through);
            history->values.items[moved].bits = value_at(history, id)->bits + target - source;
        } else {
            moved = size <= SMALL_COPY && through
                        ? add_move(history, VALUE_STORE, id, through, target + at)
                    : value_at(history, id)->kind == VALUE_INPUT ? 0
                                                                 : id;
        }
        last = id;
        if (size <= SMALL_COPY)
            small[count++] = (struct piece){span, moved};
        else
            vec_push(&large, {span, moved});
    }
    /* Only now, since the two ranges may overlap. */
    for (size_t i = 0; i < count + large.count; i++) {
        struct piece piece = count ? small[i] : large.items[i];
        shadow_set(&history->memory, target, piece.size, piece.id);
        target += piece.size;
    }
}
