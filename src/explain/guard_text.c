#include "explain/guard_text.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/documents.h"

#include <inttypes.h>

struct writer {
    const struct guard *guard;
    struct program *program;
    const json_t *frame; /* where the guard stands */
};

/* Of the instruction that faults. It has no name, since its register is a passing copy. */
static bool is_operand(const struct link *link)
{
    return link->kind == LINK_COMPUTED && !link->point.is_after;
}

static char *name_of(const struct link *link, struct program *program)
{
    struct link result = *link;
    result.kind = link->kind == LINK_READ ? LINK_RETURNED : link->kind; /* as by getc() */
    return is_operand(link) ? NULL : diagnosis_name(&result, program);
}

bool guard_has_names(const struct guard *guard, struct program *program)
{
    if (guard->form == GUARD_STALE && guard->later.place)
        return false; /* the name may have a new value by then */
    const struct link *links[] = {&guard->subject, &guard->other, &guard->size};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        AUTO_FREE char *name = links[i]->size ? name_of(links[i], program) : NULL;
        if (links[i]->size && !name)
            return false;
    }
    return true;
}

static char *name_place(struct program *program, place_t place)
{
    const struct source_frame *own = program_own_frame(program, place);
    return own && own->line ? xformat("%s:%d", path_name(own->file), own->line)
                            : xformat("0x%" PRIx64, place_address(place));
}

static const char *noun_of(const struct link *link)
{
    if (link->kind == LINK_ALLOCATED)
        return "block";
    if (link->side >= SIDE_NUMBER && link->side <= SIDE_SIZE)
        return is_operand(link) ? "divisor" : "value";
    return is_operand(link) ? "address" : "pointer";
}

/* A value as someone who reads the guard's line would know it. */
static char *name_value(const struct writer *writer, const struct link *link)
{
    const struct source_frame *own = program_own_frame(writer->program, link->point.place);
    bool is_local = own && !strcmp(own->function, document_string(writer->frame, "function"));
    bool is_here =
        is_local && own->line == json_integer_value(json_object_get(writer->frame, "line"));
    AUTO_FREE char *name = name_of(link, writer->program),
                   *place = name_place(writer->program, link->point.place);
    if (name)
        return is_local && (writer->guard->form != GUARD_STALE || !writer->guard->later.place)
                   ? TAKE(name)
                   : xformat("(%s as it was at %s)", name, place);
    const char *verb = is_operand(link)             ? "used"
                       : link->kind == LINK_WRAPPED ? "computed"
                                                    : diagnosis_verb(link);
    if (is_here)
        return xformat("(the %s %s here)", noun_of(link), verb);
    return xformat("(the %s %s %sat %s)", noun_of(link), verb,
                   link == &writer->guard->subject && link->point.caller &&
                           !writer->guard->later.place
                       ? "in this call, "
                       : "",
                   place);
}

static char *write_stale(const struct writer *writer)
{
    const struct guard *guard = writer->guard;
    AUTO_FREE char *name = name_value(writer, &guard->subject);
    return xformat("%s%s points into a freed block", guard->later.place ? "after this call, " : "",
                   name);
}

static char *write_value(const struct guard *guard, const char *subject)
{
    if (guard->subject.side == SIDE_POINTER)
        return guard->limit ? xformat("%s < %" PRId64, subject, guard->limit)
                            : xformat("%s == NULL", subject);
    switch (guard->test) {
    case GUARD_EQUAL:
        return xformat("%s == 0", subject);
    case GUARD_ABOVE:
        return xformat("%s > %" PRId64, subject, guard->limit);
    case GUARD_OUTSIDE:
        return xformat("(uint%d_t)%s > %" PRId64, 8 * guard->subject.point.size, subject,
                       guard->limit);
    default:
        return xformat("(int%d_t)%s < %" PRId64, 8 * guard->subject.point.size, subject,
                       guard->limit);
    }
}

static char *write_end(const struct writer *writer, const char *subject, const char *start)
{
    const struct guard *guard = writer->guard;
    AUTO_FREE char *length = guard->length.size ? xstrdup("(this call's length)")
                                                : xformat("%" PRId64, guard->width),
                   *size = guard->size.size ? name_value(writer, &guard->size)
                                            : xformat("%" PRId64, guard->limit);
    return xformat("%s + %s > (char *)%s + %s", subject, length, start, size);
}

static char *write_condition(const struct writer *writer)
{
    static const char *const signs[] = {"==", ">", ">=", "<", "<=", ">"};
    const struct guard *guard = writer->guard;
    if (guard->form == GUARD_DEPTH)
        return xformat("(the depth to which this call is nested) > %" PRId64, guard->limit);
    if (guard->form == GUARD_STALE)
        return write_stale(writer);
    AUTO_FREE char *subject = name_value(writer, &guard->subject);
    if (guard->form == GUARD_VALUE)
        return write_value(guard, subject);
    AUTO_FREE char *other = name_value(writer, &guard->other);
    if (guard->form == GUARD_END)
        return write_end(writer, subject, other);
    return xformat("%s%s %s %s", guard->is_unsigned ? "(size_t)" : "", subject,
                   signs[guard->test % COUNT_OF(signs)], other);
}

json_t *guard_describe(const struct guard *guard, const struct cause *cause,
                       const struct crash *crash, struct program *program)
{
    const struct point *point = guard->later.place ? &guard->later : &guard->subject.point;
    json_t *frame =
        guard->form ? diagnosis_frame(point->caller ?: point->place, cause, crash, program) : NULL;
    if (!frame)
        return NULL;
    AUTO_FREE char *condition = write_condition(&(struct writer){guard, program, frame});
    return json_pack("{so so si si si si si}", "frame", frame, "condition",
                     document_text(condition), "inputs", guard->inputs, "stopped", guard->stopped,
                     "passing", guard->passing, "passing_stopped", 0, "passing_reached",
                     guard->reached);
}

static char *write_norm(const struct guard *guard)
{
    if (!guard->is_learnt)
        return xformat("never %s", guard->test == GUARD_BELOW            ? "negative"
                                   : guard->subject.side == SIDE_POINTER ? "NULL"
                                                                         : "0");
    return guard->test == GUARD_BELOW ? xformat("at least %" PRId64, -guard->passing_most)
                                      : xformat("at most %" PRId64, guard->passing_most);
}

static bool is_on_stack(const struct crash *crash, struct program *program, const char *function)
{
    AUTO_VEC own_frames_t stack = crash_own_frames(crash, program, CRASH_MAX_FRAMES);
    vec_each (frame, &stack)
        if (!strcmp((*frame)->function, function))
            return true;
    return false;
}

/* A routine's line was watched for one of its callers only, and what held there may not hold for
 * the others. So this names the calls too, out to a function of the crash's stack. */
static char *name_point(const struct point *point, const struct crash *crash,
                        struct program *program)
{
    AUTO_FREE char *place = name_place(program, point->place);
    bytes_t text = {0};
    text_append(&text, "%s", place);
    const struct source_frame *inner = NULL;
    vec_each (frame, program_source(program, point->place)) {
        if (frame->is_standard || !frame->line)
            continue;
        if (inner && is_on_stack(crash, program, inner->function))
            break;
        if (inner)
            text_append(&text, ", in the call at %s:%d", path_name(frame->file), frame->line);
        inner = frame;
    }
    if (point->caller) {
        AUTO_FREE char *caller = name_place(program, point->caller);
        text_append(&text, ", in the call at %s", caller);
    }
    return text_finish(&text);
}

void guard_tell_norm(const struct guard *guard, const struct crash *crash, struct program *program,
                     json_t *diagnosis)
{
    AUTO_FREE char *name =
        guard->form == GUARD_VALUE && guard->reached > 1 ? name_of(&guard->subject, program) : NULL;
    if (!name || !json_is_object(diagnosis))
        return;
    AUTO_FREE char *place = name_point(&guard->subject.point, crash, program),
                   *norm = write_norm(guard);
    AUTO_FREE char *text =
        xformat("%s In %u passing runs, `%s` is %s at %s.", document_string(diagnosis, "text"),
                guard->reached, name, norm, place);
    json_object_set_new(diagnosis, "text", document_text(text));
}
