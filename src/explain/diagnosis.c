#include "explain/diagnosis.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "explain/documents.h"
#include "explain/fields.h"
#include "explain/leak_text.h"
#include "explain/limits_text.h"
#include "explain/sanitizer_text.h"
#include "explain/sources.h"
#include "explain/thrown_text.h"
#include "explain/violation_text.h"
#include "history/history.h"
#include "store/store.h"

#include <inttypes.h>

enum { QUOTED_SIZE = 80, NAMED_LINKS = 8 };

#define LINKS(kind) (1U << LINK_##kind)

enum {
    VALUE_LINKS =
        LINKS(RETURNED) | LINKS(LOADED) | LINKS(COMPUTED) | LINKS(WRAPPED) | LINKS(ALLOCATED),
    CHANGING_LINKS = LINKS(COMPUTED) | LINKS(WRAPPED) | LINKS(ADDED),
};

struct writer {
    const struct cause *cause;
    const struct crash *crash;
    struct program *program;
    bytes_t text;
    uint64_t quoted; /* a hash of the last line that was quoted */
};

/* The value that a diagnosis is about. */
struct subject {
    const struct link *link; /* or NULL */
    struct source_variable variable;
};

static void subject_free(struct subject *subject)
{
    variable_free(&subject->variable);
}

const char *diagnosis_verb(const struct link *link)
{
    static const char *const verbs[LINK_KIND_COUNT] = {
        "returned", "loaded", "stored",   "offset added",   "set",       "left unset",
        "freed",    "tested", "computed", "wrapped around", "allocated", "read from the input",
        "lost"};
    return verbs[link->kind % LINK_KIND_COUNT];
}

json_t *diagnosis_frame(place_t place, const struct cause *cause, const struct crash *crash,
                        struct program *program)
{
    AUTO_JSON json_t *frames = json_array();
    AUTO_VEC own_frames_t at_fault = crash_own_frames(crash, program, cause->depth);
    document_add_frames(frames, program, place);
    /* Who took a pointer or freed a block is no mere helper. */
    for (size_t i = 0; cause->flaw != FLAW_FREED && i < json_array_size(frames); i++)
        vec_each (frame, &at_fault)
            if (!strcmp((*frame)->function, document_string(json_array_get(frames, i), "function")))
                return json_incref(json_array_get(frames, i));
    return json_incref(json_array_get(frames, 0));
}

static struct source_variable variable_of(const struct link *link, struct program *program)
{
    bool is_memory =
        link->kind == LINK_STORED || (link->kind == LINK_LOADED && link->point.reg == NO_REGISTER);
    bool is_result = link->point.reg != NO_REGISTER && VALUE_LINKS >> link->kind & 1;
    if (!is_memory && !is_result)
        return (struct source_variable){0};
    return program_find_variable(program, link->point.place,
                                 is_memory ? VARIABLE_MEMORY : VARIABLE_RESULT, link->point.reg);
}

char *diagnosis_name(const struct link *link, struct program *program)
{
    return variable_of(link, program).name;
}

/* The link's value as the variable holds it. One of 64 bits without a sign may show as negative. */
static int64_t value_in(const struct link *link, const struct source_variable *variable)
{
    if (!variable->name)
        return link->value;
    uint64_t bits = low_bytes(link->value, link->size);
    if (variable->source_size)
        bits = variable->is_source_signed ? (uint64_t)as_signed(bits, variable->source_size)
                                          : low_bytes(bits, variable->source_size);
    return variable->is_signed ? as_signed(bits, variable->size)
                               : (int64_t)low_bytes(bits, variable->size);
}

/* The first link of one of the `kinds` on a side's main line, or NULL. */
static const struct link *find(const struct cause *cause, enum side side, unsigned kinds)
{
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        if (link->side == side && link->is_main && kinds >> link->kind & 1)
            return link;
    return NULL;
}

/* The first link of one of the `kinds` that went into `user`, or NULL. */
static const struct link *find_source(const struct cause *cause, const struct link *user,
                                      unsigned kinds)
{
    for (const struct link *link = user; link < cause->links + cause->link_count; link++)
        if (kinds >> link->kind & 1 && link->is_main && link_feeds(cause, link, user))
            return link;
    return NULL;
}

/* Whether the value of `link` was only moved about until it became that of `user`. */
static bool is_unchanged(const struct cause *cause, const struct link *link,
                         const struct link *user)
{
    if (link->size && user->size && link->value != user->value)
        return false;
    while (link && link != user)
        if ((link = link_user(cause, link)) && CHANGING_LINKS >> link->kind & 1)
            return false;
    return link;
}

PRINTF_LIKE(2) static void put(struct writer *writer, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    text_append(&writer->text, "%s", text);
}

/* Writes `before`, and then "file.c:12", with that line's text if `quotes`. Takes the frame. */
static void put_frame(struct writer *writer, const char *before, place_t place, json_t *taken,
                      bool quotes)
{
    AUTO_JSON json_t *frame = taken;
    json_int_t line = json_integer_value(json_object_get(frame, "line"));
    const char *function = document_string(frame, "function");
    if (!line)
        return put(writer, "%s0x%" PRIx64 "%s%s", before, place_address(place),
                   *function ? " in " : "", function);
    put(writer, "%s%s:%lld", before, path_name(document_string(frame, "file")), line);
    if (quotes)
        sources_quote(frame);
    const char *source = document_string(frame, "source");
    if (*source && strlen(source) <= QUOTED_SIZE && writer->quoted != hash_text(line, source)) {
        put(writer, " (`%s`)", source);
        writer->quoted = hash_text(line, source);
    }
}

static void put_place(struct writer *writer, const char *before, place_t place, bool quotes)
{
    put_frame(writer, before, place,
              diagnosis_frame(place, writer->cause, writer->crash, writer->program), quotes);
}

/* A name means something only in its own function, inlined or not. */
static void put_own_place(struct writer *writer, const char *before, place_t place, bool quotes)
{
    put_frame(writer, before, place, document_frame(writer->program, place), quotes);
}

static const struct instruction *instruction_at(const struct writer *writer, place_t place)
{
    const struct module *module = program_module_at(writer->program, place);
    return module && module->code ? code_find_over(module->code, place_address(place)) : NULL;
}

/* GCC gives a sanitizer's report the line of whatever code lies before it, so the check that led
 * there counts. */
static void put_fault(struct writer *writer, const char *before)
{
    place_t place = writer->crash->frames[0], arrival = writer->cause->arrival;
    const struct instruction *fault = instruction_at(writer, place),
                             *last = arrival ? instruction_at(writer, arrival) : NULL,
                             *check = last ? instruction_at(writer, arrival + last->length) : NULL;
    if (fault && fault->flags & CALLS_REPORT && check && check->flags & IS_CHECK) {
        const struct source_frame *own = program_own_frame(writer->program, arrival + last->length);
        place = own && own->line ? arrival + last->length : place;
    }
    put_own_place(writer, before, place, true);
}

/* Whether the function that holds the place is the one that diagnosis_frame() shows. */
static bool is_shown(const struct writer *writer, place_t place)
{
    AUTO_JSON json_t *frame = diagnosis_frame(place, writer->cause, writer->crash, writer->program);
    const struct source_frame *own = program_own_frame(writer->program, place);
    return own && !strcmp(own->function, document_string(frame, "function"));
}

/* Among the links of a side's main line that `suits` accepts, the one nearest to the fault that has
 * a good name: one in full, and outside the helpers that are inlined. Or else the nearest. */
static struct subject choose_subject(const struct writer *writer, enum side side,
                                     bool (*suits)(const struct cause *, const struct link *))
{
    const struct cause *cause = writer->cause;
    struct subject best = {0};
    int best_score = -1, tried = 0;
    for (const struct link *link = cause->links;
         link < cause->links + cause->link_count && tried < NAMED_LINKS; link++) {
        if (link->side != side || !link->is_main || !link->size ||
            !((VALUE_LINKS | LINKS(STORED)) >> link->kind & 1) || !suits(cause, link) ||
            (best.link && !link_feeds(cause, link, best.link)))
            continue;
        tried++;
        /* A shared reader's names are the same for every field, so its caller's line says more. */
        if (link->point.caller && side != SIDE_POINTER)
            return best.link ? best : (struct subject){link};
        struct subject subject = {link, variable_of(link, writer->program)};
        const char *name = subject.variable.name;
        int score = !name                                                        ? 0
                    : link->point.caller || !is_shown(writer, link->point.place) ? 1
                    : strstr(name, "...") && link->is_nested                     ? 2
                                                                                 : 3;
        subject_free(score > best_score ? &best : &subject);
        if (score > best_score) {
            best = subject;
            best_score = score;
        }
        if (best_score == 3)
            break;
    }
    return best;
}

static bool is_any(const struct cause *cause, const struct link *link)
{
    return true;
}

static bool is_zero(const struct cause *cause, const struct link *link)
{
    return !link->value;
}

static bool is_block_start(const struct cause *cause, const struct link *link)
{
    const struct link *block = find(cause, SIDE_POINTER, LINKS(ALLOCATED));
    return block && block->value == link->value;
}

/* "`row` is 4096 at draw.c:212" */
static void put_subject(struct writer *writer, const struct subject *subject)
{
    const struct link *link = subject->link;
    int64_t value = value_in(link, &subject->variable);
    if (!subject->variable.name) {
        put(writer, "A value is %" PRId64, value);
        return put_place(writer, " at ", link->point.caller ?: link->point.place, true);
    }
    put(writer, "`%s` is ", subject->variable.name);
    if (subject->variable.is_pointer)
        put(writer, value ? "an address" : "NULL");
    else
        put(writer, subject->variable.is_signed ? "%" PRId64 : "%" PRIu64, value);
    put_own_place(writer, " at ", link->point.place, false);
}

/* A routine that only fetches a number reads it on behalf of its caller. */
static place_t find_reader(const struct cause *cause, const struct link *number)
{
    place_t place = number->point.place;
    for (const struct link *link = link_user(cause, number); link && link->value == number->value;
         link = link_user(cause, link)) {
        if (link->kind == LINK_STORED)
            return link->point.caller ?: place;
        if (link->kind == LINK_RETURNED)
            place = link->point.place;
    }
    return place;
}

/* " comes from bytes 12 to 13 of the reproducer, read at header.c:40". False if none feeds it. */
static bool put_bytes(struct writer *writer, const char *name, const struct link *user)
{
    const struct cause *cause = writer->cause;
    struct field field = {0};
    bool has_others = false;
    for (const struct link *read = user; read < cause->links + cause->link_count; read++) {
        if (read->kind != LINK_READ || !link_feeds(cause, read, user))
            continue;
        field = field.link ? field : field_around(cause, read);
        has_others |= read->offset - field.offset >= field.length;
    }
    if (!field.link)
        return false;
    bool is_same = is_unchanged(cause, field.link, user);
    put(writer, " %s %s byte%s %u", name, is_same ? "comes from" : "depends on",
        text_plural(field.length), field.offset);
    if (field.length > 1)
        put(writer, " to %u", field.offset + field.length - 1);
    put(writer, " of the reproducer%s, read", has_others && !is_same ? ", among others" : "");
    if (!is_same && field.link->size)
        put(writer, " as %" PRId64, field.link->value);
    put_place(writer, " at ", find_reader(cause, field.link), false);
    put(writer, ".");
    return true;
}

/* A sentence on where the subject's value started, if that is known. */
static void put_source(struct writer *writer, const struct subject *subject)
{
    const struct cause *cause = writer->cause;
    const struct link *user = subject->link;
    AUTO_FREE char *name =
        subject->variable.name ? xformat("`%s`", subject->variable.name) : xstrdup("That value");
    if (!user || put_bytes(writer, name, user))
        return;
    const struct link *source = find_source(cause, user, LINKS(UNSET))
                                    ?: find_source(cause, user, LINKS(RETURNED) | LINKS(STORED))
                                           ?: find_source(cause, user, LINKS(SET));
    if (!source || (source == user && user->kind == LINK_STORED))
        return;
    put(writer, " %s %s ", name,
        source == user || is_unchanged(cause, source, user) ? "comes from" : "depends on");
    put_place(writer,
              source->kind == LINK_RETURNED ? "the call at "
              : source->kind == LINK_STORED ? "what is stored at "
              : source->kind == LINK_SET    ? "a constant set at "
                                            : "memory that no traced code wrote after ",
              source->point.place, true);
    put(writer, ".");
}

/* "`pixels` has 256 bytes". False, with nothing written, if the object's size is not known. */
static bool put_object(struct writer *writer, const char *before, bool *has_offset)
{
    const struct cause *cause = writer->cause;
    const struct link *block = find(cause, SIDE_POINTER, LINKS(ALLOCATED));
    AUTO(variable_free)
    struct source_variable array = program_find_variable(writer->program, writer->crash->frames[0],
                                                         VARIABLE_ARRAY, NO_REGISTER);
    *has_offset = cause->block_size;
    if (!block && array.name && !array.is_pointer && array.size) {
        *has_offset = cause->block_size == (uint64_t)array.size;
        put(writer, "%s`%s` has %" PRId64 " byte%s", before, array.name, array.size,
            text_plural(array.size));
        return true;
    }
    if (!cause->block_size)
        return false;
    AUTO(subject_free) struct subject start = choose_subject(writer, SIDE_POINTER, is_block_start);
    if (start.variable.name)
        put(writer, "%s`%s` points to", before, start.variable.name);
    else
        put(writer, "%s%s block has", before, *before ? "the" : "A");
    put(writer, " %" PRIu64 " byte%s", cause->block_size, text_plural(cause->block_size));
    /* An allocator's wrappers only hand the block on. */
    for (const struct link *user;
         block && (user = link_user(cause, block)) && user->kind == LINK_RETURNED;)
        block = user;
    if (block)
        put_place(writer, ", allocated at ", block->point.place, false);
    return true;
}

/* The chain holds the latest loop with a limit, which may have ended long ago. It has not led to an
 * access that ran only once, nor to the end of a string that a library walked along. */
static bool is_driven_by_loop(const struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct link *test = find(cause, SIDE_LIMIT, LINKS(TESTED));
    const struct instruction *fault = instruction_at(writer, writer->crash->frames[0]);
    bool is_in_library = fault && instruction_is_call(fault) && !(fault->flags & CALLS_REPORT);
    return test && cause->arrivals > 1 && (!is_in_library || writer->crash->access == ACCESS_WRITE);
}

static void tell_bounds(struct writer *writer)
{
    static const char *const accesses[] = {"access", "read", "write"};
    const struct cause *cause = writer->cause;
    bool wraps = cause->violation.kind == VIOLATION_WRAP && cause->violation.other;
    bool is_loop = is_driven_by_loop(writer), has_offset;
    is_loop &= !wraps;
    AUTO(subject_free)
    struct subject subject = choose_subject(writer,
                                            wraps     ? SIDE_SIZE
                                            : is_loop ? SIDE_LIMIT
                                                      : SIDE_NUMBER,
                                            is_any);
    if (subject.link) {
        put_subject(writer, &subject);
        put(writer, is_loop ? " and feeds a loop's test" : "");
    }
    bool has_object = put_object(writer,
                                 !subject.link ? ""
                                 : wraps       ? ", so "
                                               : ", but ",
                                 &has_offset);
    put(writer, "%s %s",
        has_object     ? ": the"
        : subject.link ? ", and the"
                       : "The",
        accesses[writer->crash->access % COUNT_OF(accesses)]);
    put_fault(writer, " at ");
    if (has_offset)
        put(writer, " reaches offset %" PRId64 ".", cause->offset);
    else
        put(writer, " touches memory that it may not.");
    if (cause->passed.size) {
        put_own_place(writer, " The test at ", cause->passed.point.place,
                      cause->passed.point.place != cause->violation.place);
        put(writer, " lets %" PRId64 " through.", cause->passed.value);
    }
    put_source(writer, &subject);
}

static void tell_null(struct writer *writer)
{
    AUTO(subject_free) struct subject subject = choose_subject(writer, SIDE_POINTER, is_zero);
    if (subject.variable.name)
        put_subject(writer, &subject);
    put_fault(writer, subject.variable.name ? ", and that pointer is used at "
                                            : "A pointer that starts as NULL is used at ");
    put(writer, ".");
    put_source(writer, &subject);
}

static void tell_wild(struct writer *writer)
{
    AUTO(subject_free) struct subject subject = choose_subject(writer, SIDE_POINTER, is_any);
    put_fault(writer, "A pointer that is not valid is used at ");
    if (subject.variable.name) {
        put(writer, "; it is made from `%s`", subject.variable.name);
        put_own_place(writer, " at ", subject.link->point.place, false);
    }
    put(writer, ".");
    subject.link = subject.link ?: find(writer->cause, SIDE_POINTER, ~0U);
    put_source(writer, &subject);
}

/* `stale` is the name of the pointer at the fault, or NULL. */
static void put_taking(struct writer *writer, const char *stale)
{
    const struct cause *cause = writer->cause;
    const struct link *link = cause->links, *end = link + cause->link_count;
    while (link < end && (link->side != SIDE_POINTER || link->point.place != cause->taken))
        link++;
    AUTO_FREE char *name = link < end ? diagnosis_name(link, writer->program) : NULL;
    /* A block's first holder may have been brought up to date, while a copy of it was not. */
    if (name && stale && link->kind == LINK_ALLOCATED && strcmp(name, stale) != 0)
        free(TAKE(name));
    if (name)
        put(writer, "`%s` points into a block", name);
    put_own_place(writer, name ? " at " : "A pointer to a block is taken at ", cause->taken, true);
}

static void tell_lifetime(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct link *free = find(cause, SIDE_FREE, LINKS(FREED));
    AUTO(variable_free)
    struct source_variable used = program_find_variable(writer->program, writer->crash->frames[0],
                                                        VARIABLE_ARRAY, NO_REGISTER);
    const char *stale = used.is_pointer ? used.name : NULL;
    if (cause->taken)
        put_taking(writer, stale);
    if (free)
        put_place(writer,
                  cause->taken ? ". The block is then freed or moved at "
                               : "A block is freed or moved at ",
                  free->point.place, false);
    if (free && cause->freeing_call && cause->freeing_call != free->point.place)
        put_place(writer, ", during the call at ", cause->freeing_call, true);
    if (!free)
        put(writer, "A block that was freed is used");
    else if (crash_is(writer->crash, "double-free"))
        put(writer, ". It is freed again");
    else if (stale)
        put(writer, ". The old pointer, `%s`, is used afterwards", stale);
    else
        put(writer, ". The old pointer is used afterwards");
    put_fault(writer, " at ");
    put(writer, ".");
}

/* "`rate` is 0 at draw.c:212, and feeds the divisor at draw.c:214." */
static void tell_use(struct writer *writer, const char *use, const char *alone, place_t test)
{
    AUTO(subject_free) struct subject subject = choose_subject(writer, SIDE_NUMBER, is_any);
    if (subject.link)
        put_subject(writer, &subject);
    if (test)
        put_place(writer, subject.link ? use : alone, test, true);
    else
        put_fault(writer, subject.link ? use : alone);
    put(writer, test && subject.link ? ", after which the program stops itself." : ".");
    put_source(writer, &subject);
}

static void tell_division(struct writer *writer)
{
    const struct link *first = find(writer->cause, SIDE_NUMBER, ~0U);
    AUTO(subject_free)
    struct subject divisor = {first,
                              program_find_variable(writer->program, writer->crash->frames[0],
                                                    VARIABLE_DIVISOR, NO_REGISTER)};
    const struct link *known = first;
    while (known && !known->size && known + 1 < writer->cause->links + writer->cause->link_count)
        known++;
    if (!divisor.variable.name || !known || !known->size || known->value ||
        !is_unchanged(writer->cause, known, first))
        return tell_use(writer, ", and feeds the divisor at ", "A division faults at ", 0);
    put(writer, "The divisor `%s` is 0", divisor.variable.name);
    put_fault(writer, " at ");
    put(writer, ".");
    put_source(writer, &divisor);
}

static void tell_oracle(struct writer *writer)
{
    put_place(writer, "The program stops itself after the test at ", writer->cause->test, true);
    put_own_place(writer, ". What that finds wrong was written at ", writer->cause->writer, true);
    put(writer, ".");
}

static void tell_thrown(struct writer *writer)
{
    place_t test = writer->cause->test;
    thrown_tell(writer->cause, writer->crash, writer->program, &writer->text);
    const source_frames_t *frames = test ? program_source(writer->program, test) : NULL;
    if (!frames || !frames->count || frames->items->is_standard)
        return; /* the library's names would mean nothing to the reader */
    AUTO(subject_free) struct subject subject = choose_subject(writer, SIDE_NUMBER, is_any);
    put(writer, " ");
    if (subject.link)
        put_subject(writer, &subject);
    put_place(writer, subject.link ? ", and feeds the test at " : "The last test before it is at ",
              test, true);
    put(writer, ".");
    put_source(writer, &subject);
}

/* The account of a leak or a race is about its violation already. */
static void tell_violation(struct writer *writer)
{
    const struct violation *violation = &writer->cause->violation;
    if (!violation->kind || !violation->place || violation->kind == VIOLATION_LOSS ||
        violation->kind == VIOLATION_UNLOCKED)
        return;
    AUTO_FREE char *what = violation_text(violation);
    put(writer, "First, %s", what);
    put_own_place(writer, " at ", violation->place, true);
    put(writer, ". ");
}

static void tell(struct writer *writer)
{
    tell_violation(writer);
    if (crash_is(writer->crash, KIND_LEAK))
        return leak_text_tell(writer->cause, writer->crash, writer->program, &writer->text);
    switch (writer->cause->flaw) {
    case FLAW_BOUNDS:
    case FLAW_ERROR_CODE:
        return tell_bounds(writer);
    case FLAW_NULL:
        return tell_null(writer);
    case FLAW_UNSET:
    case FLAW_WILD:
        return tell_wild(writer);
    case FLAW_FREED:
        return tell_lifetime(writer);
    case FLAW_LOOP:
    case FLAW_MEMORY:
        return limits_tell(writer->cause, writer->crash, writer->program, &writer->text);
    case FLAW_THROWN:
        return tell_thrown(writer);
    case FLAW_DIVISOR:
        return tell_division(writer);
    case FLAW_UNDEFINED:
        return tell_use(writer, ", and feeds the undefined operation at ",
                        "The operation is undefined at ", 0);
    case FLAW_UNINITIALIZED:
        return sanitizer_tell_uninitialized(writer->cause, writer->crash, writer->program,
                                            &writer->text);
    case FLAW_RACE:
        return sanitizer_tell_race(writer->crash, writer->program, &writer->text);
    default:
        break;
    }
    if (writer->cause->writer)
        return tell_oracle(writer);
    if (writer->cause->test)
        return tell_use(writer, ", and feeds the test at ",
                        "The program stops itself after the test at ", writer->cause->test);
    put_fault(writer, writer->crash->has_cycle
                          ? "The stack runs out in a recursion through the call at "
                          : "The run fails at ");
    text_append(&writer->text,
                writer->crash->has_cycle ? "." : ". No value was followed back from there.");
}

static void tell_victim(struct writer *writer, const struct crash *crash)
{
    if (crash_is(writer->crash, "double-free") && crash_is(crash, "double-free"))
        return;
    put(writer, " No sanitizer stops that, and the run crashes later");
    if (crash->frame_count)
        put_own_place(writer, ", at ", crash->frames[0], false);
    put(writer, ".");
}

static json_t *describe_steps(const struct cause *cause, struct program *program)
{
    static const char *const sides[] = {"pointer", "number", "limit", "size", "free", "object"};
    json_t *steps = json_array();
    for (size_t i = cause->link_count; i-- > 0;) {
        const struct link *link = &cause->links[i];
        AUTO_JSON json_t *frame = link->is_main && link->side != SIDE_OBJECT
                                      ? document_frame(program, link->point.place)
                                      : NULL;
        if (!frame)
            continue;
        AUTO(variable_free) struct source_variable variable = variable_of(link, program);
        /* An address means nothing in another run. */
        bool has_value =
            link->size &&
            (link->value < INT32_MAX ||
             (link->side >= SIDE_NUMBER && link->side <= SIDE_SIZE && link->kind != LINK_ADDED));
        json_array_append_new(
            steps,
            json_pack("{ss ss sO so so}", "side", sides[link->side % COUNT_OF(sides)], "what",
                      diagnosis_verb(link), "frame", frame, "name", document_text(variable.name),
                      "value", has_value ? json_integer(value_in(link, &variable)) : json_null()));
    }
    return steps;
}

json_t *diagnosis_describe(const struct cause *cause, const struct crash *crash,
                           struct program *program)
{
    struct writer writer = {cause, cause_fault(cause, crash), program};
    if (writer.crash->frame_count || cause->chooser)
        tell(&writer);
    else
        text_append(&writer.text,
                    "The run fails outside the target's own code. No value was followed.");
    if (writer.crash != crash)
        tell_victim(&writer, crash);
    if (cause->has_gap)
        text_append(&writer.text, " The run held too many values to follow each to its start.");
    AUTO_FREE char *text = text_finish(&writer.text);
    return json_pack("{so so}", "text", document_text(text), "steps",
                     describe_steps(cause, program));
}

json_t *diagnosis_fields(const struct cause *cause)
{
    json_t *fields = json_array();
    AUTO(map_free) struct map seen = {0};
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++) {
        if (link->kind != LINK_READ || !link->size || link->side > SIDE_SIZE)
            continue;
        struct field field = field_around(cause, link);
        if (map_add(&seen, (uint64_t)field.offset << 8 | field.length))
            json_array_append_new(fields,
                                  json_pack("{si si sI}", "offset", field.offset, "length",
                                            field.length, "value", (json_int_t)field.link->value));
    }
    return fields;
}
