/* TSan's report names both sides, and a stepped run would only change their timing. */
#include "base/hash.h"
#include "violation/finder.h"

/* By line, since `count++` is caught as a read or as a write. */
static uint64_t line_of(const struct source_frame *frame, place_t place)
{
    return source_line_key(frame, place);
}

uint64_t cause_reported_identity(const struct crash *crash, struct program *program)
{
    if (!crash->other)
        return 0;
    uint64_t other = line_of(program_own_frame(program, crash->other), crash->other);
    if (crash->sanitizer != SANITIZER_THREAD || !crash->frame_count)
        return other;
    uint64_t own = line_of(program_own_frame(program, crash->frames[0]), crash->frames[0]);
    return hash_number(MIN(own, other), MAX(own, other));
}

void race_examine(struct cause *cause, const struct crash *crash, struct program *program)
{
    cause->flaw = FLAW_RACE;
    cause->violation.key = cause_reported_identity(crash, program);
    if (!crash->lacks_lock || !crash->frame_count)
        return;
    /* One lock mends this side's races with all that hold it. It may be the caller's to take. */
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, program, 2);
    cause->violation = (struct violation){VIOLATION_UNLOCKED, .place = crash->frames[0]};
    vec_each (frame, &frames)
        cause->violation.key = hash_number(cause->violation.key, line_of(*frame, (*frame)->id));
}
