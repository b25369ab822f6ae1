/* Between two stretches of a stepped run: tells igor what it has not seen, and turns steps on or
 * off. All of it runs in the handler of a mark's fault. */
#include "agent/agent.h"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <unwind.h>

#define TABLE_SIZE ((1UL << 32) + AGENT_PAGE)

typedef uint64_t note __attribute__((aligned(1), may_alias));

static uint8_t *notes; /* see struct agent_probe */
static bool is_skipping;
static unsigned passed; /* stretches since the last pause */
static THREAD_LOCAL volatile bool is_reading;

/* copy_bytes() is one instruction, which ends once its count is 0. */
bool pause_serve_fault(ucontext_t *context)
{
    if (is_reading)
        context->uc_mcontext.gregs[REG_RCX] = 0;
    return is_reading;
}

static bool has_changed(struct agent_watch *watch)
{
    uint64_t bits = 0, before = watch->bits;
    is_reading = true;
    copy_bytes(&bits, (const void *)watch->address,
               watch->size < sizeof bits ? watch->size : sizeof bits);
    is_reading = false;
    watch->bits = bits;
    return bits != before;
}

static note *note_of(const struct agent_watch *watch)
{
    return (note *)(notes + (uint32_t)watch->address);
}

/* Watches may share a note, so none is cleared before all are read. */
static uint64_t find_written(struct agent_pause *pause)
{
    uint64_t noted = 0, changed = 0;
    for (size_t i = 0; i < pause->watch_count && i < AGENT_MAX_WATCHES; i++) {
        struct agent_watch *watch = &pause->watches[i];
        uint64_t base = is_skipping ? *note_of(watch) : 0;
        noted |= (uint64_t)(base == UINT64_MAX || (base && base >> 32 == watch->address >> 32))
                 << i;
        changed |= (uint64_t)has_changed(watch) << i;
    }
    for (uint64_t rest = noted; rest; rest &= rest - 1)
        *note_of(&pause->watches[__builtin_ctzl(rest)]) = 0;
    return noted | changed;
}

/* x86-64 programs leave %gs unused. */
static bool prepare_notes(void)
{
    long table = SYS(mmap, NULL, TABLE_SIZE, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table < 0 || SYS(arch_prctl, ARCH_SET_GS, table))
        return false;
    SYS(madvise, table, TABLE_SIZE, MADV_NOHUGEPAGE);
    notes = (uint8_t *)table;
    return true;
}

static void tell_registers(const ucontext_t *context)
{
    static const uint8_t order[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                    REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15};
    shared->pause.registers[0] = thread.saved_rax;
    for (size_t i = 1; i < sizeof order; i++)
        shared->pause.registers[i] = context->uc_mcontext.gregs[order[i]];
}

bool pause_begin(char *lane, const ucontext_t *context)
{
    const size_t size = (AGENT_STRETCH - 1) * sizeof(uint32_t);
    struct agent_pause *pause = &shared->pause;
    pause->written[passed] = find_written(pause);
    if (is_skipping && passed + 1 < pause->skips && passed + 1 < AGENT_MAX_SKIPS) {
        copy_bytes(lane + passed++ * size, lane + agent_lane_start(true), size + sizeof(uint32_t));
        return false;
    }
    passed = 0;
    tell_registers(context);
    return true;
}

static _Unwind_Reason_Code add_call(struct _Unwind_Context *frame, void *argument)
{
    bool *is_past_handler = argument;
    struct agent_pause *pause = &shared->pause;
    int interrupted = 0;
    uint64_t address = _Unwind_GetIPInfo(frame, &interrupted);
    uint64_t resume = *is_past_handler && !interrupted ? modules_resume_of(address - 1) : 0;
    *is_past_handler |= interrupted;
    if (resume && pause->call_count >= AGENT_MAX_CALLS) {
        pause->call_count = UINT32_MAX;
        return _URC_END_OF_STACK;
    }
    if (resume)
        pause->calls[pause->call_count++] = (struct agent_call){resume, _Unwind_GetCFA(frame)};
    return _URC_NO_REASON;
}

/* The unwinder knows only the original code. */
static void list_calls(ucontext_t *context)
{
    greg_t *ip = &context->uc_mcontext.gregs[REG_RIP], in_copy = *ip;
    bool is_past_handler = false;
    shared->pause.call_count = 0;
    *ip = (greg_t)modules_to_original(in_copy);
    _Unwind_Backtrace(add_call, &is_past_handler);
    *ip = in_copy;
}

void pause_end(ucontext_t *context)
{
    if (is_skipping == (shared->pause.skips != 0))
        return;
    if (!notes && !prepare_notes())
        signals_die(SIGKILL); /* igor then steps the whole run */
    is_skipping = !is_skipping;
    if (!is_skipping)
        list_calls(context);
    modules_swap_twins();
}
