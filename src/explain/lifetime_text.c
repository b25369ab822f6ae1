#include "explain/writer.h"

/* `stale` is the name of the pointer at the fault, or NULL. */
static void put_taking(struct writer *writer, const char *stale)
{
    const struct link *link = cause_link_at(writer->cause, writer->cause->taken);
    AUTO(name_free) struct name name = link ? names_find(&writer->namer, link) : (struct name){0};
    /* A block's first holder may have been brought up to date, while a copy of it was not. */
    bool is_named =
        name.text && !(link->kind == LINK_ALLOCATED && (!stale || strcmp(name.text, stale) != 0));
    if (is_named)
        put(writer, name.is_assigned ? "`%s` points into a block" : "A pointer is taken from `%s`",
            name.text);
    put_quote(writer, is_named ? " at " : "A pointer to a block is taken at ",
              link ? link->told : (struct spot){writer->cause->taken});
}

static void put_freeing(struct writer *writer, const struct link *free)
{
    const struct cause *cause = writer->cause;
    struct spot call = {cause->freeing_call};
    call.level = writer_at_fault(writer, call.place).level;
    put_quote(writer,
              cause->taken ? ". Its block is then freed or moved at "
                           : "A block is freed or moved at ",
              free->told);
    if (call.place && source_line_key(program_frame(writer->namer.program, call), 0) !=
                          source_line_key(program_frame(writer->namer.program, free->told), 1))
        put_quote(writer, ", during the call at ", call);
}

static void put_changes(struct writer *writer)
{
    const struct count_change *changes = writer->cause->changes;
    for (size_t i = 0; i < CAUSE_CHANGES && changes[i].spot.place; i++) {
        put(writer, i ? ", " : " The last changes to its count of references: ");
        put_spot(writer, changes[i].is_release ? "down at " : "up at ", changes[i].spot);
    }
    put(writer, changes->spot.place ? "." : "");
}

void lifetime_tell(struct writer *writer)
{
    const struct link *free = subjects_first(writer->cause, SIDE_FREE, LINKS(FREED));
    AUTO(name_free)
    struct name used =
        names_find_at(&writer->namer, writer->crash->frames[0], VARIABLE_ARRAY, NO_REGISTER);
    const char *stale = used.variable.is_pointer ? used.text : NULL;
    if (writer->cause->taken)
        put_taking(writer, stale);
    if (free)
        put_freeing(writer, free);
    const struct link *pointer = subjects_first(writer->cause, SIDE_POINTER, ~0U);
    struct spot again = writer_stack(writer, pointer ? pointer->depth : 1);
    if (crash_is(writer->crash, "double-free") && again.place) {
        put_quote(writer, free ? ". It is freed again at " : "A block is freed again at ", again);
    } else {
        put(writer,
            !free   ? "A block that was freed is used"
            : stale ? ". The old pointer, `%s`, is used afterwards"
                    : ". The old pointer is used afterwards",
            stale);
        put_fault(writer, " at ");
    }
    put(writer, ".");
    put_changes(writer);
}
