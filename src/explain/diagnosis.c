#include "explain/diagnosis.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "store/store.h"

#include <inttypes.h>

enum { QUOTED_SIZE = 80, NAMED_LINKS = 8 };

#define LINKS(kind) (1U << LINK_##kind)

struct writer {
    const struct cause *cause;
    const struct crash *crash;
    struct program *program;
    bytes_t text;
};

const char *diagnosis_verb(const struct link *link)
{
    static const char *const verbs[LINK_KIND_COUNT] = {
        "returned", "loaded", "stored",   "offset added",   "set",       "left unset",
        "freed",    "tested", "computed", "wrapped around", "allocated", "read from the input"};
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

char *diagnosis_name(const struct link *link, struct program *program)
{
    bool has_name =
        (LINKS(RETURNED) | LINKS(LOADED) | LINKS(STORED) | LINKS(COMPUTED)) >> link->kind & 1;
    return has_name ? program_variable(program, link->point.place, link->point.reg,
                                       link->kind == LINK_STORED)
                    : NULL;
}

/* The first link of one of the `kinds` on a side's main line, or NULL. */
static const struct link *find(const struct cause *cause, enum side side, unsigned kinds)
{
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        if (link->side == side && link->is_main && kinds >> link->kind & 1)
            return link;
    return NULL;
}

/* Where a side's value, or else one of its terms, was read from the input; or NULL. */
static const struct link *find_read(const struct cause *cause, enum side side)
{
    const struct link *read = find(cause, side, LINKS(READ));
    for (size_t i = 0; !read && side != SIDE_POINTER && i < cause->link_count; i++)
        if (cause->links[i].side == side && cause->links[i].kind == LINK_READ)
            read = &cause->links[i];
    return read;
}

static const struct fix *find_fix(const struct cause *cause, enum fix_kind kind)
{
    for (const struct fix *fix = cause->fixes; fix < cause->fixes + cause->fix_count; fix++)
        if (fix->kind == kind)
            return fix;
    return NULL;
}

/* Writes `before`, and then "file.c:12", with that line's text if `quotes`. */
static void put_place(struct writer *writer, const char *before, place_t place, bool quotes)
{
    AUTO_JSON json_t *frame = diagnosis_frame(place, writer->cause, writer->crash, writer->program);
    json_int_t line = json_integer_value(json_object_get(frame, "line"));
    text_append(&writer->text, "%s", before);
    if (!line) {
        const char *function = document_string(frame, "function");
        text_append(&writer->text, "0x%" PRIx64 "%s%s", place_address(place),
                    *function ? " in " : "", function);
        return;
    }
    text_append(&writer->text, "%s:%lld", path_name(document_string(frame, "file")), line);
    if (quotes)
        document_add_sources(frame);
    const char *source = document_string(frame, "source");
    if (*source && strlen(source) <= QUOTED_SIZE)
        text_append(&writer->text, " (`%s`)", source);
}

static void put_fault(struct writer *writer, const char *before)
{
    put_place(writer, before, writer->crash->frames[0], true);
}

/* The bytes next to the one on the main line, which are mostly the rest of one number. */
static struct range find_bytes(const struct cause *cause, const struct link *read)
{
    struct range bytes = {read->offset, read->offset + MAX(read->size, 1)};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (const struct link *link = cause->links; link < cause->links + cause->link_count;
             link++)
            if (link->kind == LINK_READ && link->side == read->side &&
                (link->offset == bytes.end || link->offset + MAX(link->size, 1) == bytes.start)) {
                bytes = (struct range){MIN(bytes.start, link->offset),
                                       MAX(bytes.end, link->offset + MAX(link->size, 1))};
                has_grown = true;
            }
    }
    return bytes;
}

/* "That value depends on bytes 12 to 13 of the input, read at header.c:40." */
static void put_source(struct writer *writer, enum side side)
{
    const struct cause *cause = writer->cause;
    const struct link *read = find_read(cause, side), *store = find(cause, side, LINKS(STORED)),
                      *end = find(cause, side, LINKS(RETURNED) | LINKS(SET) | LINKS(UNSET));
    if (!read && store && end && end->kind == LINK_SET) /* mostly one statement */
        end = NULL;
    if (read) {
        struct range bytes = find_bytes(cause, read);
        text_append(&writer->text,
                    bytes.end - bytes.start > 1 ? " That value depends on bytes %" PRIu64
                                                  " to %" PRIu64
                                                : " That value depends on byte %" PRIu64,
                    bytes.start, bytes.end - 1);
        put_place(writer, " of the reproducer, read at ", read->point.place, false);
    } else if (end) {
        put_place(writer,
                  end->kind == LINK_RETURNED ? " That value comes from the call at "
                  : end->kind == LINK_SET
                      ? " That value is set at "
                      : " That value is from memory that was not written after ",
                  end->point.place, end->kind == LINK_RETURNED);
    }
    if (store)
        put_place(writer,
                  read || end ? ", and is stored on its way at " : " That value was stored at ",
                  store->point.place, !read && !end);
    text_append(&writer->text, read || end || store ? "." : "");
}

/* "The index depends on `row`, which is 4096 at draw.c:212." */
static void put_number(struct writer *writer, enum side side, const char *role)
{
    const struct cause *cause = writer->cause;
    const struct link *link =
        find(cause, side, LINKS(RETURNED) | LINKS(LOADED) | LINKS(COMPUTED) | LINKS(WRAPPED));
    AUTO_FREE char *name = NULL;
    for (const struct link *next = link;
         link && !name && next < link + NAMED_LINKS && next < cause->links + cause->link_count &&
         next->side == side && next->is_main;
         next++)
        if (next->size && (name = diagnosis_name(next, writer->program)))
            link = next;
    if (link && link->size) {
        text_append(&writer->text,
                    name ? " %s depends on `%s`, which is %" PRId64
                         : " %s depends on a value%s of %" PRId64,
                    role, name ?: "", link->value);
        put_place(writer, " at ", link->point.place, false);
        text_append(&writer->text, ".");
        put_source(writer, side);
    }
}

static void tell_bounds(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct link *block = find(cause, SIDE_POINTER, LINKS(ALLOCATED));
    const struct fix *wrap = find_fix(cause, FIX_WRAP);
    put_fault(writer, "The access at ");
    if (cause->block_size)
        text_append(&writer->text, " reaches offset %" PRId64 " of a block of %" PRIu64 " byte%s",
                    cause->offset, cause->block_size, text_plural(cause->block_size));
    else
        text_append(&writer->text, " touches memory that it may not");
    if (block && cause->block_size)
        put_place(writer, ", allocated at ", block->point.place, false);
    text_append(&writer->text, ".");
    if (wrap) {
        put_place(writer, " That size comes from arithmetic that wraps around at ", wrap->place,
                  true);
        text_append(&writer->text, ".");
    } else if (find(cause, SIDE_LIMIT, LINKS(TESTED))) {
        put_number(writer, SIDE_LIMIT, "The test of a loop on the way");
    } else {
        put_number(writer, SIDE_NUMBER, "Its offset or length");
    }
}

static void tell_pointer(struct writer *writer, const char *what)
{
    const struct link *link = find(writer->cause, SIDE_POINTER, LINKS(RETURNED) | LINKS(LOADED));
    AUTO_FREE char *name = link ? diagnosis_name(link, writer->program) : NULL;
    text_append(&writer->text, "%s", what);
    put_fault(writer, " is used at ");
    if (name) {
        text_append(&writer->text, "; it is made from `%s`", name);
        put_place(writer, " at ", link->point.place, false);
    }
    text_append(&writer->text, ".");
    put_source(writer, SIDE_POINTER);
}

static void tell_lifetime(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct link *free = find(cause, SIDE_FREE, LINKS(FREED));
    if (cause->taken)
        put_place(writer, "A pointer to a block is taken at ", cause->taken, true);
    if (free)
        put_place(writer,
                  cause->taken ? ". The block is then freed or moved at "
                               : "A block is freed or moved at ",
                  free->point.place, false);
    if (free && cause->freeing_call && cause->freeing_call != free->point.place)
        put_place(writer, ", during the call at ", cause->freeing_call, true);
    put_fault(writer, free ? ". The old pointer is used afterwards at "
                           : "A block that was freed is used at ");
    text_append(&writer->text, ".");
}

static void tell(struct writer *writer)
{
    switch (writer->cause->flaw) {
    case FLAW_BOUNDS:
    case FLAW_ERROR_CODE:
        return tell_bounds(writer);
    case FLAW_NULL:
        return tell_pointer(writer, "A pointer that starts as NULL");
    case FLAW_UNSET:
    case FLAW_WILD:
        return tell_pointer(writer, "A pointer that is not valid");
    case FLAW_FREED:
        return tell_lifetime(writer);
    case FLAW_DIVISOR:
        put_fault(writer, "The division at ");
        text_append(&writer->text, " faults.");
        return put_number(writer, SIDE_NUMBER, "Its divisor");
    default:
        break;
    }
    if (writer->cause->test) {
        put_place(writer, "The program stops itself after the test at ", writer->cause->test, true);
        text_append(&writer->text, ".");
        return put_number(writer, SIDE_NUMBER, "That test");
    }
    put_fault(writer, writer->crash->has_cycle
                          ? "The stack runs out in a recursion through the call at "
                          : "The run fails at ");
    text_append(&writer->text,
                writer->crash->has_cycle ? "." : ". No value was followed back from there.");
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
        AUTO_FREE char *name = i < NAMED_LINKS ? diagnosis_name(link, program) : NULL;
        /* An address means nothing in another run. */
        bool has_value =
            link->size &&
            (link->value < INT32_MAX ||
             (link->side >= SIDE_NUMBER && link->side <= SIDE_SIZE && link->kind != LINK_ADDED));
        json_array_append_new(
            steps,
            json_pack("{ss ss sO so so}", "side", sides[link->side % COUNT_OF(sides)], "what",
                      diagnosis_verb(link), "frame", frame, "name", document_text(name), "value",
                      has_value ? json_integer(link->value) : json_null()));
    }
    return steps;
}

json_t *diagnosis_describe(const struct cause *cause, const struct crash *crash,
                           struct program *program)
{
    struct writer writer = {cause, crash, program};
    if (crash->frame_count)
        tell(&writer);
    else
        text_append(&writer.text,
                    "The run fails outside the target's own code. No value was followed.");
    if (cause->has_gap)
        text_append(&writer.text, " The run held too many values to follow each to its start.");
    AUTO_FREE char *text = text_finish(&writer.text);
    return json_pack("{so so}", "text", document_text(text), "steps",
                     describe_steps(cause, program));
}

json_t *diagnosis_fields(const struct cause *cause)
{
    json_t *fields = json_array();
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        if (link->kind == LINK_READ && link->size && link->side <= SIDE_SIZE)
            json_array_append_new(fields, json_pack("{si si sI}", "offset", link->offset, "length",
                                                    link->size, "value", (json_int_t)link->value));
    return fields;
}
