/* A cast leaves no instruction. It lies between the last value that holds an object as what it is
 * and the first that does not, in the function whose parameters and variables show the change. */
#include "history/casts.h"

#include "history/mistakes.h"
#include "history/path.h"

#include <stdio.h>

enum { MAX_READS = 48, MAX_VISITS = 512, MAX_PATH = 64, OBJECT_ARGUMENTS = 2 };

static struct typing typing_of(const struct mistake *mistake, const struct path_frame *level)
{
    return program_find_typing(mistake->program, level->place, level->inlined, mistake->types);
}

/* The oldest value that holds the object as the wrong type, or 0 if only the use does. *source
 * becomes the value that it was taken from, or 0. */
static value_id find_first_hold(const struct mistake *mistake, value_id *source)
{
    const struct slice *slice = mistake->slice;
    value_id first = mistake->view.hop ? mistake->trail.items[mistake->view.hop - 1] : 0;
    bool is_in_slot = false;
    *source = 0;
    for (size_t hop = mistake->view.hop; hop < mistake->trail.count; hop++) {
        value_id id = mistake->trail.items[hop];
        if (value_is(slice, id, KIND(SUM) | KIND(CAST) | KIND(RETURN)))
            continue;
        bool is_move = value_is(slice, id, KIND(LOAD) | KIND(STORE));
        const struct record_type *type = is_move ? mistake_target(mistake, id) : NULL;
        bool is_held = mistake_is_a(mistake, type, mistake->types.held) ||
                       (is_in_slot && value_is(slice, id, KIND(STORE)));
        is_in_slot = is_held && value_is(slice, id, KIND(LOAD));
        first = is_held ? id : first;
        *source = is_held ? 0 : *source ?: id;
        if (!is_held && (type || id < mistake->birth || hop > mistake->view.hop + MISTAKE_HOPS))
            break;
    }
    return first;
}

/* A template serves its callers, who choose its types. */
static bool is_generic(const struct path_frame *level)
{
    return level->source->is_standard || strchr(level->source->function, '<');
}

/* A function that fetches an object and returns it as another type has cast it. */
static const struct path_frame *find_returner(const struct mistake *mistake, const path_t *path,
                                              size_t shared)
{
    for (size_t i = path->count; i-- > shared;) {
        const struct path_frame *level = &path->items[i];
        if (!is_generic(level) && typing_of(mistake, level).returns_held)
            return level;
    }
    return NULL;
}

/* A function that is handed the object as the wrong type has not. */
static const struct path_frame *find_giver(const struct mistake *mistake, const path_t *path,
                                           size_t shared)
{
    size_t i = path->count - 1;
    for (; i && i >= shared && path->count - i < MAX_PATH; i--) {
        struct typing typing = typing_of(mistake, &path->items[i]);
        if (is_generic(&path->items[i]) && !typing.line)
            continue;
        if (!path->items[i].source->is_standard &&
            (!typing.takes_held || (typing.takes_other && typing.line)))
            break;
    }
    return &path->items[i];
}

/* Whether code that knew what the object is made it stand for the other type, as C programs do. */
static bool is_meant(const struct mistake *mistake, value_id source)
{
    const struct mistaking *types = &mistake->types;
    if (!types->real || types->real->is_polymorphic)
        return false;
    AUTO_VEC path_t maker = {0};
    if (mistake->birth)
        path_of(mistake->slice, mistake->birth, &maker);
    return (maker.count && typing_of(mistake, vec_last(&maker)).returns_held) ||
           (value_is(mistake->slice, source, KIND(LOAD)) &&
            records_are_same(mistake_target(mistake, source), types->real) &&
            !mistake_is_a(mistake, types->held, types->real));
}

static void find_cast(const struct mistake *mistake, struct cast *ret)
{
    const struct slice *slice = mistake->slice;
    AUTO_VEC path_t held = {0};
    AUTO_VEC path_t taken = {0};
    value_id source, first = find_first_hold(mistake, &source);
    path_list(slice, first ? value_place(slice, first) : mistake->use.place,
              first ? value_at(slice, first)->context : mistake->use.context, &held);
    if (source)
        path_of(slice, source, &taken);
    if (!held.count)
        return;
    size_t shared = MAX(path_shared(&held, &taken), 1);
    const struct path_frame *level =
        find_returner(mistake, &taken, shared) ?: find_giver(mistake, &held, shared);
    struct typing typing = typing_of(mistake, level);
    *ret = (struct cast){.pointer = mistake->use.pointer,
                         .use = mistake->use.place,
                         .first = first ?: trail_intake(slice, &mistake->trail),
                         .place = level->place,
                         .inlined = level->inlined,
                         .line = typing.line ?: level->source->line,
                         .is_meant = is_meant(mistake, source)};
    /* One variable may be assigned in many places. */
    if (typing.line && shared <= taken.count && level == &held.items[shared - 1])
        ret->line = MAX(ret->line, taken.items[shared - 1].source->line);
    /* A place is shown by its innermost frame. */
    if (level->inlined && shared <= taken.count && level == &held.items[shared - 1] &&
        !taken.items[shared - 1].inlined) {
        ret->place = taken.items[shared - 1].place;
        ret->inlined = 0;
    }
    snprintf(ret->real, sizeof ret->real, "%s",
             mistake->types.real ? mistake->types.real->name : "number");
    snprintf(ret->held, sizeof ret->held, "%s", mistake->types.held->name);
}

static bool try_use(struct mistake *mistake, struct object_use use, struct cast *ret)
{
    mistake->use = use;
    trail_follow(mistake->slice, use.pointer, TRAIL_POINTER, &mistake->trail);
    bool is_found = mistake->trail.count && mistake_find(mistake);
    if (is_found)
        find_cast(mistake, ret);
    return is_found;
}

static struct object_use use_of_fault(const struct slice *whole, const struct fault *fault)
{
    const struct site *last = &whole->sites.items[whole->last_site];
    place_t check = last->flags & USES_SHADOW ? fault->value_place.point.place : 0;
    return (struct object_use){fault->value, whole->values.count, check ?: last->place,
                               vec_last(&whole->frames)->context, fault->address};
}

/* `seen` holds the number of addresses that lie between each value and the fault. */
static void add_operand(struct map *seen, value_id id, uint64_t distance)
{
    if (!map_find(seen, id))
        *map_at(seen, id) = distance;
}

/* A library, such as that of strings, fails on a part of an object that it was handed. Which
 * argument that was is not always known. */
static void try_arguments(struct mistake *mistake, struct map *seen, struct slice *slice)
{
    const struct site *last = &mistake->slice->sites.items[mistake->slice->last_site];
    struct object_use use = use_of_fault(mistake->slice, &slice->fault);
    use.is_remote = true;
    for (size_t i = 0; last->is_library_call && !(last->flags & IS_CHECK) && i < OBJECT_ARGUMENTS;
         i++) {
        use.pointer = mistake->history->thread->registers[ARGUMENT_REGISTERS[i]];
        use.address = mistake->history->thread->last.registers[ARGUMENT_REGISTERS[i]];
        if (value_at(mistake->slice, use.pointer)->bits != use.address)
            continue;
        add_operand(seen, use.pointer, 0);
        if (!slice->lives.cast.place)
            try_use(mistake, use, &slice->lives.cast);
    }
}

/* Garbage leads to more garbage, so of the reads that the fault depends on, the earliest counts. */
void casts_find(struct history *history, struct slice *slice)
{
    const struct slice *whole = history_whole(history);
    struct mistake mistake = {history, whole, whole->program};
    AUTO(map_free) struct map seen = {0};
    value_id earliest = whole->values.count;
    if (!crash_is(&slice->crash, KIND_DIVISION)) /* whose value is no pointer */
        try_use(&mistake, use_of_fault(whole, &slice->fault), &slice->lives.cast);
    map_add(&seen, slice->fault.value);
    map_add(&seen, slice->fault.length);
    try_arguments(&mistake, &seen, slice);
    for (size_t i = 0, reads = 0; i < MIN(seen.count, MAX_VISITS) && reads < MAX_READS; i++) {
        value_id id = seen.entries[i].key;
        uint64_t distance = seen.entries[i].value;
        const struct value *value = value_at(whole, id);
        if (value->kind < VALUE_RETURN)
            continue;
        add_operand(&seen, value->a, distance);
        if (value->kind != VALUE_STORE)
            add_operand(&seen, value->b, distance + (value->kind == VALUE_LOAD));
        if (value->kind != VALUE_LOAD || id > earliest)
            continue;
        reads++;
        struct object_use use = {
            value->b,    id, value_place(whole, id), value->context, mistake_address(whole, id),
            distance > 1};
        earliest = try_use(&mistake, use, &slice->lives.cast) ? id : earliest;
    }
    vec_free(&mistake.trail);
}
