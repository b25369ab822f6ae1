#include "explain/own_bounds.h"

#include "base/text.h"
#include "run/bounded.h"

#include <inttypes.h>

enum { MOST_STATIONS = 5, MOST_FOR_STATION = 24, LINES_ABOVE = 80, LARGEST_ELEMENT = 1024 };

/* Something that a guard's line can name, with its last value in the crashing run. */
struct known {
    struct quantity quantity;
    int64_t value;
    bool has_value;
    bool is_kin; /* no member of a structure that has nothing to do with the object */
};

/* A place where a guard may stand: the access, or where a number on its way has a name. */
struct station {
    const struct link *link;
    struct name name; /* its text is NULL at the access */
    VEC(struct known) known;
};

struct search {
    const struct cause *cause;
    const struct crash *crash;
    struct namer *namer;
    VEC(struct station) stations;
    uint64_t start, end; /* of the object, in the run that read the variables */
    guards_t *guards;
    size_t room; /* for guards, while a station is worked on */
};

static void search_free(struct search *search)
{
    vec_each (station, &search->stations) {
        name_free(&station->name);
        vec_free(&station->known);
    }
    vec_free(&search->stations);
}

static void append_line(struct namer *namer, struct spot spot, int lines_after, bytes_t *text)
{
    AUTO(spelling_free) struct spelling line;
    names_read_line(namer, spot, lines_after, &line);
    if (line.tokens.count)
        text_append(text, "%.*s\n",
                    (int)(vec_last(&line.tokens)->start + vec_last(&line.tokens)->length),
                    line.text);
}

static void add_known(struct search *search, struct station *station, struct known known)
{
    const char *text = known.quantity.expression.text;
    vec_each (other, &station->known)
        if (!strcmp(other->quantity.expression.text, text)) {
            other->is_kin |= known.is_kin;
            return;
        }
    if (station->name.is_assigned || names_hold_before(search->namer, station->name.spot, text))
        vec_push(&station->known, known);
}

/* A loop's counter passes every small number, so it is a bound by chance. */
static bool is_counter(struct namer *namer, struct spot spot, const struct expression *expression)
{
    for (int i = 0; i <= LINES_ABOVE && !expression->element_size; i++) {
        AUTO(spelling_free) struct spelling line;
        names_read_line(namer, spot, -i, &line);
        if (*line.text == '}')
            break;
        if (line.tokens.count && spelling_change(&line, expression->text) &&
            spelling_header(&line, (int)line.tokens.items->start + 1) == HEADER_LOOP)
            return true;
    }
    return false;
}

/* Reads them at `spot`, which is in the station's function. */
static void add_variables(struct search *search, struct station *station, struct spot spot)
{
    bytes_t lines = {0}, above = {0};
    append_line(search->namer, spot, 0, &lines);
    for (unsigned depth = 1; depth <= search->cause->depth; depth++) {
        struct spot call = crash_spot(search->crash, search->namer->program, depth);
        if (names_share_function(search->namer, spot, call))
            append_line(search->namer, call, 0, &lines);
    }
    AUTO_FREE char *line = text_finish(&lines);
    text_append(&above, "%s", line);
    for (int i = 1; i <= LINES_ABOVE; i++)
        append_line(search->namer, spot, -i, &above);
    AUTO_FREE char *function = text_finish(&above);
    AUTO_VEC expressions_t expressions = {0};
    program_list_expressions(search->namer->program, spot, (struct mentions){line, function},
                             &expressions);
    int own_line = program_frame(search->namer->program, spot)->line;
    vec_each (expression, &expressions) {
        AUTO(strings_free) strings_t roots = {0};
        spelling_list_roots(expression->text, &roots);
        if (roots.count &&
            program_declared_at(search->namer->program, spot, *roots.items) < own_line &&
            !is_counter(search->namer, spot, expression))
            add_known(search, station, (struct known){{{spot.place}, *expression}});
    }
}

/* The size that a call of one argument was asked for, as the source spells it. */
static char *spell_size(struct search *search, const struct link *block)
{
    AUTO(spelling_free) struct spelling line;
    names_read_line(search->namer, block->told, 0, &line);
    int column = names_column(search->namer, block->told);
    AUTO_FREE char *size = spelling_argument(&line, column, 1).end
                               ? NULL
                               : spelling_text(&line, spelling_argument(&line, column, 0));
    return size ? xformat(spelling_is_primary(size) ? "%s" : "(%s)", size) : NULL;
}

/* An optimizer drops a variable once it is used, though the source can still name it. */
static void add_links(struct search *search, struct station *station)
{
    const struct cause *cause = search->cause;
    const struct link *block = NULL;
    each_link (link, cause)
        block = link->kind == LINK_ALLOCATED && link->side == SIDE_POINTER ? link : block;
    each_link (link, cause) {
        bool is_start = link->side == SIDE_POINTER && (uint64_t)link->value == cause->block_start;
        if ((link->side != SIDE_SIZE && !is_start) || link->point.reg == NO_REGISTER || !link->size)
            continue;
        AUTO(name_free) struct name name = names_find(search->namer, link);
        if (!name.text && block && (uint64_t)link->value == cause->block_size)
            name = (struct name){spell_size(search, block), block->told};
        struct known known = {
            {link->point, {.route = {link->point.reg, .size = link->point.size}, is_start}},
            .is_kin = true};
        if (name.text && strlen(name.text) < TERM_SIZE &&
            names_carry_over(search->namer, name.spot, station->name.spot, name.text)) {
            memcpy(known.quantity.expression.text, name.text, strlen(name.text));
            add_known(search, station, known);
        }
    }
}

/* By the time of an access, the structure that holds its pointer may be out of the registers. So
 * the variables are also read where the code of its line begins. */
static struct spot start_of_line(struct program *program, struct spot spot)
{
    enum { FARTHEST = 40 };
    const struct instruction *at = program_instruction_at(program, spot.place);
    place_t module = spot.place - place_address(spot.place);
    uint64_t line = source_line_key(program_frame(program, spot), 0);
    for (int i = 0; at && i < FARTHEST && !(at->flags & STARTS_FUNCTION); i++) {
        struct spot earlier = {module | (--at)->address, spot.level};
        uint64_t own = source_line_key(program_frame(program, earlier), 0);
        if (instruction_is_call(at) || instruction_ends_path(at) || (own && own != line))
            break;
        spot = own ? earlier : spot;
    }
    return spot;
}

static void add_station(struct search *search, const struct link *link, struct name name)
{
    struct station station = {link, name};
    const struct source_frame *frame = program_frame(search->namer->program, name.spot);
    if (frame && frame->line) {
        add_variables(search, &station, name.spot);
        add_variables(search, &station, start_of_line(search->namer->program, name.spot));
        add_links(search, &station);
    }
    vec_push(&search->stations, station);
}

static void list_stations(struct search *search)
{
    const struct cause *cause = search->cause;
    add_station(search, &cause->access, (struct name){.spot = {cause->access.point.place}});
    each_link (link, cause) {
        if ((link->side != SIDE_NUMBER && link->side != SIDE_LIMIT) || !link->is_main ||
            link->point.reg == NO_REGISTER || search->stations.count == MOST_STATIONS)
            continue;
        struct name name = names_find(search->namer, link);
        if (names_can_test(search->namer, &name))
            add_station(search, link, name);
        else
            name_free(&name);
    }
}

static struct error *read_values(struct search *search, struct runner *runner, const bytes_t *input)
{
    const struct cause *cause = search->cause;
    AUTO_VEC VEC(struct patch) probes = {0};
    struct patch_result results[RUN_MAX_PATCHES];
    vec_push(&probes, {cause->access.point});
    vec_each (station, &search->stations) {
        station->known.count = MIN(station->known.count, RUN_MAX_PATCHES - probes.count);
        vec_each (known, &station->known)
            vec_push(&probes, quantity_probe(&known->quantity));
    }
    const struct run *run;
    TRY(bounded_run(runner,
                    &(struct run_request){input, RUN_PATCHED, 0, 16UL * BOUNDED_LONG_RUN,
                                          .patches = probes.items, .results = results,
                                          .patch_count = probes.count},
                    &run));
    const struct patch_result *result = results;
    vec_each (station, &search->stations)
        vec_each (known, &station->known) {
            known->value = (++result)->last;
            known->has_value = result->hits && run->outcome == OUTCOME_CRASH;
        }
    /* The two runs may lay memory out in different ways. */
    search->start = (cause->block_start ?: (uint64_t)cause->object.value) +
                    (results->hits ? (uint64_t)results->last - cause->access.value : 0);
    search->end = cause->block_start ? search->start + cause->block_size : 0;
    return NULL;
}

static const char *text_of(const struct quantity *quantity)
{
    return quantity->expression.text;
}

/* The length of "image->rows" in "image->rows.count", or 0 for a plain variable. */
static size_t owner_length(const char *text)
{
    size_t length = strlen(text);
    while (length && !strchr(".-", text[--length]))
        ;
    return length;
}

/* Many a member has the right value by chance. One counts if its structure leads to the object. */
static void find_kin(const struct search *search, struct station *station)
{
    vec_each (known, &station->known) {
        const char *text = text_of(&known->quantity);
        size_t length = owner_length(text);
        known->is_kin |= !length;
        vec_each (pointer, &station->known)
            known->is_kin |=
                pointer->quantity.expression.element_size && pointer->has_value &&
                (uint64_t)pointer->value - search->start <= search->cause->block_size &&
                !strncmp(text, text_of(&pointer->quantity), length);
    }
}

/* In units of `unit` bytes, which must divide the scale. */
static char *write_bound(const struct bound *bound, int64_t unit)
{
    bytes_t text = {0};
    text_append(&text, "%s", text_of(&bound->factors[0]));
    if (*text_of(&bound->factors[1]))
        text_append(&text, " * %s", text_of(&bound->factors[1]));
    if (bound->scale != unit)
        text_append(&text, " * %" PRId64, bound->scale / unit);
    return text_finish(&text);
}

/* How the source spells the access. Each part is NULL if it does not. */
struct spelled_access {
    char *pointer, *index, *length;
};

static void spelled_access_free(struct spelled_access *access)
{
    free(access->pointer);
    free(access->index);
    free(access->length);
}

static struct spelled_access spell_access(const struct search *search, struct spot spot)
{
    const struct cause *cause = search->cause;
    AUTO(spelling_free) struct spelling line;
    names_read_line(search->namer, spot, 0, &line);
    int column = names_column(search->namer, spot);
    struct access_parts parts = spelling_split(&line, spelling_access(&line, column));
    struct span length = {0};
    if (cause->length.size) {
        parts = (struct access_parts){
            spelling_argument(&line, column, effect_argument_in(cause->access.point.reg))};
        length = spelling_argument(&line, column, effect_argument_in(cause->length.point.reg));
    }
    struct spelled_access access = {spelling_text(&line, parts.pointer),
                                    spelling_text(&line, parts.index),
                                    spelling_text(&line, length)};
    const char *const texts[] = {access.pointer, access.index, access.length};
    bool is_whole = !parts.is_member && (access.index || !parts.index.end) &&
                    (access.length || !cause->length.size);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        is_whole &= !texts[i] || names_hold_before(search->namer, spot, texts[i]);
    if (!is_whole)
        free(TAKE(access.pointer));
    return access;
}

static char *bracket(const char *expression)
{
    return xformat(spelling_is_primary(expression) ? "%s" : "(%s)", expression);
}

/* An index is compared with a count where that can be said, and else bytes with bytes. */
static char *write_end(const struct spelled_access *access, const struct guard *guard,
                       const struct known *start)
{
    const struct bound *bound = &guard->bound;
    const char *base = text_of(&bound->start);
    bool is_direct = !strcmp(access->pointer, base);
    int64_t unit = start->quantity.expression.element_size;
    if (is_direct && access->index &&
        (start->quantity.expression.array_size || (unit > 1 && bound->scale == unit) ||
         (guard->width == 1 && unit == 1))) {
        AUTO_FREE char *index = bracket(access->index),
                       *count = start->quantity.expression.array_size && unit > 1
                                    ? xformat("sizeof %s / sizeof %s[0]", base, base)
                                    : write_bound(bound,
                                                  start->quantity.expression.array_size ? 1 : unit);
        return xformat(spelling_is_primary(access->index) ? "%s >= %s" : "(unsigned long)%s >= %s",
                       index, count);
    }
    AUTO_FREE char *size = write_bound(bound, 1), *pointer = bracket(access->pointer),
                   *prefix = xformat("%s + ", base),
                   *width =
                       access->length ? bracket(access->length) : xformat("%" PRId64, guard->width);
    if (access->length && is_direct)
        return xformat("%s > %s", width, size);
    if (access->length && unit == 1 && text_starts(access->pointer, prefix))
        return xformat("%s + %s > %s", access->pointer + strlen(prefix), width, size);
    AUTO_FREE char *address =
        access->index ? xformat("&%s[%s]", pointer, access->index) : xstrdup(pointer);
    return xformat("(unsigned long)((char *)%s - (char *)%s) + %s > %s", address, base, width,
                   size);
}

static void add_guard(struct search *search, struct guard guard, char *code)
{
    guard_set_code(&guard, code);
    free(code);
    if (*guard.code && search->room) {
        guards_add(search->guards, guard);
        search->room--;
    }
}

static bool is_count(const struct known *known)
{
    return known->is_kin && known->has_value && !known->quantity.expression.element_size &&
           known->value >= 0 && known->value <= INT32_MAX;
}

typedef VEC(struct bound) bounds_t;

/* The counts, and then the products of two, that give `room` bytes with a unit that `suits`: that
 * of the elements or 1, or any if it is 0. */
static void list_bounds(const struct station *station, int64_t room, int64_t unit, bounds_t *ret)
{
    const struct known *end = station->known.items + station->known.count;
    for (int factors = 1; factors <= 2; factors++)
        vec_each (first, &station->known)
            for (const struct known *second = factors == 1 ? first : first + 1;
                 second < (factors == 1 ? first + 1 : end); second++) {
                if (!is_count(first) || !is_count(second))
                    continue;
                int64_t count = first->value * (factors == 2 ? second->value : 1),
                        scale = count ? room / count : MAX(unit, 1);
                if ((count ? room % count || !scale : room > 1 || factors == 2) ||
                    scale > LARGEST_ELEMENT || (unit && scale != unit && scale != 1))
                    continue;
                vec_push(ret, {.factors = {first->quantity, factors == 2
                                                                ? second->quantity
                                                                : (struct quantity){.point = {0}}},
                               .scale = scale});
            }
}

static struct bound bound_of_array(const struct known *array)
{
    struct bound bound = {
        .factors = {{array->quantity.point,
                     {.route = {FIRST_VECTOR, .size = 8,
                                .offsets = {array->quantity.expression.array_size}}}}},
        .scale = 1};
    AUTO_FREE char *text = xformat("sizeof %s", text_of(&array->quantity));
    if (strlen(text) < TERM_SIZE)
        memcpy(bound.factors[0].expression.text, text, strlen(text));
    return bound;
}

static void propose_ends(struct search *search, const struct station *station)
{
    const struct cause *cause = search->cause;
    AUTO(spelled_access_free)
    struct spelled_access access = spell_access(search, station->name.spot);
    vec_each (start, &station->known) {
        uint64_t address = start->value;
        bool is_cursor = access.pointer && !access.index && !access.length &&
                         !strcmp(access.pointer, text_of(&start->quantity));
        if (!access.pointer || is_cursor || !start->has_value ||
            !start->quantity.expression.element_size)
            continue;
        AUTO_VEC bounds_t bounds = {0};
        bool is_direct = text_starts(access.pointer, text_of(&start->quantity));
        if (start->quantity.expression.array_size && (is_direct || address == search->start))
            vec_push(&bounds, bound_of_array(start));
        else if (address == search->start || (is_direct && address > search->start))
            list_bounds(station, search->end < address ? -1 : (int64_t)(search->end - address),
                        start->quantity.expression.element_size > 1
                            ? start->quantity.expression.element_size
                            : MAX((int64_t)search->crash->size, 1),
                        &bounds);
        vec_each (bound, &bounds) {
            struct guard guard = {GUARD_BOUND,
                                  cause->length.size ? GUARD_ABOVE : GUARD_AT_LEAST,
                                  cause->access,
                                  .length = cause->length,
                                  .bound = *bound,
                                  .width =
                                      cause->length.size ? 0 : (int64_t)MAX(search->crash->size, 1),
                                  .spot = station->name.spot,
                                  .is_late = true};
            guard.bound.start = start->quantity;
            if (bound->scale > 0 && *text_of(&bound->factors[0]))
                add_guard(search, guard, write_end(&access, &guard, start));
        }
    }
}

static void propose_counts(struct search *search, const struct station *station)
{
    AUTO_VEC bounds_t bounds = {0};
    list_bounds(station, (int64_t)search->cause->block_size, 0, &bounds);
    vec_each (bound, &bounds) {
        bound->scale = 1;
        AUTO_FREE char *count = write_bound(bound, 1);
        for (int is_strict = station->link->side == SIDE_LIMIT || search->cause->length.size;
             is_strict < 2 && !strstr(count, station->name.text); is_strict++)
            add_guard(search,
                      (struct guard){GUARD_BOUND, is_strict ? GUARD_ABOVE : GUARD_AT_LEAST,
                                     *station->link, .bound = *bound, .spot = station->name.spot,
                                     .is_after = station->name.is_assigned},
                      xformat("%s %s %s", station->name.text, is_strict ? ">" : ">=", count));
    }
}

struct error *own_bounds_propose(struct runner *runner, const bytes_t *input,
                                 const struct cause *cause, const struct crash *crash,
                                 struct namer *namer, guards_t *ret)
{
    AUTO(search_free)
    struct search search = {cause, cause_fault(cause, crash), namer, .guards = ret};
    if (cause->flaw != FLAW_BOUNDS || !cause->access.size)
        return NULL;
    list_stations(&search);
    TRY(read_values(&search, runner, input));
    vec_each (station, &search.stations) {
        search.room = MOST_FOR_STATION;
        find_kin(&search, station);
        if (!station->name.text)
            propose_ends(&search, station);
        else if (cause->block_start)
            propose_counts(&search, station);
    }
    return NULL;
}
