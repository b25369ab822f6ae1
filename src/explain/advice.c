/* What must change, in words. It follows from the cause, and nothing has tested it. */
#include "explain/writer.h"

static const char *advise_on_violation(const struct violation *violation)
{
    static const char *const advice[VIOLATION_KIND_COUNT] = {
        [VIOLATION_WRAP] = "Refuse numbers that do not fit, or use a wider type, at ",
        [VIOLATION_UNTERMINATED] = "End the string that is made at ",
        [VIOLATION_TYPE] = "Test the object's type before ",
        [VIOLATION_STALE] = "Renew the pointer, or give it an object of its own, at ",
        [VIOLATION_COUNT] = "Count the reference that is kept at ",
        [VIOLATION_UNTESTED] = "Test the result before it is kept at ",
        [VIOLATION_UNSET] = "Set the variable that starts at ",
        [VIOLATION_UNLOCKED] = "Hold the mutex at ",
        [VIOLATION_LOSS] = "Free the block, or keep its pointer, at ",
    };
    return violation->is_release ? "Release only what was taken, at "
           : violation->is_test  ? "Allow for negative and very large numbers in the test at "
                                 : advice[violation->kind];
}

static void advise_on_lifetime(struct writer *writer, const struct link *free)
{
    const struct link *taken = cause_link_at(writer->cause, writer->cause->taken);
    if (taken && taken->kind == LINK_STORED) {
        put_spot(writer, "Clear the pointer that is stored at ", taken->told);
        put_spot(writer, " when its block is freed at ", free->told);
        return put(writer, ", or keep the block alive");
    }
    put_spot(writer, "Keep the block alive during the call at ",
             writer_at_fault(writer, writer->cause->freeing_call));
    put(writer, ", or fetch the pointer again after it");
}

static void advise_on_bounds(struct writer *writer, struct spot owner)
{
    const struct link *block = subjects_first(writer->cause, SIDE_POINTER, LINKS(ALLOCATED));
    if (writer->cause->passed.size)
        return put_spot(writer, "Tighten the test at ", writer->cause->passed.told);
    put_spot(writer, "Compare the access with the room that is left, before ", owner);
    if (block)
        put_spot(writer, "; or allocate more at ", block->told);
}

void advice_tell(struct writer *writer)
{
    const struct cause *cause = writer->cause;
    const struct violation *violation = &cause->violation;
    const struct link *free = subjects_first(cause, SIDE_FREE, LINKS(FREED));
    struct spot owner = writer_stack(writer, cause->depth);
    if (violation->kind && violation->place)
        put_spot(writer, advise_on_violation(violation),
                 (struct spot){violation->place, violation->level});
    else if (writer->crash->has_cycle)
        put_spot(writer, "Limit the depth of the recursion, as at ", writer_stack(writer, 1));
    else if (free)
        advise_on_lifetime(writer, free);
    else if (cause->flaw == FLAW_BOUNDS)
        advise_on_bounds(writer, owner);
    else if (cause->flaw == FLAW_ERROR_CODE)
        put_spot(writer, "Test for the negative result before ", owner);
    else if (cause->flaw == FLAW_NULL)
        put_spot(writer, "Test the pointer for NULL before ", owner);
    else if (cause->flaw == FLAW_DIVISOR)
        put_spot(writer, "Refuse a divisor of 0 before ", owner);
    else if (cause->chooser)
        put_spot(writer, "Limit the size before ", (struct spot){cause->chooser});
    put(writer, writer->text.count ? "." : "");
}
