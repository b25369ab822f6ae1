/* Writes the kind and the stack of a crash to shared memory, from inside a signal handler. */
#include "agent/agent.h"
#include "agent/hooks.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unwind.h>

enum { INT3 = 0xcc, PAGE_FAULT = 14, FAULT_WAS_WRITE = 2, DWARF_RBP = 6 };

static uint64_t asan_trap;
static uint32_t modules_at_start;
static THREAD_LOCAL void **volatile escape; /* while unwinding: where a fault goes on */

struct walk {
    uint64_t *frames;
    uint32_t *count, room;
    bool past_handler;
    struct unwind_point last; /* the frame that it came to */
    bool was_interrupted;     /* that one */
};

#define WALK_INTO(record) \
    ((struct walk){(record)->frames, &(record)->frame_count, \
                   sizeof(record)->frames / sizeof(uint64_t)})

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *argument)
{
    struct walk *walk = argument;
    int interrupted = 0;
    uint64_t address = _Unwind_GetIPInfo(frame, &interrupted);
    walk->past_handler |= interrupted;
    uint32_t count = *walk->count;
    if (count >= walk->room)
        return _URC_END_OF_STACK;
    if (walk->past_handler && address) {
        walk->frames[count] = modules_to_original(address) ?: address - !interrupted;
        *walk->count = count + 1;
        walk->last = (struct unwind_point){address - !interrupted, _Unwind_GetCFA(frame),
                                           _Unwind_GetGR(frame, DWARF_RBP)};
        walk->was_interrupted = interrupted;
    }
    return _URC_NO_REASON;
}

bool capture_set_trap(uint64_t address)
{
    uint64_t page = address & -(uint64_t)AGENT_PAGE;
    if (SYS(mprotect, page, AGENT_PAGE, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    *(volatile uint8_t *)address = INT3;
    SYS(mprotect, page, AGENT_PAGE, PROT_READ | PROT_EXEC);
    return true;
}

/* A linker may have dropped these as unused. ASan is then left to print its report. */
static bool can_query_asan(void)
{
    return hooks.asan_on_error && hooks.asan_get_report_description &&
           hooks.asan_get_report_address && hooks.asan_get_report_access_type &&
           hooks.asan_get_report_access_size && hooks.asan_get_alloc_stack &&
           hooks.asan_locate_address;
}

void capture_prepare(void)
{
    modules_at_start = modules_count();
    /* The unwinder sets itself up on first use; do that once, not in every child. */
    _Unwind_Backtrace(add_frame, &WALK_INTO(&shared->crash));
    hooks_find();
    /* ASan calls this hook before it prints, and printing is most of a crashing run's cost. */
    if (can_query_asan() && capture_set_trap((uint64_t)hooks.asan_on_error))
        asan_trap = (uint64_t)hooks.asan_on_error;
}

bool capture_is_asan_hook(uint64_t address)
{
    return asan_trap && address == asan_trap;
}

/* A call to a non-canonical address faults before it pushes anything, but its copy faults after. */
static bool is_inside_call(greg_t ip)
{
    static const uint8_t jump[] = {AGENT_CALL_JUMP};
    return modules_to_original(ip) && modules_to_original(ip - 1) == modules_to_original(ip) &&
           same_bytes((const uint8_t *)ip, jump, sizeof jump);
}

static bool is_in_module(uint64_t address)
{
    Dl_info module;
    return dladdr((void *)address, &module);
}

/* Where to go on if the unwinder has stopped short: in a copy that a signal interrupted, or in
 * generated code. A module's caller without tables is mostly the first on a coroutine's stack. */
static bool find_sequel(const struct walk *walk, struct unwind_point *ret)
{
    *ret = walk->last;
    if (!ret->address || *walk->count >= walk->room || !generated_lacks_tables(ret->address))
        return false;
    if (modules_to_original(ret->address)) {
        ret->address = modules_to_original(ret->address);
        --*walk->count; /* it comes again */
        return true;
    }
    bool is_generated = !is_in_module(ret->address);
    shared->crash.is_in_generated_code |= is_generated && *walk->count == 1;
    return (is_generated || walk->was_interrupted) && generated_find_caller(ret);
}

static void put_point(greg_t *registers, struct unwind_point point)
{
    registers[REG_RIP] = (greg_t)point.address;
    registers[REG_RSP] = (greg_t)point.stack;
    registers[REG_RBP] = (greg_t)point.base;
}

/* The unwinder knows only the original code, and finds the faulting frame in the context. */
__attribute__((noinline)) static void unwind(greg_t *registers, struct unwind_point point,
                                             bool jumped_astray)
{
    if (jumped_astray) {
        point.address = *(uint64_t *)point.stack - 1;
        point.stack += sizeof(greg_t);
    } else {
        point.stack += is_inside_call((greg_t)point.address) ? sizeof(greg_t) : 0;
        point.address = modules_to_original(point.address) ?: point.address;
    }
    struct walk walk;
    do {
        walk = WALK_INTO(&shared->crash);
        put_point(registers, point);
        _Unwind_Backtrace(add_frame, &walk);
    } while (find_sequel(&walk, &point));
}

/* A smashed stack can crash the unwinder. The frames so far are then all there is to get. */
static void capture_stack(ucontext_t *context, bool jumped_astray)
{
    enum { JUMP_WORDS = 5 };
    greg_t *registers = context->uc_mcontext.gregs;
    const struct unwind_point point = {registers[REG_RIP], registers[REG_RSP], registers[REG_RBP]};
    void *jump[JUMP_WORDS];
    if (!__builtin_setjmp(jump)) {
        escape = jump;
        unwind(registers, point, jumped_astray);
    }
    escape = NULL;
    put_point(registers, point);
}

/* Returns NULL if another thread or process crashed first. */
static struct agent_crash *begin_record(const ucontext_t *context, enum agent_crash_state state)
{
    struct agent_crash *crash = &shared->crash;
    if (__atomic_exchange_n(&crash->state, state, __ATOMIC_SEQ_CST) == AGENT_CRASH_FATAL) {
        crash->state = AGENT_CRASH_FATAL;
        SYS(nanosleep, &(struct timespec){.tv_nsec = 20000000}, NULL); /* let it finish */
        return NULL;
    }
    crash->lane = lanes_current();

    crash->stack_pointer = context->uc_mcontext.gregs[REG_RSP];
    crash->frame_count = 0;
    crash->is_in_generated_code = false;
    if (modules_count() != modules_at_start) {
        modules_list(&shared->at_crash);
        shared->loaded_late = 1;
    }
    return crash;
}

/* For any other address than the heap's, ASan would wait for a lock that its report holds. */
static void find_block(struct agent_crash *crash)
{
    void *address = (void *)crash->address, *start = NULL;
    int owner = -1;
    size_t size = 0;
    hooks.asan_get_alloc_stack(address, NULL, 0, &owner);
    if (owner != -1)
        hooks.asan_locate_address(address, NULL, 0, &start, &size);
    crash->block_start = (uint64_t)start;
    crash->block_size = size;
}

void capture_asan_error(ucontext_t *context)
{
    struct agent_crash *crash = begin_record(context, AGENT_CRASH_FATAL);
    if (!crash)
        return;
    crash->signal = 0;
    copy_text(crash->asan_kind, hooks.asan_get_report_description(), sizeof crash->asan_kind);
    crash->address = (uint64_t)hooks.asan_get_report_address();
    crash->access_size = hooks.asan_get_report_access_size();
    crash->is_write = hooks.asan_get_report_access_type();
    crash->knows_access = crash->access_size != 0;
    find_block(crash);
    context->uc_mcontext.gregs[REG_RIP]--; /* back onto the int3 */
    capture_stack(context, false);
}

void capture_exit(void)
{
    static const ucontext_t no_context;
    struct agent_crash *crash = begin_record(&no_context, AGENT_CRASH_EXIT);
    if (!crash)
        return;
    crash->exception = throws_current();
    struct walk walk = WALK_INTO(crash);
    walk.past_handler = true;
    _Unwind_Backtrace(add_frame, &walk);
}

void capture_throw(struct agent_throw *throw)
{
    throw->frame_count = 0;
    _Unwind_Backtrace(add_frame, &WALK_INTO(throw));
}

/* Our handler, and so the target's, runs on the signal stack if the thread has one. */
static bool may_be_in_handler(const ucontext_t *context)
{
    uint64_t offset = context->uc_mcontext.gregs[REG_RSP] - (uint64_t)context->uc_stack.ss_sp;
    return !context->uc_stack.ss_size || offset < context->uc_stack.ss_size;
}

void capture_signal(const siginfo_t *info, ucontext_t *context, enum agent_crash_state state)
{
    if (escape)
        __builtin_longjmp(escape, 1);
    /* A target's crash handler that aborts, or raises the signal again, is not the crash. */
    if (info->si_code <= 0 && shared->crash.state == AGENT_CRASH_HANDLED &&
        may_be_in_handler(context)) {
        shared->crash.state = state;
        return;
    }
    struct agent_crash *crash = begin_record(context, state);
    if (!crash)
        return;
    const greg_t *registers = context->uc_mcontext.gregs;
    bool faulted = info->si_code > 0;
    crash->signal = info->si_signo;
    crash->signal_code = info->si_code;
    crash->address = faulted ? (uint64_t)info->si_addr : 0;
    crash->knows_access = faulted && registers[REG_TRAPNO] == PAGE_FAULT;
    crash->is_write = (registers[REG_ERR] & FAULT_WAS_WRITE) != 0;
    capture_stack(context, crash->knows_access && crash->address == (uint64_t)registers[REG_RIP]);
    crash->exception = info->si_signo == SIGSEGV ? 0 : throws_current();
}
