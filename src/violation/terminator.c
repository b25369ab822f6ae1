/* A string was made without its end. Every reader may run off it, and the fault is its maker's. */
#include "base/hash.h"
#include "violation/finder.h"

/* The maker is known by the line that chose the memory for the text, as by allocating it. If that
 * only loads a pointer, it is the call that wrote the text, or else the whole function, since
 * chance decides which of its stores is the last. */
static uint64_t identify_maker(const struct slice *slice, value_id writer, place_t *place)
{
    AUTO_VEC trail_t pointer = {0};
    if (!value_is(slice, writer, KIND(BLOCK)))
        trail_follow(slice, value_at(slice, writer)->b, TRAIL_POINTER, &pointer);
    value_id choice = trail_intake(slice, &pointer) ?: writer;
    if (value_is(slice, choice, KIND(BLOCK) | KIND(RETURN) | KIND(LOCAL)))
        return blame_meeting(slice, choice, writer, place);
    uint64_t line = blame_meeting(slice, writer, choice, place);
    const struct source_frame *frame = program_own_frame(slice->program, *place);
    bool is_own_store =
        site_of(slice, writer)->kind == INSTRUCTION_PLAIN && blame_encloses(slice, writer, choice);
    return is_own_store && frame ? hash_text(0, frame->function) : line;
}

bool terminator_examine(struct finder *finder)
{
    const struct slice *slice = finder->slice;
    value_id writer = slice->fault.unterminated;
    if (!writer)
        return false;
    place_t place;
    uint64_t key = identify_maker(slice, writer, &place);
    finder_note(finder, VIOLATION_UNTERMINATED, key, (struct spot){place}, writer);
    return true;
}
