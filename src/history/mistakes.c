/* What an object is shows in how it was written: by its table of virtual functions, or else by the
 * types that its members were stored through. What it is taken for shows in the types of the
 * variables that the fault's values were read through. */
#include "history/mistakes.h"

#include "history/members.h"

enum { MAX_SCAN = 256 };

static value_id written_at(const struct mistake *mistake, uint64_t address)
{
    return shadow_peek(&mistake->history->memory, address);
}

static struct access_type type_at(const struct mistake *mistake, value_id id)
{
    return program_find_type(mistake->program, value_place(mistake->slice, id));
}

bool mistake_is_a(const struct mistake *mistake, const struct record_type *whole,
                  const struct record_type *part)
{
    return program_is_a(mistake->program, mistake->use.place, whole, part);
}

const struct record_type *mistake_target(const struct mistake *mistake, value_id id)
{
    const struct slice *slice = mistake->slice;
    bool is_move = value_is(slice, id, KIND(LOAD) | KIND(STORE));
    const struct record_type *target = is_move == (site_of(slice, id)->kind == INSTRUCTION_PLAIN)
                                           ? type_at(mistake, id).target
                                           : NULL;
    value_id slot = is_move ? value_at(slice, id)->b : 0;
    while (!target && value_is(slice, slot, KIND(SUM) | KIND(RETURN) | KIND(GLOBAL) | KIND(LOAD))) {
        if (value_is(slice, slot, KIND(LOAD)))
            return type_at(mistake, slot).element;
        if (!value_is(slice, slot, KIND(RETURN)) &&
            (uint32_t)value_at(slice, slot)->bits == value_at(slice, id)->extra)
            target = type_at(mistake, slot).target;
        slot = trail_next(slice, slot, TRAIL_POINTER);
    }
    return target;
}

uint64_t mistake_address(const struct slice *slice, value_id move)
{
    uint64_t base = value_at(slice, value_at(slice, move)->b)->bits;
    return base + (int32_t)(value_at(slice, move)->extra - (uint32_t)base);
}

/* The object may be older than the steps, but a virtual call has just read its first word. */
static value_id find_first_word(struct mistake *mistake)
{
    value_id id = mistake->birth = written_at(mistake, mistake->view.start);
    if (id)
        return id < mistake->use.time ? id : 0;
    for (id = MIN(mistake->use.time, mistake->slice->values.count - 1);
         id && mistake->use.time - id < MISTAKE_HOPS; id--)
        if (value_is(mistake->slice, id, KIND(LOAD)) &&
            mistake_address(mistake->slice, id) == mistake->view.start)
            return id;
    return 0;
}

static const struct record_type *find_class(struct mistake *mistake)
{
    value_id id = find_first_word(mistake);
    const struct site *site = site_of(mistake->slice, id);
    if (!id || !site->step.module)
        return NULL;
    uint64_t address = value_at(mistake->slice, id)->bits - site->step.bias;
    return address == place_address(address)
               ? program_find_class(mistake->program, site->step.module->tag | address)
               : NULL;
}

/* The type that the byte was stored through as a part of the view's object, or NULL. */
static const struct record_type *find_writer(const struct mistake *mistake, uint64_t address)
{
    value_id store = written_at(mistake, address);
    if (!value_is(mistake->slice, store, KIND(STORE)) || store > mistake->use.time)
        return NULL;
    /* A library function writes through an address that its caller has worked out. */
    bool is_call = site_of(mistake->slice, store)->callee;
    value_id pointer = value_at(mistake->slice, store)->b;
    if (is_call && !value_is(mistake->slice, pointer, KIND(SUM)))
        return NULL;
    struct access_type type = type_at(mistake, is_call ? pointer : store);
    uint64_t start =
        is_call ? value_at(mistake->slice, pointer)->bits : mistake_address(mistake->slice, store);
    return !type.is_indexed && start - type.offset == mistake->view.start ? type.object : NULL;
}

static const struct record_type *find_allocated(const struct mistake *mistake)
{
    value_id block = map_get(&mistake->history->blocks, mistake->view.start);
    return block < mistake->use.time ? members_find_type(mistake->slice, block) : NULL;
}

/* The fullest type that the object was written as before its pointer was last fetched. */
static const struct record_type *find_structure(struct mistake *mistake)
{
    const struct object_view *view = &mistake->view;
    const struct record_type *real = NULL;
    mistake->birth = 0;
    value_id last = 0, fetched = trail_intake(mistake->slice, &mistake->trail);
    for (uint64_t at = view->start; at < view->start + MIN(view->type->size, MAX_SCAN); at++) {
        value_id store = written_at(mistake, at);
        const struct record_type *type = store == last ? NULL : find_writer(mistake, at);
        last = store;
        if (!type)
            continue;
        if (mistake_is_a(mistake, type, view->type)) {
            if (store < fetched || at == mistake->use.address)
                return NULL;
        } else if (!real || mistake_is_a(mistake, type, real) ||
                   (!mistake_is_a(mistake, real, type) && store > mistake->birth)) {
            real = type;
            mistake->birth = store;
        }
    }
    return real && !mistake_is_a(mistake, view->type, real) ? real : find_allocated(mistake) ?: real;
}

/* A base class is also what an object is while it is made or destroyed. */
static bool is_no_more_than(const struct mistake *mistake, const struct record_type *real)
{
    value_id block = map_get(&mistake->history->blocks, mistake->view.start);
    return value_is(mistake->slice, block, KIND(BLOCK)) &&
           value_at(mistake->slice, block)->extra == real->size &&
           real->size < mistake->view.type->size;
}

/* Whether the pointer was stored as a number, as in a tagged value. */
static bool is_number(const struct mistake *mistake)
{
    const struct slice *slice = mistake->slice;
    bool was_stored = false, is_odd = false;
    for (size_t hop = mistake->view.hop; hop < mistake->trail.count; hop++) {
        value_id id = mistake->trail.items[hop];
        const struct value *value = value_at(slice, id);
        const struct site *site = site_of(slice, id);
        if (value_is(slice, id, KIND(LOAD) | KIND(STORE)))
            is_odd |= value->bits && !slice_is_pointer(slice, value->bits);
        if (value->kind == VALUE_STORE) {
            was_stored = true;
            is_odd |= !site->callee && site->effect.size && site->effect.size < sizeof value->bits;
        }
        if (was_stored &&
            !value_is(slice, id, KIND(LOAD) | KIND(STORE) | KIND(RETURN) | KIND(CAST)))
            return is_odd && (value_is(slice, id, KIND(CONSTANT) | KIND(FIELD)) ||
                              (value->kind >= VALUE_SUM && value->size < sizeof value->bits));
    }
    return false;
}

/* Whether the pointer has lain in a union, which tells nothing of its type. */
static bool is_variant(const struct mistake *mistake)
{
    for (size_t hop = mistake->view.hop; hop < MIN(mistake->trail.count, MISTAKE_HOPS); hop++) {
        value_id id = mistake->trail.items[hop];
        if (id > mistake->birth && value_is(mistake->slice, id, KIND(LOAD) | KIND(STORE)) &&
            type_at(mistake, id).is_variant)
            return true;
    }
    return false;
}

static bool is_mistaken(struct mistake *mistake, struct object_view view)
{
    if (!view.type)
        return false;
    mistake->view = view;
    mistake->types = (struct mistaking){NULL, view.type};
    mistake->birth = 0;
    if (!mistake->use.is_remote && is_number(mistake))
        return true;
    if (!slice_is_pointer(mistake->slice, view.start) ||
        value_is(mistake->slice, map_get(&mistake->history->blocks, view.start), KIND(FREE)))
        return false;
    /* Any other type may only have room for such an object at its start. */
    const struct record_type *class = view.type->is_polymorphic ? find_class(mistake) : NULL;
    int64_t offset = (int64_t)(mistake->use.address - view.start);
    bool is_member = !mistake->use.is_remote && offset >= 0 && offset < view.type->size;
    const struct record_type *real = class ?: is_member ? find_structure(mistake) : NULL;
    mistake->types = (struct mistaking){real, view.type};
    if (!real || mistake_is_a(mistake, real, view.type) ||
        (mistake_is_a(mistake, view.type, real) && !is_no_more_than(mistake, real) &&
         (class || !is_variant(mistake))))
        return false;
    return class ||
           !program_types_agree(mistake->program, mistake->use.place, mistake->types, offset);
}

bool mistake_find(struct mistake *mistake)
{
    const struct slice *slice = mistake->slice;
    const trail_t *trail = &mistake->trail;
    struct access_type type = program_find_type(mistake->program, mistake->use.place);
    if (!type.is_indexed &&
        is_mistaken(mistake, (struct object_view){type.object, mistake->use.address - type.offset}))
        return true;
    for (size_t hop = 0; hop < MIN(trail->count, MISTAKE_HOPS); hop++) {
        value_id id = trail->items[hop];
        const struct value *value = value_at(slice, id);
        struct object_view view = {NULL, value->bits, hop};
        if (value->kind == VALUE_SUM) {
            type = type_at(mistake, id);
            view = (struct object_view){type.is_indexed ? NULL : type.object,
                                        value->bits - type.offset, hop + 1};
        } else if (value_is(slice, id, KIND(LOAD) | KIND(STORE) | KIND(RETURN))) {
            view.type = mistake_target(mistake, id);
        }
        if (is_mistaken(mistake, view))
            return true;
        /* What it was held as further back has no bearing on this use. */
        if (value->kind == VALUE_LOAD && view.type)
            break;
    }
    return false;
}
