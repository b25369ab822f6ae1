/* How a run ended. */
#pragma once

#include "binary/program.h"

/* The store holds these numbers: append only. */
enum outcome {
    OUTCOME_CRASH,
    OUTCOME_FLAKY,
    OUTCOME_LEAK,
    OUTCOME_TIMEOUT,
    OUTCOME_OOM,
    OUTCOME_PASSED,
    OUTCOME_ERROR,
    OUTCOME_COUNT,
};

const char *outcome_name(enum outcome outcome);

static inline bool outcome_is_bug(enum outcome outcome)
{
    return outcome <= OUTCOME_LEAK;
}

/* The run took too much time or memory. */
static inline bool outcome_is_limit(enum outcome outcome)
{
    return outcome == OUTCOME_TIMEOUT || outcome == OUTCOME_OOM;
}

/* It has a crash record, and so gets a group. */
static inline bool outcome_is_finding(enum outcome outcome)
{
    return outcome_is_bug(outcome) || outcome_is_limit(outcome);
}

/* Bits of a set. The store holds these numbers: append only. */
enum sanitizer {
    SANITIZER_ADDRESS = 1 << 0,
    SANITIZER_MEMORY = 1 << 1,
    SANITIZER_UNDEFINED = 1 << 2,
    SANITIZER_THREAD = 1 << 3,
    SANITIZER_LEAK = 1 << 4,
    SANITIZER_HWADDRESS = 1 << 5,
};

/* As its reports spell it, such as "AddressSanitizer". NULL for anything but one of the bits. */
const char *sanitizer_name(unsigned bit);

enum access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE };

#define KIND_STACK_OVERFLOW "stack-overflow"
#define KIND_NULL "null-dereference"
#define KIND_SEGV "segv"
#define KIND_DIVISION "division-by-zero"
#define KIND_ABORT "abort"
#define KIND_PANIC "rust-panic"
#define KIND_UNCAUGHT "uncaught-exception"
#define KIND_FATAL_EXCEPTION "fatal-exception" /* its handler stopped the program */
#define KIND_PYTHON_PREFIX "python-"           /* and the class of an uncaught exception */
#define KIND_EXIT "fuzz-target-exited"
#define KIND_UNKNOWN "unknown-crash"
#define KIND_LEAK "memory-leak"
#define KIND_OOM "out-of-memory"
#define KIND_TIMEOUT "timeout"

enum {
    CRASH_MAX_FRAMES = 256,
    CRASH_BLIND_DEPTH = 5, /* the frames that tell crashes apart where no cause can be followed */
};

struct crash {
    char kind[48];     /* the error, whoever found it: "heap-buffer-overflow", "segv"... */
    char message[200]; /* what the target said of it; any bytes */
    int signal;        /* 0 if a sanitizer found it */
    enum access access;
    uint64_t address, size; /* of the access, or 0 */
    bool has_cycle;         /* a stack overflow whose frames are a cycle of calls */
    bool is_in_loop;        /* a limit stopped the run, and the top frame is the head of its loop */
    size_t frame_count;
    unsigned sanitizer; /* the one that found it; 0 for a failure that any build would show */
    /* The report's second place, or 0: the other access of a race, or where MSan's value was made.
     */
    place_t other;
    bool lacks_lock; /* of a race: this access holds no mutex, and the other does */
    /* Own code only, innermost first. Last, since a copy may end with the frames in use. */
    place_t frames[CRASH_MAX_FRAMES];
};

void crash_clear(struct crash *crash);
void crash_set_kind(struct crash *crash, const char *kind);
bool crash_is(const struct crash *crash, const char *kind);
/* Whether it is an uncaught Python exception, whose frames only a plain run gives. */
bool crash_is_python(const struct crash *crash);
/* Whether the program stopped itself, as by abort(). */
bool crash_is_deliberate(const struct crash *crash);
/* The same, and also if it ran into a trap, or left where it may not. */
bool crash_is_stop(const struct crash *crash);
/* Whether it did so for an exception or a panic. A traced run then has the stack of the throw. */
bool crash_is_thrown(const struct crash *crash);
/* Names the kind after a signal. `has_address` is false where the processor gives none. */
void crash_set_signal(struct crash *crash, int signal, bool has_address);
/* Whether a fault at `address` means that the stack has run out. */
bool crash_is_near_stack(uint64_t address, uint64_t stack_pointer);
/* Appends the frame if it is own code. */
void crash_add_frame(struct crash *crash, struct program *program, place_t place);
/* Reads no further than the frames go, which may be all that `from` has room for. */
void crash_copy(struct crash *to, const struct crash *from);
/* Call once the frames are in. A stack overflow keeps only its cycle of calls, in address order,
 * since the frame where the stack happens to end says nothing. */
void crash_finish(struct crash *crash);
enum outcome crash_outcome(const struct crash *crash);
/* Names the kind after the limit that was broken. */
void crash_set_limit(struct crash *crash, enum outcome outcome);
/* Whether a sanitizer gives this kind to a size that does not fit in a word. Its outcome is
 * OUTCOME_OOM, but wherever a released option asks for crashes it counts as one. */
bool crash_kind_is_size_overflow(const char *kind);

/* Equal for crashes of one kind and access with the same frames. */
uint64_t crash_hash(const struct crash *crash);
typedef VEC(const struct source_frame *) own_frames_t;
/* The top `depth` source frames, inlined ones included and the standard library's left out. The
 * caller frees the array; the frames belong to the program. */
own_frames_t crash_own_frames(const struct crash *crash, struct program *program, size_t depth);
/* The one of those at a depth from 1. Its place is 0 if there is none. */
struct spot crash_spot(const struct crash *crash, struct program *program, size_t depth);
/* The frame at a place whose function is among the top `depth`; or else its innermost. */
struct spot crash_spot_at(const struct crash *crash, struct program *program, place_t place,
                          size_t depth);
/* A hash of the source positions of the top `depth` of those. */
uint64_t crash_stack_hash(const struct crash *crash, struct program *program, size_t depth);
/* Whether a plain run's crash is the one that the copy showed. Layout differs between the two, so
 * a wild access may be caught in another way. */
bool crash_confirms(const struct crash *plain, const struct crash *traced, struct program *program);
