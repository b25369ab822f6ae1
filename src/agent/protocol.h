/* What igor and its agent in the target agree on.
 *
 * The agent greets igor over a socket, receives an instrumented copy of each module, and then forks
 * once for every AGENT_RUN, unless that goes to a resident. The child writes its trace and its
 * crash to shared memory. That memory is within reach of a crashing program, so igor checks
 * whatever it reads there. */
#pragma once

#include <stdint.h>

/* The descriptors that a target starts with. The agent closes them before main(). */
enum { AGENT_LIBRARY_FD = 190, AGENT_SOCKET_FD, AGENT_SHARED_FD };
#define AGENT_LIBRARY_PATH "/proc/self/fd/190"

enum {
    AGENT_PAGE = 4096,
    AGENT_PATH_SIZE = 4096,
    AGENT_SUFFIX_SIZE = 64,
    AGENT_MAX_MODULES = 256,
    AGENT_MAX_FRAMES = 256,
    AGENT_MAX_THROWS = 256, /* the last so many are remembered */
    AGENT_THROW_FRAMES = 128,
    AGENT_LANES = 32,            /* traced threads and processes in one run */
    AGENT_LANE_BLOCKS = 1 << 16, /* room for block ids, and the zero after the last */
    AGENT_LANE_STEPS = 1 << 14,  /* room for steps. igor zeroes `resume` in those it has read */
    AGENT_STRETCH = 1 << 11,     /* the room for block ids in a run that pauses */
    AGENT_MAX_SKIPS = AGENT_LANE_BLOCKS / AGENT_STRETCH - 1,
    AGENT_MAX_CALLS = 1024,
    AGENT_MAX_WATCHES = 64,
    AGENT_NOTE_SIZE = 22,
    AGENT_MAX_PATCHES = 1023,
    AGENT_MAX_LOADS = 4,
    AGENT_SLOT_SIZE = 5,        /* of the nop that a patch replaces */
    AGENT_STUBS_SIZE = 1 << 15, /* free bytes at the start of a copy that has slots */

    AGENT_MODULE_PATH_SIZE = 1000,
    AGENT_RESIDENT_MEMORY = 256 << 20, /* the most that it holds beyond what a fork would */
};

/* As a system call's sixth argument: the agent makes it, so igor's supervisor need not see it. */
#define AGENT_OWN_CALL 0x69676f722d6f776eUL
/* The agent asks for this path, and a name after it, when the target reads that variable. */
#define AGENT_VARIABLE_PATH "/proc/igor-variable/"

/* Thread-local. The copy addresses these fields relative to %fs. */
struct agent_thread {
    uint32_t *block_cursor;
    struct agent_step *step_cursor;
    uint64_t saved_rax, saved_rcx, step_return;
};

/* The state just before an instruction. */
struct agent_step {
    uint64_t resume;        /* the address in the copy that follows the instruction's probe */
    uint64_t registers[16]; /* in encoding order: rax, rcx, rdx, rbx, rsp... */
};

/* A call that is under way. */
struct agent_call {
    uint64_t resume; /* of its step */
    uint64_t stack;  /* the stack pointer before it */
};

/* Up to 8 bytes of the target's memory. */
struct agent_watch {
    uint64_t address, size; /* from igor */
    uint64_t bits;          /* as last seen; 0 if they cannot be read */
};

/* A stepped run may pause after a stretch of its first thread's blocks. igor then says how many
 * stretches to run without steps before the next pause; 0 is for one with steps. */
struct agent_pause {
    uint64_t registers[16];
    uint32_t watch_count;
    struct agent_watch watches[AGENT_MAX_WATCHES];
    uint64_t written[AGENT_MAX_SKIPS]; /* for each stretch since the last pause, a bit a watch */
    uint32_t skips;                    /* from igor */
    /* Filled once steps are recorded again, the innermost first. Too many count as UINT32_MAX. */
    uint32_t call_count;
    struct agent_call calls[AGENT_MAX_CALLS];
};

struct agent_module {
    uint64_t bias;                     /* from an address in the file to the address in memory */
    uint64_t copy;                     /* where its copy is mapped, or 0 */
    char path[AGENT_MODULE_PATH_SIZE]; /* empty for the executable */
};

struct agent_modules {
    uint32_t count;
    struct agent_module items[AGENT_MAX_MODULES];
};

enum agent_crash_state { AGENT_NO_CRASH, AGENT_CRASH_HANDLED, AGENT_CRASH_FATAL, AGENT_CRASH_EXIT };

struct agent_crash {
    uint32_t state;
    int32_t error_number;        /* errno */
    int32_t signal, signal_code; /* 0 for an error that ASan found */
    uint32_t lane, frame_count, is_write, knows_access;
    uint64_t address, access_size, stack_pointer;
    uint64_t block_start, block_size; /* ASan's heap block at or near the address, or 0 */
    uint64_t exception;               /* the C++ object that the thread was handling, or 0 */
    char asan_kind[48];
    uint32_t is_in_generated_code;
    uint64_t frames[AGENT_MAX_FRAMES]; /* each lies inside its instruction */
};

/* The same wherever the modules are loaded, and never 0. */
static inline uint64_t agent_crash_stack(const struct agent_crash *crash)
{
    enum { FRAMES = 32 };
    uint64_t hash = (uint32_t)crash->signal;
    for (uint32_t i = 0; i < crash->frame_count && i < FRAMES; i++)
        hash = (hash + crash->frames[i] % AGENT_PAGE) * 0x9e3779b97f4a7c15U;
    return hash | 1UL << 63;
}

/* A C++ exception or a Rust panic, as it begins to unwind. */
struct agent_throw {
    uint64_t object, handled; /* what is thrown, and what the thread was handling then, or 0 */
    char type[92];            /* mangled; empty for a panic */
    uint32_t frame_count;
    uint64_t frames[AGENT_THROW_FRAMES];
};

#define AGENT_RAISE_EXCEPTION "_Unwind_RaiseException"
#define AGENT_CURRENT_EXCEPTION "__cxa_get_globals" /* whose first word leads to it */

/* The functions that programs call through pointers, whose addresses the agent tells. */
#define AGENT_FUNCTIONS(each) each(malloc), each(calloc), each(realloc), each(free), each(strdup)
enum { AGENT_FUNCTION_COUNT = 5 };

/* The sanitizers' functions that the agent uses, each without its leading "__". */
#define AGENT_HOOKS(each) \
    each(asan_on_error), each(asan_get_report_description), each(asan_get_report_address), \
        each(asan_get_report_access_type), each(asan_get_report_access_size), \
        each(asan_get_alloc_stack), each(asan_locate_address), each(asan_unpoison_memory_region), \
        each(msan_unpoison)
enum { AGENT_HOOK_COUNT = 9 };

enum agent_action {
    AGENT_PROBE,
    AGENT_SET,
    AGENT_ADD,
    AGENT_BLANK,
    AGENT_REVIVE,
    AGENT_FREED,
    AGENT_ENTER, /* a call that other patches depend on begins */
    AGENT_LEAVE,
};

/* run/patch.h says what these two mean. */
struct agent_patch {
    uint64_t slot, code; /* the addresses of its slot, and of the copy that has it */
    uint64_t caller;     /* the number, from 1, of a call that must be under way; or 0 */
    int64_t low, high, value;
    uint16_t plus, minus, against;
    uint8_t action, reg, size;
    uint8_t loads, is_unsigned; /* these three are a route's: see binary/scope.h */
    int64_t offsets[AGENT_MAX_LOADS + 1];
    uint16_t times;
    uint32_t factor;
};

struct agent_result {
    uint64_t hits, zeros, above, repairs, hits_since_repair;
    int64_t low, high, last;
};

struct agent_shared {
    uint64_t expected_blocks; /* from igor: the length of the run before */
    uint32_t pauses;          /* from igor: see struct agent_pause */
    uint32_t lanes_claimed;
    uint32_t lane_full[AGENT_LANES];  /* futexes: 1 until igor has drained the lane */
    uint32_t steps_full[AGENT_LANES]; /* the same for its steps */
    uint32_t loaded_late;             /* the crash has filled `at_crash` */
    uint32_t throw_count;
    uint64_t handled_stack; /* of the last fatal signal that went to the target's handler */
    struct agent_crash crash;
    char suffix[AGENT_SUFFIX_SIZE]; /* from igor: what this run adds to the input's path */
    struct agent_modules at_start, at_crash;
    uint64_t functions[AGENT_FUNCTION_COUNT];
    uint32_t patch_count;
    struct agent_patch patches[AGENT_MAX_PATCHES]; /* from igor, sorted by slot */
    struct agent_result results[AGENT_MAX_PATCHES];
    /* From igor: where the executable has these functions, if its runtime is linked in. */
    uint64_t raise_exception, current_exception, hooks[AGENT_HOOK_COUNT];
    uint32_t last_throw;  /* from igor: the number, from 1, of a throw that aborts the run; or 0 */
    uint64_t fatal_stack; /* from igor: where the target's handler let this input die; or 0 */
    struct agent_throw throws[AGENT_MAX_THROWS]; /* a ring, by number */
    struct agent_pause pause;
};

/* The lanes follow the header. Each holds block ids, a guard page, and if steps are recorded,
 * steps and another guard page. */
#define AGENT_HEADER_SIZE ((sizeof(struct agent_shared) / AGENT_PAGE + 1) * AGENT_PAGE)
#define AGENT_BLOCKS_SIZE (AGENT_LANE_BLOCKS * sizeof(uint32_t))
#define AGENT_STEPS_OFFSET (AGENT_BLOCKS_SIZE + AGENT_PAGE)
#define AGENT_STEPS_SIZE (AGENT_LANE_STEPS * sizeof(struct agent_step))

static inline uint64_t agent_lane_size(int with_steps)
{
    return AGENT_STEPS_OFFSET + (with_steps ? AGENT_STEPS_SIZE + AGENT_PAGE : 0);
}

/* Where in a lane marks start to write. In a run that pauses, the stretches before the present one
 * are moved to the lane's start. */
static inline uint64_t agent_lane_start(int pauses)
{
    return pauses ? (AGENT_LANE_BLOCKS - AGENT_STRETCH) * sizeof(uint32_t) : 0;
}

/* How the copy of an indirect call ends, once it has pushed the return address: jmp *-8(%rsp) */
#define AGENT_CALL_JUMP 0xff, 0x64, 0x24, 0xf8

/* Where an instruction starts, as offsets in the copy and in the module. Both columns rise. */
struct agent_location {
    uint32_t copy, original;
};

/* Code in a copy that only records a step. The offsets rise. While steps are skipped, nops take its
 * place; before a write, a note does too. That puts the write's base register, or -1, in the table
 * at %gs, by the low half of its address. So a write shows even if it changes nothing. */
struct agent_probe {
    uint32_t start, end;
    uint8_t note[AGENT_NOTE_SIZE], note_size;
    uint8_t bias_at; /* where the note has an address that lacks the module's bias, or 0 */
};

/* An instrumented copy is a file: this header, then the parts that it lists. It is laid out as if
 * both the copy and the module were at address 0. */
struct agent_part {
    uint64_t offset, size;
};

struct agent_copy {
    uint64_t module_start, module_end;
    uint64_t text_start;
    struct agent_part code;
    struct agent_part returns;     /* uint64_t return addresses, mapped just before the code */
    struct agent_part code_fixups; /* uint32_t offsets of rel32 fields that point to the module */
    struct agent_part pieces;      /* struct agent_part, as offsets from text_start */
    struct agent_part text;        /* replaces the module's bytes in those, one after another */
    struct agent_part text_fixups; /* uint32_t offsets of rel32 fields that point to the copy */
    struct agent_part locations;   /* struct agent_location */
    struct agent_part probes;      /* struct agent_probe */
    struct agent_part traps;       /* struct agent_trap. A file with these has no other parts */
};

/* Stands at the start of a function, to tell whether that runs. The addresses rise. */
struct agent_trap {
    uint32_t address;
    uint8_t original; /* the byte that it replaces */
    uint8_t was_hit;  /* from the agent */
};

enum agent_message_type {
    /* To igor. */
    AGENT_HELLO,   /* a: offset of agent_thread from %fs; b: main() */
    AGENT_READY,   /* a: 0, or an errno if a copy could not be mapped; b: it has files open */
    AGENT_SLOW,    /* a: the child's pid. Sent only if the run takes a while */
    AGENT_DRAIN,   /* some lane is full */
    AGENT_ENDED,   /* a: the child's wait status; b: its peak memory in KiB */
    AGENT_NO_FORK, /* a: errno */
    /* To the agent. */
    AGENT_LOAD,    /* path: a library that the target would load later */
    AGENT_PREPARE, /* a, b: LLVMFuzzerTestOneInput and LLVMFuzzerInitialize, or 0; path: input */
    AGENT_INSTALL, /* a: index of a module; carries the descriptor of its copy */
    AGENT_START,   /* b: whether steps are recorded; may carry the standard input */
    AGENT_RUN,     /* a: whether to run without a fork, which ends the server */
    AGENT_KILL,
    AGENT_KEEP, /* starts a resident; carries its socket. AGENT_READY has its pid in b */
    AGENT_DROP, /* ends it. AGENT_ENDED follows */
};

/* In `lane_full`, from igor: the run has had its blocks. */
enum { AGENT_LANE_STOP = 2 };

struct agent_message {
    uint64_t type, a, b;
    char path[AGENT_PATH_SIZE]; /* sent only as far as it is used */
};
