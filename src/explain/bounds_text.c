#include "base/text.h"
#include "explain/writer.h"

#include <inttypes.h>

/* What an overrun left. */
struct object {
    struct name name;
    uint64_t size; /* 0 if it is not known */
    const struct link *block;
    bool has_offset;
};

static void object_free(struct object *object)
{
    name_free(&object->name);
}

/* A pointer into the block, in one of the functions at fault. */
static struct name name_block(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    each_link (link, cause) {
        if (link->side != SIDE_POINTER || !link->is_main || link->depth > cause->depth ||
            (uint64_t)link->value - cause->block_start > cause->block_size)
            continue;
        struct name name = names_find(&writer->namer, link);
        for (unsigned depth = 1; name.text && depth <= cause->depth; depth++)
            if (names_share_function(&writer->namer, name.spot, writer_stack(writer, depth)))
                return name;
        name_free(&name);
    }
    return (struct name){0};
}

static struct object find_object(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct link *block = subjects_first(cause, SIDE_POINTER, LINKS(ALLOCATED));
    for (int i = 0; !block && i < 2; i++) {
        struct name array =
            i ? names_find_at(&writer->namer, writer->crash->frames[0], VARIABLE_ARRAY, NO_REGISTER)
              : names_find_at(&writer->namer, cause->object.point.place, VARIABLE_OBJECT,
                              cause->object.point.reg);
        uint64_t size = array.variable.size;
        if (array.text && !array.variable.is_pointer && size)
            return (struct object){array, size,
                                   .has_offset = i ? cause->block_size == size
                                                   : (uint64_t)cause->offset >= size};
        name_free(&array);
    }
    if (!cause->block_size)
        return (struct object){0};
    return (struct object){name_block(writer), cause->block_size, block, true};
}

static void put_object(struct writer *writer, const char *before, const struct object *object)
{
    if (!object->name.text)
        put(writer, "%s%s block has", before, *before ? "the" : "A");
    else
        put(writer, "%s`%s` %s", before, object->name.text,
            object->name.variable.is_pointer ? "points into a block of" : "has");
    put(writer, " %" PRIu64 " byte%s", object->size, text_plural(object->size));
    if (object->block)
        put_quote(writer, ", allocated at ", object->block->told);
}

/* The chain holds the latest loop with a limit, which may have ended long ago. It has not led to an
 * access that ran only once, nor to the end of a string that a library walked along. */
static const struct link *find_loop(const struct writer *writer)
{
    const struct instruction *fault =
        program_instruction_at(writer->namer.program, writer->crash->frames[0]);
    bool is_in_library = fault && instruction_is_call(fault) && !(fault->flags & CALLS_REPORT);
    return writer->cause->arrivals > 1 && (!is_in_library || writer->crash->access == ACCESS_WRITE)
               ? subjects_first(writer->cause, SIDE_LIMIT, LINKS(TESTED))
               : NULL;
}

static void put_passed_test(struct writer *writer, const struct object *object)
{
    const struct cause *cause = writer->cause;
    int64_t value = cause->passed.value, width = (int64_t)writer->crash->size;
    if (!cause->passed.size)
        return;
    put_quote(writer, " The test at ", cause->passed.told);
    put(writer, " lets %" PRId64 " through", value);
    bool is_index = object->has_offset && !cause->length.size && width && value > 0 &&
                    cause->offset % width == 0 && cause->offset / width == value &&
                    object->size >= (uint64_t)width;
    if (is_index)
        put(writer, ", but the last index is %" PRIu64, object->size / width - 1);
    put(writer, ".");
}

static void put_access(struct writer *writer, const char *before, const struct object *object)
{
    static const char *const accesses[] = {"access", "read", "write"};
    const struct cause *cause = writer->cause;
    put(writer, "%s %s", before, accesses[writer->crash->access % COUNT_OF(accesses)]);
    if (cause->length.size && cause->length.value > 1 &&
        (uint64_t)cause->length.value == writer->crash->size)
        put(writer, " of %" PRIu64 " bytes", writer->crash->size);
    put_fault(writer, " at ");
    if (object->has_offset)
        put(writer, " reaches offset %" PRId64 ".", cause->offset);
    else
        put(writer, " touches memory that it may not.");
}

void bounds_tell(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    bool wraps = cause->violation.kind == VIOLATION_WRAP && cause->violation.other;
    const struct link *loop = wraps ? NULL : find_loop(writer),
                      *root = loop ?: subjects_first(cause, wraps ? SIDE_SIZE : SIDE_NUMBER, ~0U);
    /* Of a walk, the number is only a counter. */
    if (!loop && !wraps && root && root->kind != LINK_ADDED && !cause->length.size)
        root = NULL;
    AUTO(subject_free) struct subject subject = subjects_choose(writer, root, wraps);
    AUTO(object_free) struct object object = find_object(writer);
    if (subject.name.text)
        put_subject(writer, &subject);
    if (subject.name.text && loop)
        put_spot(writer, " and feeds the loop's test at ", loop->told);
    if (object.size)
        put_object(writer, !subject.name.text ? "" : wraps ? ", so " : ", but ", &object);
    put_access(writer, object.size ? ": the" : subject.name.text ? ", and the" : "The", &object);
    put_passed_test(writer, &object);
    if (loop && !subject.name.text) {
        put_quote(writer, " The loop at ", loop->told);
        put(writer, " leads there.");
    }
    put_source(writer, &subject, wraps ? "The size" : loop ? "Its limit" : "How far it goes");
}
