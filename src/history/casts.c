/* What an object is shows in how it was written: by its table of virtual functions, or else by the
 * types that its members were stored through. What it is taken for shows in the types of the
 * variables that the fault's values were read through. */
#include "history/casts.h"

#include "history/path.h"
#include "history/trail.h"

#include <stdio.h>

enum {
    MAX_READS = 24,
    MAX_VISITS = 256,
    MAX_HOPS = 64,
    MAX_SCAN = 256,
    MAX_PATH = 64,
    MAX_WRAPPERS = 4
};

/* An access of memory as a part of an object. */
struct use {
    value_id pointer, time;
    place_t place;
    uint32_t context;
    uint64_t address; /* 0 if it is not known */
};

/* A type that a use gives to the object at `start`. */
struct view {
    const struct record_type *type;
    uint64_t start;
    size_t hop; /* the first value of the use's trail that points to the object's start */
};

struct search {
    struct history *history;
    const struct slice *slice; /* the whole history */
    struct program *program;
    struct use use;
    trail_t trail; /* of the use's pointer */
    struct view view;
    struct mistaking types;
    value_id birth; /* the store that shows the real type */
};

static value_id written_at(const struct search *search, uint64_t address)
{
    return shadow_peek(&search->history->memory, address);
}

static struct access_type type_at(const struct search *search, value_id id)
{
    return program_find_type(search->program, value_place(search->slice, id));
}

static bool is_a(const struct search *search, const struct record_type *whole,
                 const struct record_type *part)
{
    return program_is_a(search->program, search->use.place, whole, part);
}

/* What a value points to by the type of the memory that it was moved through, or of the call that
 * returned it; or NULL. That memory may have been found by another function, as in a container. */
static const struct record_type *target_of(const struct search *search, value_id id)
{
    const struct slice *slice = search->slice;
    bool is_move = value_is(slice, id, KIND(LOAD) | KIND(STORE));
    const struct record_type *target = is_move == (site_of(slice, id)->kind == INSTRUCTION_PLAIN)
                                           ? type_at(search, id).target
                                           : NULL;
    value_id slot = is_move ? value_at(slice, id)->b : 0;
    while (!target && value_is(slice, slot, KIND(SUM) | KIND(RETURN) | KIND(GLOBAL) | KIND(LOAD))) {
        if (value_is(slice, slot, KIND(LOAD)))
            return type_at(search, slot).element;
        if (!value_is(slice, slot, KIND(RETURN)) &&
            (uint32_t)value_at(slice, slot)->bits == value_at(slice, id)->extra)
            target = type_at(search, slot).target;
        slot = trail_next(slice, slot, TRAIL_POINTER);
    }
    return target;
}

/* The address of a load or a store, of which it keeps only the low half. */
static uint64_t address_of(const struct slice *slice, value_id move)
{
    uint64_t base = value_at(slice, value_at(slice, move)->b)->bits;
    return base + (int32_t)(value_at(slice, move)->extra - (uint32_t)base);
}

/* The object may be older than the steps, but a virtual call has just read its first word. */
static value_id find_first_word(struct search *search)
{
    value_id id = search->birth = written_at(search, search->view.start);
    if (id)
        return id < search->use.time ? id : 0;
    for (id = MIN(search->use.time, search->slice->values.count - 1);
         id && search->use.time - id < MAX_HOPS; id--)
        if (value_is(search->slice, id, KIND(LOAD)) &&
            address_of(search->slice, id) == search->view.start)
            return id;
    return 0;
}

static const struct record_type *find_class(struct search *search)
{
    value_id id = find_first_word(search);
    const struct site *site = site_of(search->slice, id);
    if (!id || !site->step.module)
        return NULL;
    uint64_t address = value_at(search->slice, id)->bits - site->step.bias;
    return address == place_address(address)
               ? program_find_class(search->program, site->step.module->tag | address)
               : NULL;
}

/* The type that the byte was stored through as a part of the view's object, or NULL. */
static const struct record_type *find_writer(const struct search *search, uint64_t address)
{
    value_id store = written_at(search, address);
    if (!value_is(search->slice, store, KIND(STORE)) || store > search->use.time)
        return NULL;
    /* A library function writes through an address that its caller has worked out. */
    bool is_call = site_of(search->slice, store)->callee;
    value_id pointer = value_at(search->slice, store)->b;
    if (is_call && !value_is(search->slice, pointer, KIND(SUM)))
        return NULL;
    struct access_type type = type_at(search, is_call ? pointer : store);
    uint64_t start =
        is_call ? value_at(search->slice, pointer)->bits : address_of(search->slice, store);
    return !type.is_indexed && start - type.offset == search->view.start ? type.object : NULL;
}

/* The type that the view's block was first held as, if it has that size; or NULL. */
static const struct record_type *find_allocated(struct search *search)
{
    value_id block = map_get(&search->history->blocks, search->view.start);
    AUTO_VEC path_t path = {0};
    if (!value_is(search->slice, block, KIND(BLOCK)) || block > search->use.time ||
        value_has(search->slice, value_at(search->slice, block)->a, IS_VARIABLE))
        return NULL;
    path_of(search->slice, block, &path);
    struct mistaking types = {.size = value_at(search->slice, block)->extra};
    for (size_t i = path.count; i-- > path.count - MIN(path.count, MAX_WRAPPERS);) {
        const struct record_type *type =
            program_find_typing(search->program, path.items[i].place, path.items[i].inlined, types)
                .fit;
        if (type)
            return type;
    }
    return NULL;
}

/* The fullest type that the object was written as before its pointer was last fetched. */
static const struct record_type *find_structure(struct search *search)
{
    const struct view *view = &search->view;
    const struct record_type *real = NULL;
    search->birth = 0;
    value_id last = 0, fetched = trail_intake(search->slice, &search->trail);
    for (uint64_t at = view->start; at < view->start + MIN(view->type->size, MAX_SCAN); at++) {
        value_id store = written_at(search, at);
        const struct record_type *type = store == last ? NULL : find_writer(search, at);
        last = store;
        if (!type)
            continue;
        if (is_a(search, type, view->type)) {
            if (store < fetched || at == search->use.address)
                return NULL;
        } else if (!real || is_a(search, type, real) ||
                   (!is_a(search, real, type) && store > search->birth)) {
            real = type;
            search->birth = store;
        }
    }
    return real && !is_a(search, view->type, real) ? real : find_allocated(search) ?: real;
}

/* A base class is also what an object is while it is made or destroyed. */
static bool is_no_more_than(const struct search *search, const struct record_type *real)
{
    value_id block = map_get(&search->history->blocks, search->view.start);
    return value_is(search->slice, block, KIND(BLOCK)) &&
           value_at(search->slice, block)->extra == real->size &&
           real->size < search->view.type->size;
}

/* Whether the pointer was stored as a number, as in a tagged value. */
static bool is_number(const struct search *search)
{
    const struct slice *slice = search->slice;
    bool was_stored = false, is_narrow = false;
    for (size_t hop = search->view.hop; hop < search->trail.count; hop++) {
        value_id id = search->trail.items[hop];
        const struct value *value = value_at(slice, id);
        const struct site *site = site_of(slice, id);
        if (value->kind == VALUE_STORE) {
            was_stored = true;
            is_narrow |=
                !site->callee && site->effect.size && site->effect.size < sizeof value->bits;
        }
        if (!was_stored ||
            value_is(slice, id, KIND(LOAD) | KIND(STORE) | KIND(RETURN) | KIND(CAST)))
            continue;
        if (value->kind == VALUE_CONSTANT)
            return is_narrow || (value->bits && !slice_is_pointer(slice, value->bits));
        return value->kind == VALUE_FIELD || (value_is(slice, id, KIND(SUM) | KIND(COMPUTED)) &&
                                              value->size < sizeof value->bits);
    }
    return false;
}

/* Whether the pointer has lain in a union, which tells nothing of its type. */
static bool is_variant(const struct search *search)
{
    for (size_t hop = search->view.hop; hop < MIN(search->trail.count, MAX_HOPS); hop++) {
        value_id id = search->trail.items[hop];
        if (id > search->birth && value_is(search->slice, id, KIND(LOAD) | KIND(STORE)) &&
            type_at(search, id).is_variant)
            return true;
    }
    return false;
}

static bool is_mistaken(struct search *search, struct view view)
{
    if (!view.type)
        return false;
    search->view = view;
    search->types = (struct mistaking){NULL, view.type};
    search->birth = 0;
    if (is_number(search))
        return true;
    if (!slice_is_pointer(search->slice, view.start) ||
        value_is(search->slice, map_get(&search->history->blocks, view.start), KIND(FREE)))
        return false;
    const struct record_type *class = find_class(search);
    int64_t offset = (int64_t)(search->use.address - view.start);
    bool is_member = offset >= 0 && offset < view.type->size;
    const struct record_type *real = class ?: is_member ? find_structure(search) : NULL;
    search->types = (struct mistaking){real, view.type};
    if (!real || is_a(search, real, view.type) ||
        (is_a(search, view.type, real) && !is_no_more_than(search, real) &&
         (class || !is_variant(search))))
        return false;
    return class || !program_types_agree(search->program, search->use.place, search->types, offset);
}

/* Tries the types that the use and the values before it give to the objects around its address. */
static bool find_view(struct search *search)
{
    const struct slice *slice = search->slice;
    const trail_t *trail = &search->trail;
    struct access_type type = program_find_type(search->program, search->use.place);
    if (!type.is_indexed &&
        is_mistaken(search, (struct view){type.object, search->use.address - type.offset}))
        return true;
    for (size_t hop = 0; hop < MIN(trail->count, MAX_HOPS); hop++) {
        value_id id = trail->items[hop];
        const struct value *value = value_at(slice, id);
        struct view view = {NULL, value->bits, hop};
        if (value->kind == VALUE_SUM) {
            type = type_at(search, id);
            view = (struct view){type.is_indexed ? NULL : type.object, value->bits - type.offset,
                                 hop + 1};
        } else if (value_is(slice, id, KIND(LOAD) | KIND(STORE) | KIND(RETURN))) {
            view.type = target_of(search, id);
        }
        if (is_mistaken(search, view))
            return true;
        /* What it was held as further back has no bearing on this use. */
        if (value->kind == VALUE_LOAD && view.type)
            break;
    }
    return false;
}

static struct typing typing_of(const struct search *search, const struct path_frame *level)
{
    return program_find_typing(search->program, level->place, level->inlined, search->types);
}

/* The oldest value that holds the object as the wrong type, or 0 if only the use does. *source
 * becomes the value that it was taken from, or 0. */
static value_id find_first_hold(const struct search *search, value_id *source)
{
    const struct slice *slice = search->slice;
    value_id first = search->view.hop ? search->trail.items[search->view.hop - 1] : 0;
    bool is_in_slot = false;
    *source = 0;
    for (size_t hop = search->view.hop; hop < search->trail.count; hop++) {
        value_id id = search->trail.items[hop];
        if (value_is(slice, id, KIND(SUM) | KIND(CAST) | KIND(RETURN)))
            continue;
        bool is_move = value_is(slice, id, KIND(LOAD) | KIND(STORE));
        const struct record_type *type = is_move ? target_of(search, id) : NULL;
        bool is_held = is_a(search, type, search->types.held) ||
                       (is_in_slot && value_is(slice, id, KIND(STORE)));
        is_in_slot = is_held && value_is(slice, id, KIND(LOAD));
        first = is_held ? id : first;
        *source = is_held ? 0 : *source ?: id;
        if (!is_held && (type || id < search->birth || hop > search->view.hop + MAX_HOPS))
            break;
    }
    return first;
}

/* A function that fetches an object and returns it as another type has cast it. A template casts
 * for its caller. */
static const struct path_frame *find_returner(const struct search *search, const path_t *path,
                                              size_t shared)
{
    for (size_t i = path->count; i-- > shared;) {
        const struct path_frame *level = &path->items[i];
        if (!level->source->is_standard && !strchr(level->source->function, '<') &&
            typing_of(search, level).returns_held)
            return level;
    }
    return NULL;
}

/* A function that is handed the object as the wrong type has not. */
static const struct path_frame *find_giver(const struct search *search, const path_t *path,
                                           size_t shared)
{
    size_t i = path->count - 1;
    for (; i && i >= shared && path->count - i < MAX_PATH; i--) {
        struct typing typing = typing_of(search, &path->items[i]);
        if (!path->items[i].source->is_standard &&
            (!typing.takes_held || (typing.takes_other && typing.line)))
            break;
    }
    return &path->items[i];
}

static void find_cast(const struct search *search, struct cast *ret)
{
    const struct slice *slice = search->slice;
    AUTO_VEC path_t held = {0};
    AUTO_VEC path_t taken = {0};
    value_id source, first = find_first_hold(search, &source);
    path_list(slice, first ? value_place(slice, first) : search->use.place,
              first ? value_at(slice, first)->context : search->use.context, &held);
    if (source)
        path_of(slice, source, &taken);
    if (!held.count)
        return;
    size_t shared = MAX(path_shared(&held, &taken), 1);
    const struct path_frame *level =
        find_returner(search, &taken, shared) ?: find_giver(search, &held, shared);
    struct typing typing = typing_of(search, level);
    *ret = (struct cast){.pointer = search->use.pointer,
                         .use = search->use.place,
                         .first = first ?: trail_intake(slice, &search->trail),
                         .place = level->place,
                         .inlined = level->inlined,
                         .line = typing.line ?: level->source->line,
                         .is_meant = typing.knows_real};
    /* One variable may be assigned in many places. */
    if (typing.line && shared <= taken.count && level == &held.items[shared - 1])
        ret->line = MAX(ret->line, taken.items[shared - 1].source->line);
    if (search->birth) {
        path_of(slice, search->birth, &taken);
        ret->is_meant |= taken.count && typing_of(search, vec_last(&taken)).returns_held;
    }
    if (value_is(slice, source, KIND(LOAD)))
        ret->is_meant |= records_are_same(target_of(search, source), search->types.real) &&
                         !is_a(search, search->types.held, search->types.real);
    snprintf(ret->real, sizeof ret->real, "%s",
             search->types.real ? search->types.real->name : "number");
    snprintf(ret->held, sizeof ret->held, "%s", search->types.held->name);
}

static void try_use(struct search *search, struct use use, struct cast *ret)
{
    search->use = use;
    trail_follow(search->slice, use.pointer, TRAIL_POINTER, &search->trail);
    if (search->trail.count && find_view(search))
        find_cast(search, ret);
}

/* Garbage leads to more garbage, so of the reads that the fault depends on, the earliest counts. */
void casts_find(struct history *history, struct slice *slice)
{
    const struct slice *whole = history_whole(history);
    struct search search = {history, whole, whole->program};
    struct cast *cast = &slice->lives.cast;
    AUTO(map_free) struct map seen = {0};
    value_id earliest = whole->values.count;
    const struct site *last = &whole->sites.items[whole->last_site];
    place_t check = last->flags & USES_SHADOW ? slice->fault.value_place.point.place : 0;
    try_use(&search,
            (struct use){slice->fault.value, earliest, check ?: last->place,
                         vec_last(&whole->frames)->context, slice->fault.address},
            cast);
    map_add(&seen, slice->fault.value);
    map_add(&seen, slice->fault.length);
    for (size_t i = 0, reads = 0; i < MIN(seen.count, MAX_VISITS) && reads < MAX_READS; i++) {
        value_id id = seen.entries[i].key;
        const struct value *value = value_at(whole, id);
        if (value->kind < VALUE_RETURN)
            continue;
        map_add(&seen, value->a);
        if (value->kind != VALUE_STORE)
            map_add(&seen, value->b);
        if (value->kind != VALUE_LOAD || id > earliest)
            continue;
        struct cast found = {0};
        reads++;
        try_use(&search,
                (struct use){value->b, id, value_place(whole, id), value->context,
                             address_of(whole, id)},
                &found);
        *cast = found.place ? found : *cast;
        earliest = found.place ? id : earliest;
    }
    vec_free(&search.trail);
}
