/* An object was held as a type that it is not. The test of its type belongs where it was cast,
 * whoever uses it later. */
#include "base/hash.h"
#include "violation/objects.h"

void type_examine(struct finder *finder)
{
    const struct slice *slice = finder->slice;
    const struct cast *cast = &slice->lives.cast;
    const source_frames_t *frames = program_source(slice->program, cast->place);
    if (!cast->place || cast->inlined >= frames->count)
        return;
    struct violation *violation = &finder->cause->violation;
    /* A program that means one type to stand for several must test it wherever it needs more. */
    const struct source_frame *user = program_own_frame(slice->program, cast->use);
    if (cast->is_meant && user)
        finder_note(finder, VIOLATION_TYPE, hash_text(user->line, user->function),
                    (struct spot){cast->use}, cast->pointer);
    else
        finder_note(
            finder, VIOLATION_TYPE,
            hash_text(hash_text(cast->line, cast->held), frames->items[cast->inlined].function),
            (struct spot){cast->place, cast->inlined}, cast->first);
    if (violation->kind != VIOLATION_TYPE)
        return;
    /* A patch at one of its users would cure that user of any cast. */
    finder->cause->candidate_count = 0;
    finder->cause->producer = violation->key;
    memcpy(violation->names[0], cast->real, sizeof cast->real);
    memcpy(violation->names[1], cast->held, sizeof cast->held);
}
