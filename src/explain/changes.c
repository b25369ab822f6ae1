/* The changes to the source that a cause calls for, as data: each has a kind and a place, and
 * leaves the words to fix/. The one that mends the earliest mistake comes first. */
#include "explain/documents.h"
#include "explain/writer.h"

enum { MOST_FRAMES = 3 };

/* Returns the change, which the list owns; or NULL if the spot has no frame. */
static json_t *add(struct writer *writer, json_t *changes, const char *kind, struct spot at,
                   struct spot other)
{
    struct program *program = writer->namer.program;
    json_t *frame = at.place ? document_spot(program, at) : NULL,
           *change = frame ? json_pack("{ss so so*}", "kind", kind, "frame", frame, "other",
                                       other.place ? document_spot(program, other) : NULL)
                           : NULL;
    json_array_append_new(changes, change);
    return change;
}

static void set_flag(json_t *change, const char *name, bool is_set)
{
    if (is_set)
        json_object_set_new(change, name, json_true());
}

static void add_for_violation(struct writer *writer, json_t *changes)
{
    static const char *const kinds[VIOLATION_KIND_COUNT] = {[VIOLATION_WRAP] = "widen",
                                                            [VIOLATION_UNTERMINATED] = "enlarge",
                                                            [VIOLATION_UNTESTED] = "test-null",
                                                            [VIOLATION_UNSET] = "initialize",
                                                            [VIOLATION_LOSS] = "release"};
    const struct violation *violation = &writer->cause->violation;
    const char *kind = violation->is_test ? "mend-test" : kinds[violation->kind];
    if (kind)
        set_flag(add(writer, changes, kind, (struct spot){violation->place, violation->level},
                     (struct spot){0}),
                 "below", violation->is_test);
}

/* The first name that the fault's pointer has in the spot's function, or NULL. */
static json_t *name_pointer(struct writer *writer, struct spot spot)
{
    each_link (link, writer->cause) {
        AUTO(name_free)
        struct name name = link->side == SIDE_POINTER && link->is_main && !link->is_nested
                               ? names_find(&writer->namer, link)
                               : (struct name){0};
        if (name.text && names_share_function(&writer->namer, name.spot, spot))
            return document_text(name.text);
    }
    return NULL;
}

static bool may_be_negative(const struct cause *cause)
{
    each_link (link, cause)
        if (link->side == SIDE_NUMBER && link->kind == LINK_READ)
            return true;
    return cause->offset < 0 || cause->flaw == FLAW_ERROR_CODE;
}

/* In the function at fault, and then in those that it called on the way to the fault. */
static void add_tests(struct writer *writer, json_t *changes, const char *kind)
{
    const struct cause *cause = writer->cause;
    const struct link *block = subjects_first(cause, SIDE_POINTER, LINKS(ALLOCATED));
    for (unsigned depth = cause->depth; depth; depth = MIN(depth, MOST_FRAMES) - 1) {
        struct spot spot = depth > 1 ? writer_stack(writer, depth)
                                     : cause_site(cause, writer->crash, writer->namer.program);
        json_t *change = add(writer, changes, kind, spot, block ? block->told : (struct spot){0});
        set_flag(change, "at_site", cause->depth == 1);
        set_flag(change, "below", cause->flaw != FLAW_NULL && may_be_negative(cause));
        set_flag(change, "on_heap", block);
        json_object_set_new(change, "name", name_pointer(writer, spot));
        if (depth == 1 && !cause->length.size && writer->crash->size)
            json_object_set_new(change, "width", json_integer((json_int_t)writer->crash->size));
    }
}

static void add_for_bounds(struct writer *writer, json_t *changes)
{
    const struct cause *cause = writer->cause;
    const struct link *block = subjects_first(cause, SIDE_POINTER, LINKS(ALLOCATED)),
                      *loop = subjects_first(cause, SIDE_LIMIT, LINKS(TESTED));
    bool is_just_past = cause->block_size && (uint64_t)cause->offset == cause->block_size;
    if (cause->passed.size && !cause->violation.is_test)
        set_flag(add(writer, changes, "mend-test", cause->passed.told, (struct spot){0}), "below",
                 cause->passed.value < 0);
    add_tests(writer, changes, "test-bounds");
    if (loop && is_just_past)
        add(writer, changes, "mend-test", loop->told, (struct spot){0});
    if (block && is_just_past && writer->crash->access == ACCESS_WRITE)
        add(writer, changes, "enlarge", block->told, (struct spot){0});
}

static void add_for_lifetime(struct writer *writer, json_t *changes)
{
    const struct cause *cause = writer->cause;
    const struct link *free = subjects_first(cause, SIDE_FREE, LINKS(FREED)),
                      *taken = cause_link_at(cause, cause->taken);
    if (!free ||
        cause->changes->spot.place) /* a count of references needs the project's own calls */
        return;
    struct spot call = writer_at_fault(writer, cause->freeing_call),
                site = cause_site(cause, writer->crash, writer->namer.program);
    if (!taken || taken->kind != LINK_STORED)
        add(writer, changes, "renew", call,
            cause->depth > 1 ? writer_stack(writer, cause->depth) : site);
    else
        add(writer, changes, "clear", free->told, taken->told);
    add(writer, changes, "clear", free->told, site);
}

json_t *changes_list(struct writer *writer)
{
    json_t *changes = json_array();
    add_for_violation(writer, changes);
    for (unsigned depth = 1; writer->crash->has_cycle && depth <= MOST_FRAMES; depth++)
        add(writer, changes, "limit-depth", writer_stack(writer, depth), (struct spot){0});
    switch (writer->cause->flaw) {
    case FLAW_NULL:
    case FLAW_UNSET:
        add_tests(writer, changes, "test-null");
        break;
    case FLAW_DIVISOR:
        add_tests(writer, changes, "test-zero");
        break;
    case FLAW_BOUNDS:
    case FLAW_ERROR_CODE:
        add_for_bounds(writer, changes);
        break;
    case FLAW_FREED:
        add_for_lifetime(writer, changes);
        break;
    case FLAW_CONDITION:
        add(writer, changes, "test-asserted", writer_at_fault(writer, writer->cause->test),
            (struct spot){0});
        break;
    default:
        break;
    }
    return changes;
}
