#include "crash/crash.h"

#include "base/hash.h"
#include "base/text.h"

#include <signal.h>
#include <stdio.h>

enum { NULL_PAGE_SIZE = 4096, CYCLE_REPEATS = 3 };

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"crash", "flaky",  "leak", "timeout",
                                        "oom",   "passed", "error"};
    return names[MIN(outcome, OUTCOME_ERROR)];
}

const char *sanitizer_name(unsigned bit)
{
    static const char *const names[] = {
        "AddressSanitizer", "MemorySanitizer", "UndefinedBehaviorSanitizer",
        "ThreadSanitizer",  "LeakSanitizer",   "HWAddressSanitizer"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bit == 1U << i)
            return names[i];
    return NULL;
}

void crash_clear(struct crash *crash)
{
    memset(crash, 0, offsetof(struct crash, frames));
}

void crash_copy(struct crash *to, const struct crash *from)
{
    memcpy(to, from, offsetof(struct crash, frames) + from->frame_count * sizeof *from->frames);
}

void crash_set_kind(struct crash *crash, const char *kind)
{
    snprintf(crash->kind, sizeof crash->kind, "%s", kind);
}

bool crash_is(const struct crash *crash, const char *kind)
{
    return !strcmp(crash->kind, kind);
}

bool crash_is_python(const struct crash *crash)
{
    return text_starts(crash->kind, KIND_PYTHON_PREFIX);
}

bool crash_is_stop(const struct crash *crash)
{
    return crash->signal == SIGABRT || crash->signal == SIGILL || crash->signal == SIGTRAP ||
           crash_is(crash, KIND_EXIT);
}

bool crash_is_thrown(const struct crash *crash)
{
    return crash_is(crash, KIND_PANIC) || crash_is(crash, KIND_UNCAUGHT) ||
           crash_is(crash, KIND_FATAL_EXCEPTION);
}

bool crash_is_deliberate(const struct crash *crash)
{
    return crash_is_thrown(crash) || crash_is(crash, KIND_ABORT) || crash_is(crash, KIND_EXIT) ||
           crash_is(crash, "assertion-failure") || crash->signal == SIGILL ||
           crash->signal == SIGTRAP;
}

static const char *signal_kind(int signal)
{
    switch (signal) {
    case SIGSEGV:
        return KIND_SEGV;
    case SIGFPE:
        return KIND_DIVISION;
    case SIGABRT:
        return KIND_ABORT;
    case SIGBUS:
        return "bus-error";
    case SIGILL:
        return "illegal-instruction";
    case SIGTRAP:
        return "trap";
    default:
        return "fatal-signal";
    }
}

void crash_set_signal(struct crash *crash, int signal, bool has_address)
{
    crash->signal = signal;
    bool is_null = signal == SIGSEGV && has_address && crash->address < NULL_PAGE_SIZE;
    crash_set_kind(crash, is_null ? KIND_NULL : signal_kind(signal));
    if (!has_address)
        crash->access = ACCESS_UNKNOWN;
}

bool crash_is_near_stack(uint64_t address, uint64_t stack_pointer)
{
    enum { BELOW = 4096, ABOVE = 1 << 16 }; /* a push or the red zone; a new frame's variables */
    return address - stack_pointer + BELOW < BELOW + ABOVE;
}

void crash_add_frame(struct crash *crash, struct program *program, place_t place)
{
    if (crash->frame_count < CRASH_MAX_FRAMES && program_is_own(program, place))
        crash->frames[crash->frame_count++] = place;
}

void crash_finish(struct crash *crash)
{
    if (!crash_is(crash, KIND_STACK_OVERFLOW) &&
        !crash_is(crash, KIND_PYTHON_PREFIX "RecursionError"))
        return;
    crash->access = ACCESS_UNKNOWN;
    crash->address = crash->size = 0;
    AUTO(map_free) struct map repeats = {0};
    size_t cycle = 0;
    for (size_t i = 0; i < crash->frame_count; i++)
        ++*map_at(&repeats, crash->frames[i]);
    map_each (entry, &repeats)
        if (entry->value >= CYCLE_REPEATS)
            crash->frames[cycle++] = entry->key;
    crash->has_cycle = cycle;
    if (cycle)
        crash->frame_count = cycle;
    qsort(crash->frames, cycle, sizeof *crash->frames, compare_u64);
}

void crash_set_limit(struct crash *crash, enum outcome outcome)
{
    crash_set_kind(crash, outcome == OUTCOME_OOM ? KIND_OOM : KIND_TIMEOUT);
}

bool crash_kind_is_size_overflow(const char *kind)
{
    return !strcmp(kind, "calloc-overflow") || !strcmp(kind, "reallocarray-overflow") ||
           !strcmp(kind, "pvalloc-overflow");
}

enum outcome crash_outcome(const struct crash *crash)
{
    if (crash_is(crash, KIND_TIMEOUT))
        return OUTCOME_TIMEOUT;
    if (crash_kind_is_size_overflow(crash->kind))
        return OUTCOME_OOM;
    return crash_is(crash, KIND_OOM)    ? OUTCOME_OOM
           : crash_is(crash, KIND_LEAK) ? OUTCOME_LEAK
                                        : OUTCOME_CRASH;
}

uint64_t crash_hash(const struct crash *crash)
{
    uint64_t hash = hash_text(crash->access, crash->kind);
    if (!crash->frame_count)
        hash = hash_number(hash, crash->signal);
    if (crash->other)
        hash = hash_number(hash + crash->lacks_lock, crash->other);
    return hash_bytes(hash, crash->frames, crash->frame_count * sizeof *crash->frames);
}

own_frames_t crash_own_frames(const struct crash *crash, struct program *program, size_t depth)
{
    own_frames_t own = {0};
    for (size_t i = 0; i < crash->frame_count && own.count < depth; i++) {
        const source_frames_t *frames = program_source(program, crash->frames[i]);
        vec_each (frame, frames)
            if (own.count < depth && !frame->is_standard)
                vec_push(&own, frame);
    }
    return own;
}

struct spot crash_spot(const struct crash *crash, struct program *program, size_t depth)
{
    for (size_t i = 0; i < crash->frame_count; i++) {
        const source_frames_t *frames = program_source(program, crash->frames[i]);
        vec_each (frame, frames)
            if (!frame->is_standard && !--depth)
                return (struct spot){crash->frames[i], frame - frames->items};
    }
    return (struct spot){0};
}

struct spot crash_spot_at(const struct crash *crash, struct program *program, place_t place,
                          size_t depth)
{
    AUTO_VEC own_frames_t stack = crash_own_frames(crash, program, depth);
    const source_frames_t *frames = program_source(program, place);
    vec_each (frame, frames)
        vec_each (live, &stack)
            if (!strcmp((*live)->function, frame->function))
                return (struct spot){place, frame - frames->items};
    return (struct spot){place};
}

uint64_t crash_stack_hash(const struct crash *crash, struct program *program, size_t depth)
{
    uint64_t hash = crash->frame_count ? 0 : crash_hash(crash);
    AUTO_VEC own_frames_t frames = crash_own_frames(crash, program, depth);
    vec_each (frame, &frames)
        hash = hash_number(hash, (*frame)->id);
    return hash;
}

bool crash_confirms(const struct crash *plain, const struct crash *traced, struct program *program)
{
    if (crash_is_python(plain))
        return false;
    /* A plain run shows where an exception ended, and not where it was thrown. */
    if (crash_is_thrown(traced) && (plain->signal || !crash_is(plain, KIND_PANIC)))
        return crash_is_deliberate(plain);
    /* A plain run that a limit stopped has no stack. */
    if (outcome_is_limit(crash_outcome(plain)) || outcome_is_limit(crash_outcome(traced)))
        return crash_outcome(plain) == crash_outcome(traced);
    bool overflows = crash_is(traced, KIND_STACK_OVERFLOW);
    if (!plain->frame_count || !traced->frame_count)
        return plain->signal == traced->signal || plain->signal == SIGABRT || overflows;
    if (overflows || crash_is(plain, KIND_STACK_OVERFLOW))
        return crash_is(plain, traced->kind);
    const struct source_frame *a = program_own_frame(program, plain->frames[0]);
    const struct source_frame *b = program_own_frame(program, traced->frames[0]);
    /* A panic's message names a line, but no function. */
    return a && b &&
           (crash_is(plain, KIND_PANIC) ? a->line == b->line : !strcmp(a->function, b->function));
}
