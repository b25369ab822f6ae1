/* Each thread appends to a lane of its own. Marks and steps check no bounds: they store through
 * %rax, and fault on a guard page when the lane is full, or on NULL before there is one. */
#include "agent/agent.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>

enum { SIGNAL_STACK_SIZE = 256 << 10 };

THREAD_LOCAL struct agent_thread thread;

static THREAD_LOCAL char *lane;
static THREAD_LOCAL uint32_t lane_index;
static bool has_steps;

static char *map_private(size_t size)
{
    return (char *)SYS(mmap, NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static stack_t create_signal_stack(void)
{
    return (stack_t){.ss_sp = map_private(SIGNAL_STACK_SIZE), .ss_size = SIGNAL_STACK_SIZE};
}

static struct agent_step *steps_start(void)
{
    return (struct agent_step *)(lane + AGENT_STEPS_OFFSET);
}

static uint32_t *blocks_start(void)
{
    return (uint32_t *)(lane + agent_lane_start(shared->pauses && !lane_index));
}

/* A thread past the last lane writes to private memory, and so goes untraced. */
static void use_lane(uint32_t index)
{
    size_t size = agent_lane_size(has_steps);
    lane_index = index;
    lane =
        index < AGENT_LANES ? (char *)shared + AGENT_HEADER_SIZE + index * size : map_private(size);
    SYS(mprotect, lane + AGENT_BLOCKS_SIZE, AGENT_PAGE, PROT_NONE);
    SYS(mprotect, lane + size - AGENT_PAGE, AGENT_PAGE, PROT_NONE);
    thread.block_cursor = (uint32_t *)lane;
    thread.step_cursor = has_steps ? steps_start() : NULL;
}

static void forget_lane(void)
{
    if (server_is_first_of_run()) /* it keeps lane 0 */
        return;
    lane = NULL;
    thread.block_cursor = NULL;
    thread.step_cursor = NULL;
}

void lanes_prepare(bool with_steps)
{
    has_steps = with_steps;
    use_lane(0);
    stack_t stack = create_signal_stack();
    SYS(sigaltstack, &stack, NULL);
    pthread_atfork(NULL, NULL, forget_lane);
}

/* A fork inherits no page tables for shared memory, and one call saves many faults. */
static void map_ahead(char *start, uint64_t size, uint64_t most)
{
    if (size > AGENT_PAGE && !resident_is_running())
        SYS(madvise, start, size < most ? size : most, MADV_POPULATE_READ);
}

static void map_lane_ahead(void)
{
    enum { STEPS_PER_BLOCK = 6 };
    uint64_t blocks = shared->expected_blocks;
    map_ahead(lane, blocks * sizeof(uint32_t), AGENT_BLOCKS_SIZE);
    if (has_steps)
        map_ahead(lane + AGENT_STEPS_OFFSET, blocks * STEPS_PER_BLOCK * sizeof(struct agent_step),
                  AGENT_STEPS_SIZE);
}

void lanes_begin_run(void)
{
    map_lane_ahead();
    /* The target's fork handlers may have left marks already. */
    thread.block_cursor = blocks_start();
    thread.step_cursor = has_steps ? steps_start() : NULL;
}

uint32_t lanes_current(void)
{
    return lane ? lane_index : AGENT_LANES;
}

static void wait_for_drain(uint32_t *futexes)
{
    if (lane_index >= AGENT_LANES)
        return;
    uint32_t *full = &futexes[lane_index];
    __atomic_store_n(full, 1, __ATOMIC_SEQ_CST);
    server_ask_for_drain();
    for (uint32_t seen; (seen = __atomic_load_n(full, __ATOMIC_SEQ_CST));) {
        if (seen == AGENT_LANE_STOP)
            resident_end_run(SIGKILL);
        SYS(futex, full, FUTEX_WAIT, seen, NULL);
    }
}

/* Only the bytes tell a mark that has no lane from the target's own store through NULL: before the
 * mark's store stands its load of the cursor. Returns that cursor's offset from %fs, or 0. */
static long cursor_loaded_before(const uint8_t *code)
{
    static const uint8_t load[] = {0x64, 0x48, 0x8b, 0x04, 0x25}; /* mov %fs:offset, %rax */
    int32_t offset = 0;
    if (!modules_to_original((uint64_t)code))
        return 0;
    code -= sizeof load + sizeof offset;
    if (!same_bytes(code, load, sizeof load))
        return 0;
    copy_bytes(&offset, code + sizeof load, sizeof offset);
    return offset;
}

static bool serve_first_mark(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    void *cursor = (char *)__builtin_thread_pointer() +
                   cursor_loaded_before((const uint8_t *)registers[REG_RIP]);
    if (cursor != &thread.block_cursor && cursor != &thread.step_cursor)
        return false;
    use_lane(__atomic_fetch_add(&shared->lanes_claimed, 1, __ATOMIC_SEQ_CST) + 1);
    copy_bytes(&registers[REG_RAX], cursor, sizeof(void *));
    /* Returning from the handler installs it. Without one, a stack overflow leaves no record. */
    if (!context->uc_stack.ss_size)
        context->uc_stack = create_signal_stack();
    return true;
}

static void serve_full_lane(ucontext_t *context)
{
    bool pauses = has_steps && shared->pauses && !lane_index;
    if (pauses && !pause_begin(lane, context))
        return;
    wait_for_drain(shared->lane_full);
    if (pauses)
        pause_end(context);
}

bool lanes_serve_fault(uint64_t address, ucontext_t *context)
{
    greg_t *cursor = &context->uc_mcontext.gregs[REG_RAX];
    if (pause_serve_fault(context))
        return true;
    if (!lane)
        return address < sizeof(struct agent_step) && serve_first_mark(context);
    if ((char *)address == lane + AGENT_BLOCKS_SIZE && address == *cursor + sizeof(uint32_t)) {
        serve_full_lane(context);
        *cursor = (greg_t)blocks_start();
        return true;
    }
    if (has_steps && *cursor == (greg_t)(steps_start() + AGENT_LANE_STEPS)) {
        wait_for_drain(shared->steps_full);
        *cursor = (greg_t)steps_start();
        return true;
    }
    return false;
}
