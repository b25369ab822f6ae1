#include "history/numbers.h"
#include "history/recorder.h"

enum { MAX_OBJECTS = 1 << 20, SERIES_STEPS = 64, MAX_TEXT = 1 << 16, MAX_MOVES = 16 };

void strays_reset(struct strays *strays, bool has_sanitizer)
{
    strays->has_sanitizer = has_sanitizer;
    strays->objects.count = strays->accesses.count = strays->last_on_stack = 0;
    map_free(&strays->globals);
    map_free(&strays->spoilt);
}

void strays_free(struct strays *strays)
{
    vec_free(&strays->objects);
    vec_free(&strays->accesses);
    map_free(&strays->globals);
    map_free(&strays->spoilt);
}

/* Compilers reach one array from another, through the distance between the two. */
static uint32_t object_of_sum(const struct value *a, const struct value *b, bool subtracts)
{
    if (!subtracts)
        return a->object && b->object ? MIXED_OBJECTS : a->object | b->object;
    if (a->object == b->object && a->object != MIXED_OBJECTS)
        return 0;
    return b->object || b->bits > a->bits / 2 ? MIXED_OBJECTS : a->object;
}

/* The array or structure whose start an instruction names. Any other address may be one that the
 * compiler has moved out of its object, as it does for `table[i - 1]`. */
static uint32_t object_of_global(struct strays *strays, const struct site *site)
{
    uint64_t address = site->effect.displacement;
    if (!site->step.module || !(site->effect.is_relative || !site->step.bias))
        return 0;
    if (map_add(&strays->globals, address + site->step.bias)) {
        const struct symbol *symbol = image_variable_at(site->step.module->image, address);
        if (!symbol || symbol->start != address || symbol->end - address <= sizeof address)
            return 0;
        vec_push(&strays->objects,
                 {address + site->step.bias, symbol->end - address, .is_global = true});
        *map_at(&strays->globals, address + site->step.bias) = strays->objects.count;
    }
    return map_get(&strays->globals, address + site->step.bias);
}

void strays_inherit(struct history *history, struct value *value)
{
    const struct value *a = value_at(history, value->a), *b = value_at(history, value->b);
    const struct effect *effect = &history->sites.items[value->site].effect;
    value->stray = strays_first(a->stray, b->stray);
    if (value->kind == VALUE_GLOBAL)
        value->object = object_of_global(&history->strays, &history->sites.items[value->site]);
    if (value->kind < VALUE_RETURN || !(a->object | b->object) ||
        effect->operation == OPERATION_CONDITION)
        return;
    bool aligns = effect->operation == OPERATION_AND && !value->b && (int32_t)effect->constant < 0;
    value->object = value->kind < VALUE_SUM || aligns ? a->object
                    : value->kind == VALUE_SUM
                        ? object_of_sum(a, b, effect->operation == OPERATION_SUBTRACT)
                        : MIXED_OBJECTS;
}

void strays_allocate(struct history *history, value_id block, uint64_t start, uint64_t size,
                     bool is_in_place)
{
    struct strays *strays = &history->strays;
    uint32_t number = is_in_place ? value_at(history, map_get(&history->blocks, start))->object : 0;
    if (!number && strays->objects.count < MAX_OBJECTS) {
        vec_push(&strays->objects, {start});
        number = strays->objects.count;
    }
    if (number)
        object_at(strays, number)->size = size;
    history->values.items[block].object = number;
}

static uint8_t thread_mark(const struct history *history)
{
    return 1 + (history->thread - history->threads);
}

static bool continues(const struct history *history, uint16_t number)
{
    const struct stray *stray = number ? stray_at(&history->strays, number) : NULL;
    return stray && (stray->moment.site == history->thread->last_site ||
                     (stray->frame == current_frame(history)->entered &&
                      history->steps - stray->step < SERIES_STEPS &&
                      !history->sites.items[stray->moment.site].callee));
}

uint16_t strays_continued(const struct history *history, value_id pointer)
{
    const struct object *object = object_at(&history->strays, value_at(history, pointer)->object);
    uint16_t number = object ? object->last_stray : history->strays.last_on_stack;
    return continues(history, number) ? number : 0;
}

/* Adds the access to the series in *last, or starts another. Returns the root. */
static uint16_t note(struct history *history, uint16_t *last, struct stray stray, uint16_t cause)
{
    struct strays *strays = &history->strays;
    const struct thread *thread = history->thread;
    if (!continues(history, *last) || stray_at(strays, *last)->kind != stray.kind ||
        stray_at(strays, *last)->access < stray.access) {
        if (strays->accesses.count == UINT16_MAX)
            return cause;
        *last = strays->accesses.count + 1;
        stray.moment =
            (struct moment){thread->last_site, history->sites.items[thread->last_site].count};
        stray.root = cause ?: *last;
        vec_append(&strays->accesses, &stray, 1);
    }
    struct stray *series = &strays->accesses.items[*last - 1];
    if (series->access == stray.access)
        series->reach = (struct range){MIN(series->reach.start, stray.reach.start),
                                       MAX(series->reach.end, stray.reach.end)};
    series->frame = current_frame(history)->entered;
    series->step = history->steps;
    return series->root;
}

/* The first return address in the range, or 0. */
static uint64_t find_return_address(const struct history *history, struct range range)
{
    const struct thread *thread = history->thread;
    if (range.end <= thread->last.registers[REGISTER_STACK] || thread->frames.count < 2 ||
        range.start >= thread->frames.items[1].stack)
        return 0;
    for (size_t i = thread->frames.count - 1; i; i--) {
        uint64_t end = thread->frames.items[i].stack, start = end - sizeof end;
        if (range.start < end)
            return range.end > start ? MAX(start, range.start) : 0;
    }
    return 0;
}

uint16_t strays_check(struct history *history, value_id pointer, value_id length,
                      struct range range, enum access access)
{
    if (range.start == range.end)
        return 0;
    struct object *object = object_at(&history->strays, value_at(history, pointer)->object);
    struct stray stray = {.access = access, .size = range.end - range.start, .reach = range};
    if (object) {
        stray.block = (struct range){object->start, object->start + object->size};
        bool starts_inside = range.start >= stray.block.start && range.start < stray.block.end;
        /* The steps of two threads come in no order. */
        bool is_freed = starts_inside && object->freed_by == thread_mark(history);
        /* A compiler may load more than it needs. */
        if (starts_inside && !is_freed &&
            (range.end <= stray.block.end || (access == ACCESS_READ && !length)))
            return 0;
        /* The start of one variable is also the end of the one before it. */
        if (object->is_global && range.start < stray.block.start)
            return 0;
        stray.kind = is_freed ? STRAY_FREED : object->is_global ? STRAY_PAST_GLOBAL : STRAY_OUTSIDE;
        stray.address = starts_inside && !is_freed ? stray.block.end : range.start;
    } else {
        stray.kind = STRAY_FRAME;
        stray.address = access == ACCESS_WRITE ? find_return_address(history, range) : 0;
        if (!stray.address)
            return 0;
    }
    uint16_t cause =
        strays_first(value_at(history, pointer)->stray, value_at(history, length)->stray);
    return note(history, object ? &object->last_stray : &history->strays.last_on_stack, stray,
                cause);
}

void strays_check_write(struct history *history, value_id pointer, value_id length,
                        struct range range)
{
    uint16_t stray = strays_check(history, pointer, length, range, ACCESS_WRITE);
    if (!stray)
        return;
    const struct object *object = object_at(&history->strays, value_at(history, pointer)->object);
    if (object && !object->freed_by && range.start - object->start < object->size)
        range.start = object->start + object->size;
    value_id store = add_value(history, VALUE_STORE, 0, pointer);
    history->values.items[store].stray = stray;
    shadow_set(&history->memory, range.start, range.end - range.start, store);
}

static bool holds_pointer(struct history *history, uint64_t slot)
{
    const struct value *held = value_at(history, shadow_get(&history->memory, slot));
    return held->size == sizeof slot && held->flags & HAS_BITS &&
           slice_is_pointer(history_whole(history), held->bits) &&
           shadow_span(&history->memory, slot, sizeof slot) == sizeof slot;
}

void strays_check_fields(struct history *history, uint64_t array, struct range range)
{
    enum { MAX_SPOILT = 1 << 12, MAX_REACH = 1 << 13 };
    struct strays *strays = &history->strays;
    uint16_t number = 0;
    for (uint64_t slot = range.start & -sizeof slot;
         slot < MIN(range.end, range.start + MAX_REACH) && strays->spoilt.count < MAX_SPOILT;
         slot += sizeof slot) {
        if (slot <= array || !holds_pointer(history, slot))
            continue;
        struct stray stray = {.kind = STRAY_FIELD,
                              .access = ACCESS_WRITE,
                              .address = MAX(slot, range.start),
                              .size = range.end - range.start,
                              .block = {array, slot},
                              .reach = range};
        if (!number && strays->accesses.count < MAX_SPOILT)
            note(history, &number, stray, 0);
        *map_at(&strays->spoilt, slot) = number;
    }
}

uint16_t strays_find_spoiler(struct history *history, uint64_t slot)
{
    uint16_t number = map_get(&history->strays.spoilt, slot);
    value_id id = shadow_get(&history->memory, slot);
    const struct value *held = value_at(history, id);
    bool is_set_anew = number && held->flags & HAS_BITS && held->size > 1 &&
                       !value_is(history, number_source(history_whole(history), id), KIND(FIELD)) &&
                       shadow_span(&history->memory, slot, sizeof slot) == sizeof slot;
    return is_set_anew || held->kind == VALUE_BLANK ? 0 : number;
}

void strays_release(struct history *history, value_id pointer, uint64_t address)
{
    struct strays *strays = &history->strays;
    struct object *meant = object_at(strays, value_at(history, pointer)->object),
                  *found = object_at(strays,
                                     value_at(history, map_get(&history->blocks, address))->object);
    if (meant && meant->freed_by == thread_mark(history) && meant->start == address) {
        struct range block = {address, address + meant->size};
        note(history, &meant->last_stray,
             (struct stray){
                 .kind = STRAY_DOUBLE_FREE, .address = address, .block = block, .reach = block},
             value_at(history, pointer)->stray);
    } else if (found) {
        found->freed_by = thread_mark(history);
    }
}

int history_byte(struct history *history, uint64_t address)
{
    value_id id = shadow_get(&history->memory, address);
    const struct value *value = value_at(history, id);
    if (value->kind == VALUE_INPUT)
        return address - value->bits < history->input->count
                   ? history->input->items[address - value->bits]
                   : -1;
    unsigned at = 0;
    while (at < sizeof value->bits && shadow_get(&history->memory, address - at - 1) == id)
        at++;
    at = value->kind == VALUE_STORE ? (uint32_t)address - value->extra : at;
    if (!(value->flags & HAS_BITS) || (value->size > 1 && at >= value->size))
        return -1;
    return (uint8_t)(value->bits >> (value->size > 1 ? 8 * at : 0));
}

/* Text that a library wrote is taken to end where its value does. */
static bool is_text(struct history *history, uint64_t address)
{
    int byte = history_byte(history, address);
    value_id id = shadow_get(&history->memory, address);
    const struct value *value = value_at(history, id);
    for (int i = 0; i < MAX_MOVES && value->kind == VALUE_STORE; i++)
        value = value_at(history, value->a);
    return byte > 0 || (byte < 0 && value->kind == VALUE_LIBRARY &&
                        shadow_get(&history->memory, address + 1) == id);
}

uint64_t strays_text_length(struct history *history, uint64_t address)
{
    uint64_t length = 0;
    while (length < MAX_TEXT && is_text(history, address + length))
        length++;
    return length;
}
