#include "explain/guard_text.h"

#include "base/text.h"
#include "explain/documents.h"
#include "explain/writer.h"

#include <inttypes.h>

/* The run was watched as if the register had a sign, unless it is narrow. NULL if no test of the
 * variable means the same. */
static char *write_value(const struct guard *guard, const struct name *name)
{
    const struct source_variable *variable = &name->variable;
    int64_t size = guard->subject.point.size;
    bool is_narrow = !variable->is_signed && variable->size < 4;
    if (guard->test == GUARD_EQUAL)
        return xformat("%s == %s", name->text, variable->is_pointer ? "NULL" : "0");
    if (variable->is_pointer || (variable->is_signed && size < 4) ||
        (variable->source_size && variable->is_source_signed != variable->is_signed) ||
        (variable->size && variable->size < size && !is_narrow &&
         guard->subject.kind != LINK_LOADED))
        return NULL;
    if (guard->test == GUARD_BELOW)
        return variable->is_signed || is_narrow
                   ? xformat("%s < %" PRId64, name->text, guard->limit)
                   : xformat("(%s)%s < %" PRId64, variable->size == 8 ? "long" : "int", name->text,
                             guard->limit);
    if (guard->test == GUARD_OUTSIDE && variable->is_signed)
        return xformat("%s < 0 || %s > %" PRId64, name->text, name->text, guard->limit);
    return guard->test == GUARD_OUTSIDE || variable->is_signed || is_narrow || size < 4
               ? xformat("%s > %" PRId64, name->text, guard->limit)
               : NULL;
}

static char *write_pair(const struct guard *guard, const struct name *name, struct namer *namer)
{
    AUTO(name_free) struct name other = names_find(namer, &guard->other);
    if (!other.text || guard->test == GUARD_EQUAL || !strcmp(other.text, name->text) ||
        !names_carry_over(namer, other.spot, name->spot, other.text) ||
        (!name->is_assigned && !names_hold_before(namer, name->spot, other.text)))
        return NULL;
    bool is_first_large = guard->test == GUARD_ABOVE || guard->test == GUARD_AT_LEAST;
    return xformat("%s%s %s %s", guard->is_unsigned ? "(unsigned long)" : "",
                   is_first_large ? name->text : other.text,
                   guard->test == GUARD_ABOVE || guard->test == GUARD_BELOW ? ">" : ">=",
                   is_first_large ? other.text : name->text);
}

/* The divisor or the pointer of the fault itself, or the object of the method that faults. */
static char *write_operand(struct guard *guard, struct namer *namer)
{
    place_t place = guard->subject.point.caller ?: guard->subject.point.place;
    const source_frames_t *frames = program_source(namer->program, place);
    for (size_t level = 0; level < MIN(frames->count, 2); level++) {
        bool is_caller = level || guard->subject.point.caller;
        const struct instruction *at = program_instruction_at(namer->program, place);
        AUTO(spelling_free) struct spelling line;
        guard->spot = (struct spot){place, level};
        names_read_line(namer, guard->spot, 0, &line);
        int column = names_column(namer, guard->spot);
        struct span span = spelling_split(&line, spelling_access(&line, column)).pointer;
        if (guard->subject.side == SIDE_NUMBER)
            span = is_caller ? (struct span){0} : spelling_divisor(&line, column);
        else if (is_caller)
            span = spelling_receiver(&line, column);
        else if (at && instruction_is_call(at))
            span = spelling_argument(&line, column, effect_argument_in(guard->subject.point.reg));
        AUTO_FREE char *text = spelling_text(&line, span);
        if (text && !frames->items[level].is_standard &&
            names_hold_before(namer, guard->spot, text))
            return xformat(is_caller                   ? "!%s"
                           : spelling_is_primary(text) ? "%s == %s"
                                                       : "(%s) == %s",
                           text, guard->subject.side == SIDE_NUMBER ? "0" : "NULL");
    }
    return NULL;
}

static char *write_code(struct guard *guard, struct namer *namer)
{
    if (guard->form == GUARD_STALE)
        return NULL;
    if (guard->is_late)
        return write_operand(guard, namer);
    AUTO(name_free) struct name name = names_find(namer, &guard->subject);
    if (!names_can_test(namer, &name))
        return NULL;
    guard->spot = name.spot;
    guard->is_after = name.is_assigned;
    return guard->form == GUARD_PAIR ? write_pair(guard, &name, namer) : write_value(guard, &name);
}

void guard_write_code(struct guard *guard, struct namer *namer)
{
    if (guard->form == GUARD_BOUND)
        return;
    AUTO_FREE char *code = guard->form ? write_code(guard, namer) : NULL;
    guard_set_code(guard, code ?: "");
}

json_t *guard_describe(const struct guard *guard, struct program *program)
{
    json_t *frame = *guard->code ? document_spot(program, guard->spot) : NULL;
    if (!frame)
        return json_null();
    AUTO_FREE char *code =
        guard->form == GUARD_BOUND && guard->is_unsigned && !strchr(guard->code, '(')
            ? xformat("(unsigned long)%s", guard->code)
            : xstrdup(guard->code);
    return json_pack("{so so sb sb si si si si si}", "frame", frame, "condition",
                     document_text(code), "after", guard->is_after, "learnt", guard->is_learnt,
                     "inputs", guard->inputs, "stopped", guard->stopped, "passing", guard->passing,
                     "passing_stopped", 0, "passing_reached", guard->reached);
}

static void put_norm(struct writer *writer, const struct guard *guard, const struct name *name)
{
    if (guard->is_learnt)
        put(writer, guard->test == GUARD_BELOW ? "at least %" PRId64 : "at most %" PRId64,
            guard->test == GUARD_BELOW ? -guard->passing_most : guard->passing_most);
    else if (guard->test == GUARD_EQUAL)
        put(writer, name->variable.is_pointer ? "never NULL" : "never 0");
    else if (name->variable.is_signed)
        put(writer, "never negative");
    else
        put(writer, "below 2^%d", 8 * (int)name->variable.size - 1);
}

/* An inlined routine's line was watched for one of its callers only, and what held there may not
 * hold for the others. So this names the calls too, out to a function of the crash's stack. */
static void put_calls(struct writer *writer, struct spot spot)
{
    const source_frames_t *frames = program_source(writer->namer.program, spot.place);
    for (; spot.level + 1U < frames->count; spot.level++) {
        for (unsigned depth = 1; writer_stack(writer, depth).place; depth++)
            if (names_share_function(&writer->namer, spot, writer_stack(writer, depth)))
                return;
        put_spot(writer, ", in the call at ", (struct spot){spot.place, spot.level + 1});
    }
}

json_t *guard_tell_norm(const struct guard *guard, struct namer *namer, const struct crash *crash)
{
    AUTO(name_free)
    struct name name = guard->reached > 1 ? names_find(namer, &guard->subject) : (struct name){0};
    if (!name.text)
        return json_null();
    AUTO(writer_free) struct writer writer = {NULL, crash, {namer->program}};
    put(&writer, "In %u passing runs, `%s` is ", guard->reached, name.text);
    put_norm(&writer, guard, &name);
    put_spot(&writer, " at ", name.spot);
    put_calls(&writer, name.spot);
    put(&writer, ".");
    AUTO_FREE char *text = text_finish(&writer.text);
    return document_text(text);
}
