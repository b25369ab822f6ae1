#include "run/thrown.h"

#include "crash/rust.h"
#include "elf/demangle.h"
#include "target/build.h"

#include <sys/wait.h>

/* Throws are numbered from 1. NULL if there was none such, or later ones have taken its room. */
static const struct agent_throw *throw_at(const struct server *server, uint32_t number)
{
    uint32_t count = server->shared->throw_count;
    return number && number <= count && count - number < AGENT_MAX_THROWS
               ? &server->shared->throws[number % AGENT_MAX_THROWS]
               : NULL;
}

/* The last throw of `object` up to the given one, or 0. */
static uint32_t find_throw(const struct server *server, uint64_t object, uint32_t last)
{
    for (const struct agent_throw *throw; object && (throw = throw_at(server, last)); last--)
        if (throw->object == object)
            return last;
    return 0;
}

static void set_stack(struct crash *crash, struct program *program, const u64s_t *stack,
                      size_t first)
{
    crash->frame_count = 0;
    for (size_t i = first; i < stack->count; i++)
        crash_add_frame(crash, program, stack->items[i]);
}

static void read_stack(const struct server *server, const struct agent_throw *throw,
                       struct crash *crash)
{
    AUTO_VEC u64s_t stack = {0};
    server_read_stack(server, throw->frames, MIN(throw->frame_count, AGENT_THROW_FRAMES), &stack);
    set_stack(crash, server->spec.target->program, &stack, 0);
}

/* Whether `later` happened in a function that `earlier` passed through, and so in its handler. */
static bool is_in_handler(const struct crash *later, const struct crash *earlier,
                          struct program *program)
{
    AUTO_VEC own_frames_t top = crash_own_frames(later, program, 1);
    AUTO_VEC own_frames_t passed = crash_own_frames(earlier, program, CRASH_MAX_FRAMES);
    vec_each (frame, &passed)
        if (top.count && !strcmp((*frame)->function, top.items[0]->function))
            return true;
    return false;
}

/* A handler that throws passes its exception on. One that calls other code may meet another bug. */
static bool passes_on(const struct agent_throw *throw, const struct crash *later,
                      const struct crash *earlier, struct program *program)
{
    AUTO_FREE char *type = xmemdup(throw->type, sizeof throw->type);
    return strstr(type, "_Nested_exception") || strstr(type, "__nested") ||
           is_in_handler(later, earlier, program);
}

static void name_type(const struct agent_throw *throw, struct crash *crash)
{
    AUTO_FREE char *symbol = xformat("_ZTS%.*s", (int)sizeof throw->type, throw->type);
    AUTO_FREE char *name = demangle(symbol);
    const char *type = name ? strstr(name, " for ") : NULL;
    if (type)
        snprintf(crash->message, sizeof crash->message, "threw %s", type + strlen(" for "));
}

static void trace_exception(const struct server *server, struct run *run)
{
    struct program *program = server->spec.target->program;
    const struct agent_shared *shared = server->shared;
    uint32_t number = find_throw(server, shared->crash.exception, shared->throw_count);
    const struct agent_throw *throw = throw_at(server, number);
    if (!throw)
        return;
    struct crash first = run->crash, earlier = run->crash;
    read_stack(server, throw, &first);
    bool is_uncaught = crash_is(&first, KIND_UNCAUGHT);
    if (!first.frame_count || !(is_uncaught || crash_is(&first, KIND_ABORT) ||
                                is_in_handler(&run->crash, &first, program)))
        return;
    if (!is_uncaught) {
        crash_set_kind(&first, KIND_FATAL_EXCEPTION);
        name_type(throw, &first);
    }
    run->throw_number = number;
    while ((number = find_throw(server, throw->handled, number - 1))) {
        const struct agent_throw *handled = throw_at(server, number);
        if (!handled)
            break;
        read_stack(server, handled, &earlier);
        if (!earlier.frame_count || !passes_on(throw, &first, &earlier, program)) {
            run->handled_throw = earlier.frame_count ? earlier.frames[0] : 0;
            break;
        }
        throw = handled;
        read_stack(server, throw, &first);
        name_type(throw, &first);
        run->throw_number = number;
    }
    run->crash = first;
}

/* Takes the stack of the last unwinding through the panic's line, or else goes by their order. */
static void find_unwinding(const struct server *server, const struct rust_panic *panic,
                           struct crash *crash)
{
    struct crash other = *crash;
    uint32_t last = server->shared->throw_count;
    const struct agent_throw *throw;
    for (uint32_t number = last; (throw = throw_at(server, number)); number--) {
        read_stack(server, throw, &other);
        if (rust_is_on_stack(panic, &other, server->spec.target->program)) {
            *crash = other;
            return;
        }
    }
    /* A panic that aborts has not unwound. */
    bool has_aborted = crash->signal;
    if ((throw = throw_at(server, last + has_aborted - panic->echoes)))
        read_stack(server, throw, crash);
}

/* Tells whether a panic led to the abort. Its hook's frames, which may be own code, are dropped. */
static bool trace_panic(const struct server *server, const u64s_t *stack, struct run *run)
{
    struct program *program = server->spec.target->program;
    struct crash *crash = &run->crash;
    size_t start = 0;
    while (start < stack->count && !rust_is_panicking(program, stack->items[start]))
        start++;
    bool is_panicking = start < stack->count;
    struct rust_panic panic = {0};
    if (!rust_parse(&run->output, &panic) && !is_panicking)
        return false;
    if (is_panicking)
        set_stack(crash, program, stack, start);
    if (!is_panicking || panic.echoes)
        find_unwinding(server, &panic, crash);
    rust_describe(&panic, program, crash);
    return true;
}

void thrown_trace_back(const struct server *server, const u64s_t *stack, struct run *run)
{
    if (crash_is_deliberate(&run->crash) && !trace_panic(server, stack, run))
        trace_exception(server, run);
}

bool thrown_read_exit(const struct server *server, struct run *run)
{
    struct rust_panic panic = {0};
    if (!WIFEXITED(run->status) || WEXITSTATUS(run->status) != RUST_PANIC_STATUS)
        return false;
    /* A hook may have kept the message back, but the unwinding was seen. */
    if (!rust_parse(&run->output, &panic) &&
        !(server->shared->throw_count && build_may_have(server->spec.target, RUNTIME_RUST)))
        return false;
    find_unwinding(server, &panic, &run->crash);
    rust_describe(&panic, server->spec.target->program, &run->crash);
    return true;
}
