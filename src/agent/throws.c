/* Notes where each C++ exception and Rust panic starts, since its stack is gone by the time that it
 * ends the program. Both go through the unwinder's _Unwind_RaiseException(), which gets an int3. */
#include "agent/agent.h"

#include <dlfcn.h>
#include <unwind.h>

enum { PUSH_RBP = 0x55, TYPE_OFFSET = -80 /* of the type_info, in GNU's and LLVM's headers */ };

/* The last four letters of an exception's class. rethrow_exception() ends its own in a 1. */
#define CLASS_CXX 0x432b2b00U

typedef const uint64_t *const *current_function(void);

current_function shared_current_exception __asm__(AGENT_CURRENT_EXCEPTION) __attribute__((weak));
void __gcc_personality_v0(void) __attribute__((weak));

static uint64_t hook;
static current_function *current_exception;

static void *in_executable(uint64_t address)
{
    return address ? (void *)(shared->at_start.items[0].bias + address) : NULL;
}

/* ASan has a function of that name too, so the library is found by another. */
static void *in_shared_unwinder(void)
{
    Dl_info library;
    /* A dlsym() that fails allocates, and would change the heap of a plain C program. */
    if ((!shared_current_exception && !__gcc_personality_v0) ||
        !dladdr(dlsym(RTLD_NEXT, "_Unwind_Resume_or_Rethrow"), &library))
        return NULL;
    void *handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? dlsym(handle, AGENT_RAISE_EXCEPTION) : NULL;
}

void throws_prepare(void)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    const uint8_t *code = in_shared_unwinder() ?: in_executable(shared->raise_exception);
    current_exception =
        (current_function *)in_executable(shared->current_exception) ?: shared_current_exception;
    if (code && same_bytes(code, endbr64, sizeof endbr64))
        code += sizeof endbr64;
    if (code && *code == PUSH_RBP && capture_set_trap((uint64_t)code))
        hook = (uint64_t)code;
}

/* std::current_exception() would tell, but a static library holds that only if it is used. */
uint64_t throws_current(void)
{
    /* In words of GNU's header and of LLVM's: where the unwinder's part starts, and where the one
     * that rethrow_exception() makes points to the first object. */
    static const struct {
        uint8_t unwinder, first;
    } layouts[] = {{10, 0}, {12, 1}};
    const uint64_t *caught = current_exception && shared->throw_count ? *current_exception() : NULL;
    for (size_t i = 0; caught && i < sizeof layouts / sizeof *layouts; i++) {
        const struct _Unwind_Exception *header = (const void *)(caught + layouts[i].unwinder);
        if ((uint32_t)header->exception_class == CLASS_CXX)
            return (uint64_t)(header + 1);
        if ((uint32_t)header->exception_class == CLASS_CXX + 1)
            return caught[layouts[i].first];
    }
    return 0;
}

static void describe_exception(const struct _Unwind_Exception *header, struct agent_throw *throw)
{
    const char *const *type = *(const char *const *const *)((const char *)header + TYPE_OFFSET);
    copy_text(throw->type, type[1] + (type[1][0] == '*'), sizeof throw->type);
    throw->handled = throws_current();
}

/* Returns the throw's number, or 0 if it is an earlier one again. */
static uint32_t record(ucontext_t *context)
{
    const struct _Unwind_Exception *header = (void *)context->uc_mcontext.gregs[REG_RDI];
    uint32_t class = (uint32_t)header->exception_class;
    if (class == CLASS_CXX + 1 || (class == CLASS_CXX && header->private_2))
        return 0;
    uint32_t number = __atomic_add_fetch(&shared->throw_count, 1, __ATOMIC_SEQ_CST);
    struct agent_throw *throw = &shared->throws[number % AGENT_MAX_THROWS];
    throw->object = (uint64_t)(header + 1);
    throw->handled = 0;
    throw->type[0] = '\0';
    if (class == CLASS_CXX)
        describe_exception(header, throw);
    capture_throw(throw);
    return number;
}

bool throws_serve_trap(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (!hook || (uint64_t)registers[REG_RIP] - 1 != hook)
        return false;
    registers[REG_RIP]--;
    uint32_t number = record(context);
    if (number && number == shared->last_throw) {
        capture_signal(&(siginfo_t){.si_signo = SIGABRT}, context, AGENT_CRASH_FATAL);
        shared->crash.exception = shared->throws[number % AGENT_MAX_THROWS].object;
        signals_die(SIGABRT);
    }
    /* Do what the int3 has replaced. The kernel has left the red zone free. */
    registers[REG_RSP] -= sizeof(greg_t);
    *(greg_t *)registers[REG_RSP] = registers[REG_RBP];
    registers[REG_RIP]++;
    return true;
}
