/* The sentence that a diagnosis opens with. */
#include "explain/violation_text.h"

#include "base/text.h"
#include "explain/writer.h"

#include <inttypes.h>

static const char *const PHRASES[VIOLATION_KIND_COUNT] = {
    [VIOLATION_WRAP] = "a number loses bits or changes its sign",
    [VIOLATION_UNTERMINATED] = "a string is made without its end",
    [VIOLATION_TYPE] = "an object is held as a type that it is not",
    [VIOLATION_STALE] = "a pointer is kept while its object is freed or moved",
    [VIOLATION_COUNT] = "a reference is kept without being counted",
    [VIOLATION_UNTESTED] = "the result of a failed call goes untested",
    [VIOLATION_UNSET] = "a variable is left unset",
    [VIOLATION_UNLOCKED] = "an access lacks the mutex that others hold",
    [VIOLATION_LOSS] = "the last reference to a block is lost",
};

char *violation_text(const struct violation *violation)
{
    const char *real = violation->names[0], *held = violation->names[1];
    if (violation->kind == VIOLATION_WRAP && violation->other)
        return xstrdup("a block's size wraps around");
    if (violation->kind == VIOLATION_WRAP && violation->is_test)
        return xstrdup("a test is misled by a number that is negative or has wrapped around");
    if (violation->is_release)
        return xstrdup("a reference is released once too often");
    if (!strcmp(real, "number"))
        return xstrdup("a number is held as a pointer");
    if (*real && *held)
        return xformat("an object of type `%s` is held as `%s`", real, held);
    return xstrdup(PHRASES[violation->kind]);
}

/* Among the numbers on one side of the wrap, the nearest that has this value and a name. */
static struct subject find_named(struct writer *writer, uint64_t value, bool is_result,
                                 const struct link *except)
{
    const struct violation *violation = &writer->cause->violation;
    struct subject best = {0};
    each_link (link, writer->cause) {
        if (!link->size || link == except || link->side < SIDE_NUMBER || link->side > SIDE_SIZE ||
            (link->side == SIDE_SIZE) != (violation->other != 0) ||
            (link->time >= violation->time) != is_result ||
            low_bytes(link->value, link->size) != value ||
            (best.link && (link->time < best.link->time) != is_result))
            continue;
        struct subject subject = {link, names_find(&writer->namer, link)};
        bool suits = subject.name.text &&
                     names_share_function(&writer->namer, subject.name.spot,
                                          (struct spot){violation->place, violation->level});
        subject_free(suits ? &best : &subject);
        best = suits ? subject : best;
    }
    return best;
}

/* ": 16384 * 4 becomes 0 in the 16 bits of `uint16_t`. `count` is 16384 at t.c:7" */
static void put_wrap(struct writer *writer, const struct wrap *wrap)
{
    AUTO(subject_free) struct subject result = find_named(writer, wrap->result, true, NULL);
    const struct source_variable *variable = &result.name.variable;
    bool is_typed = result.link && variable->size == wrap->size;
    put(writer, ": %" PRIu64, wrap->operands[0]);
    if (wrap->sign)
        put(writer, " %c %" PRIu64, wrap->sign, wrap->operands[1]);
    put(writer, is_typed && variable->is_signed ? " becomes %" PRId64 : " becomes %" PRIu64,
        is_typed ? (uint64_t)name_value(&result.name, result.link) : wrap->result);
    put(writer, is_typed && variable->type ? " in the %d bits of `%s`" : " in %d bits",
        8 * wrap->size, variable->type);
    const struct link *first = NULL;
    for (int i = 0; i < 1 + (wrap->sign != 0); i++) {
        AUTO(subject_free)
        struct subject factor = find_named(writer, wrap->operands[i], false, first);
        if (!factor.link)
            continue;
        put(writer, first ? ", and " : ". ");
        put_subject(writer, &factor);
        first = factor.link;
    }
}

/* The account of a leak or a race is about its violation already. */
void violation_tell(struct writer *writer)
{
    const struct violation *violation = &writer->cause->violation;
    if (!violation->kind || !violation->place || violation->kind == VIOLATION_LOSS ||
        violation->kind == VIOLATION_UNLOCKED)
        return;
    AUTO_FREE char *what = violation_text(violation);
    put(writer, "First, %s", what);
    put_quote(writer, " at ", (struct spot){violation->place, violation->level});
    if (violation->wrap.size)
        put_wrap(writer, &violation->wrap);
    put(writer, ". ");
}
