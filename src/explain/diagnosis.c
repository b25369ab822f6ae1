#include "explain/diagnosis.h"

#include "base/text.h"
#include "explain/documents.h"
#include "explain/writer.h"

#include <inttypes.h>

const char *diagnosis_verb(const struct link *link)
{
    static const char *const verbs[LINK_KIND_COUNT] = {
        "returned", "loaded", "stored",   "offset added",   "set",       "left unset",
        "freed",    "tested", "computed", "wrapped around", "allocated", "read from the input",
        "lost"};
    return verbs[link->kind % LINK_KIND_COUNT];
}

static void tell_null(struct writer *writer)
{
    const struct link *root = NULL;
    each_link (link, writer->cause)
        if (!root && link->side == SIDE_POINTER && link->is_main && !link->value)
            root = link;
    AUTO(subject_free) struct subject subject = subjects_choose(writer, root, true);
    if (subject.name.text)
        put_subject(writer, &subject);
    put_fault(writer, subject.name.text ? ", and that pointer is used at "
                                        : "A pointer that starts as NULL is used at ");
    put(writer, ".");
    put_source(writer, &subject, "It");
}

static void tell_wild(struct writer *writer)
{
    AUTO(subject_free)
    struct subject subject =
        subjects_choose(writer, subjects_first(writer->cause, SIDE_POINTER, ~0U), false);
    put_fault(writer, "A pointer that is not valid is used at ");
    if (subject.name.text) {
        put(writer, "; it is made from `%s`", subject.name.text);
        put_spot(writer, " at ", subject.name.spot);
    }
    put(writer, ".");
    put_source(writer, &subject, "It");
}

/* The numbers that a test or an operation was given: each starts a chain of its own. */
struct operands {
    struct subject items[2];
    size_t count, named;
};

static void operands_free(struct operands *operands)
{
    for (size_t i = 0; i < operands->count; i++)
        subject_free(&operands->items[i]);
}

/* "`count` is 7 at a.c:3, and `limit` is 5 at a.c:4" */
static void put_operands(struct writer *writer, struct operands *ret)
{
    each_link (link, writer->cause) {
        const struct link *user = link_user(writer->cause, link);
        if (link->side != SIDE_NUMBER || !link->is_main || link->kind == LINK_TESTED ||
            (user && user->kind != LINK_TESTED) || ret->count == COUNT_OF(ret->items))
            continue;
        struct subject *subject = &ret->items[ret->count++];
        *subject = subjects_choose(writer, link, false);
        if (!subject->name.text)
            continue;
        put(writer, ret->named++ ? ", and " : "");
        put_subject(writer, subject);
    }
}

static void put_sources(struct writer *writer, const struct operands *operands, const char *noun)
{
    for (size_t i = 0; i < operands->count; i++)
        if (operands->items[i].name.text || !i)
            put_source(writer, &operands->items[i], noun);
}

/* "`rate` is 0 at draw.c:212, and feeds the divisor at draw.c:214." `test` is 0 for the fault. */
static void tell_use(struct writer *writer, const char *use, const char *alone, place_t test,
                     const char *end)
{
    AUTO(operands_free) struct operands operands = {0};
    put_operands(writer, &operands);
    put(writer, !operands.named ? "" : operands.named == 1 ? ", and feeds " : "; they feed ");
    if (test)
        put_quote(writer, operands.named ? use : alone, writer_at_fault(writer, test));
    else
        put_fault(writer, operands.named ? use : alone);
    put(writer, "%s.", operands.named ? end : "");
    put_sources(writer, &operands, test ? "What it tests" : "Its operand");
}

static void tell_division(struct writer *writer)
{
    struct spot site = cause_site(writer->cause, writer->crash, writer->namer.program);
    const struct link *root = subjects_first(writer->cause, SIDE_NUMBER, ~0U);
    AUTO(spelling_free) struct spelling line;
    names_read_line(&writer->namer, site, 0, &line);
    AUTO_FREE char *divisor =
        spelling_text(&line, spelling_divisor(&line, names_column(&writer->namer, site)));
    AUTO_FREE char *alone = divisor && root && root->size && !root->value
                                ? xformat("The divisor `%s` is 0 at ", divisor)
                                : xstrdup("A division faults at ");
    tell_use(writer, "the divisor at ", alone, 0, "");
}

static void tell_oracle(struct writer *writer)
{
    put_quote(writer, "The program stops itself after the test at ",
              writer_at_fault(writer, writer->cause->test));
    put_quote(writer, ". What that finds wrong was written at ",
              (struct spot){writer->cause->writer});
    put(writer, ".");
}

static void tell_thrown(struct writer *writer)
{
    place_t test = writer->cause->test;
    thrown_tell(writer);
    const source_frames_t *frames = test ? program_source(writer->namer.program, test) : NULL;
    if (!frames || !frames->count || frames->items->is_standard)
        return; /* the library's names would mean nothing to the reader */
    put(writer, " ");
    tell_use(writer, "the test at ", "The last test before it is at ", test, "");
}

static void tell_recursion(struct writer *writer)
{
    enum { SHOWN_CALLS = 6 };
    size_t count = 0;
    while (writer_stack(writer, count + 1).place)
        count++;
    put(writer, "The stack runs out in a recursion through the call%s", text_plural(count));
    for (size_t i = 1; i <= MIN(count, SHOWN_CALLS); i++)
        (count == 1 ? put_quote : put_spot)(writer,
                                            i == 1       ? " at "
                                            : i == count ? " and "
                                                         : ", ",
                                            writer_stack(writer, i));
    put(writer, count > SHOWN_CALLS ? " and %zu more." : ".", count - SHOWN_CALLS);
}

static void tell_stop(struct writer *writer)
{
    if (writer->cause->writer)
        return tell_oracle(writer);
    if (writer->cause->test)
        return tell_use(writer, "the test at ", "The program stops itself after the test at ",
                        writer->cause->test, ", after which the program stops itself");
    if (writer->crash->has_cycle)
        return tell_recursion(writer);
    put_fault(writer, "The run fails at ");
    put(writer, ". No value was followed back from there.");
}

static void tell(struct writer *writer)
{
    violation_tell(writer);
    switch (crash_is(writer->crash, KIND_LEAK) ? FLAW_LEAK : writer->cause->flaw) {
    case FLAW_LEAK:
        return leak_tell(writer);
    case FLAW_BOUNDS:
    case FLAW_ERROR_CODE:
        return bounds_tell(writer);
    case FLAW_NULL:
        return tell_null(writer);
    case FLAW_UNSET:
    case FLAW_WILD:
        return tell_wild(writer);
    case FLAW_FREED:
        return lifetime_tell(writer);
    case FLAW_LOOP:
    case FLAW_MEMORY:
        return limits_tell(writer);
    case FLAW_THROWN:
        return tell_thrown(writer);
    case FLAW_DIVISOR:
        return tell_division(writer);
    case FLAW_UNDEFINED:
        return tell_use(writer, "the undefined operation at ", "The operation is undefined at ", 0,
                        "");
    case FLAW_UNINITIALIZED:
        return sanitizer_tell_uninitialized(writer);
    case FLAW_RACE:
        return sanitizer_tell_race(writer);
    default:
        return tell_stop(writer);
    }
}

static void tell_victim(struct writer *writer, const struct crash *crash)
{
    if (crash_is(writer->crash, "double-free") && crash_is(crash, "double-free"))
        return;
    put(writer, " No sanitizer stops that, and the run crashes later");
    if (crash->frame_count)
        put_spot(writer, ", at ", (struct spot){crash->frames[0]});
    put(writer, ".");
}

/* Where no value leads back to the input, the bytes that steer the run there still tell. */
static void tell_deciding(struct writer *writer, const ranges_t *deciding)
{
    enum { FEW_BYTES = 4 };
    uint64_t bytes = 0;
    vec_each (range, deciding)
        bytes += range->end - range->start;
    if (writer->has_bytes || !bytes || bytes > FEW_BYTES)
        return;
    put(writer, " Changing byte%s", text_plural(bytes));
    vec_each (range, deciding)
        put(writer, range->end - range->start > 1 ? "%s%" PRIu64 " to %" PRIu64 : "%s%" PRIu64,
            range == deciding->items ? " " : ", ", range->start, range->end - 1);
    put(writer, " of the reproducer stops or alters the crash.");
}

/* As a debugger takes it, wherever the program is loaded. NULL outside the executable. */
static json_t *describe_address(struct program *program, place_t place, uint64_t address)
{
    const struct module *module = program_module_at(program, place);
    uint64_t main = module && !module->tag ? image_find_function(module->image, "main") : 0;
    return main ? json_sprintf("main%+" PRId64, (int64_t)(address - main)) : NULL;
}

static json_t *describe_step(struct writer *writer, const struct link *link)
{
    static const char *const sides[] = {"pointer", "number", "limit", "size", "free", "object"};
    struct program *program = writer->namer.program;
    AUTO(name_free) struct name name = names_find(&writer->namer, link);
    json_t *frame = document_spot(program, link->told);
    int64_t value = name_value(&name, link);
    /* An address means nothing in another run, and JSON has no room for the largest numbers. */
    bool is_number =
             link->side >= SIDE_NUMBER && link->side <= SIDE_SIZE && link->kind != LINK_ADDED,
         has_value =
             link->size &&
             ((is_number && !name.variable.is_pointer) || (uint64_t)link->value < INT32_MAX) &&
             (value >= 0 || !name.text || name.variable.is_signed);
    uint64_t address = name.text && name.variable.held_at ? name.variable.held_at
                                                          : place_address(link->point.place);
    return frame ? json_pack("{ss ss so so so so* sI}", "side", sides[link->side % COUNT_OF(sides)],
                             "what", diagnosis_verb(link), "frame", frame, "name",
                             document_text(name.text), "value",
                             has_value ? json_integer(value) : json_null(), "address",
                             describe_address(program, link->point.place, address), "pass",
                             (json_int_t)link->pass)
                 : NULL;
}

static void add_steps(struct writer *writer, json_t *diagnosis)
{
    const struct cause *cause = writer->cause;
    json_t *steps = json_array();
    for (const struct link *link = cause->links + cause->link_count; link-- > cause->links;) {
        bool is_subject = link == writer->subject;
        json_t *step = is_subject || (link->is_main && link->side != SIDE_OBJECT)
                           ? describe_step(writer, link)
                           : NULL;
        if (step && is_subject)
            json_object_set_new(diagnosis, "subject", json_integer(json_array_size(steps)));
        if (step)
            json_array_append_new(steps, step);
    }
    json_object_set_new(diagnosis, "steps", steps);
}

static json_t *take_text(struct writer *writer)
{
    AUTO_FREE char *text = text_finish(&writer->text);
    return document_text(*text ? text : NULL);
}

json_t *diagnosis_describe(const struct cause *cause, const struct crash *crash,
                           struct program *program, const ranges_t *deciding)
{
    AUTO(writer_free) struct writer writer = {cause, cause_fault(cause, crash), {program}};
    bool has_place = writer.crash->frame_count || cause->chooser;
    if (has_place)
        tell(&writer);
    else
        put(&writer, "The run fails outside the target's own code. No value was followed.");
    if (writer.crash != crash)
        tell_victim(&writer, crash);
    tell_deciding(&writer, deciding);
    if (cause->has_gap)
        put(&writer, " The run held too many values to follow each to its start.");
    json_t *diagnosis = json_pack("{so}", "text", take_text(&writer));
    if (has_place)
        advice_tell(&writer);
    json_object_set_new(diagnosis, "advice", take_text(&writer));
    json_object_set_new(diagnosis, "changes", has_place ? changes_list(&writer) : json_array());
    add_steps(&writer, diagnosis);
    return diagnosis;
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
