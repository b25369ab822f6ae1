/* The code that crashes may be only the victim of an earlier access outside an
 * object. If the crash depends on such a stray, the run is recorded again up to it, and examined as
 * if ASan had stopped it there. A stray that the crash does not depend on is not its cause. */
#include "history/recorder.h"
#include "history/trail.h"

#include <signal.h>

/* glibc's chunks: a word of size, and the block, rounded up. A free one starts with its links. */
enum { CHUNK_HEADER = 8, CHUNK_ALIGNMENT = 16, SMALLEST_CHUNK = 32, CHUNK_LINKS = 32 };

static const struct site *last_site(const struct history *history)
{
    return &history->sites.items[history->thread->last_site];
}

static bool spoils_allocator(const struct stray *stray)
{
    uint64_t size = stray->block.end - stray->block.start;
    uint64_t chunk = (size + CHUNK_HEADER + CHUNK_ALIGNMENT - 1) & -(uint64_t)CHUNK_ALIGNMENT;
    uint64_t end = stray->block.start + MAX(chunk, SMALLEST_CHUNK) - CHUNK_HEADER;
    if (stray->access != ACCESS_WRITE)
        return stray->kind == STRAY_DOUBLE_FREE;
    if (stray->kind == STRAY_FREED)
        return stray->reach.start < stray->block.start + CHUNK_LINKS ||
               stray->reach.end > end - CHUNK_HEADER;
    return stray->kind == STRAY_OUTSIDE &&
           (stray->reach.start < stray->block.start || stray->reach.end > end);
}

static bool spoils_stack(const struct stray *stray)
{
    return stray->kind == STRAY_FRAME;
}

static uint16_t find_first(const struct strays *strays, bool (*suits)(const struct stray *))
{
    vec_each (stray, &strays->accesses)
        if (suits(stray))
            return stray->root;
    return 0;
}

/* Any function of libc may allocate, so its complaints count wherever they are made. */
static bool is_in_allocator(const struct history *history, const struct crash *crash)
{
    const struct site *site = last_site(history);
    if (site->callee && site->callee->kind >= LIBRARY_ALLOCATE &&
        site->callee->kind <= LIBRARY_FREE)
        return true;
    return crash_is(crash, "heap-corruption") || crash_is(crash, "double-free") ||
           crash_is(crash, "bad-free") || strstr(crash->message, "corrupt") ||
           (site->is_library_call && !site->callee && crash->signal != SIGABRT &&
            !crash_is(crash, KIND_NULL));
}

static uint16_t stray_of(const struct history *history, value_id id)
{
    return value_at(history, id)->stray;
}

/* The stray that the fault's operands depend on, or that it is the end of; or 0. */
static uint16_t find_in_operands(struct history *history, const struct crash *crash)
{
    if (crash->signal == SIGABRT || crash->signal == SIGILL || crash->signal == SIGTRAP) {
        const struct library_function *callee = last_site(history)->callee;
        if (callee && callee->target)
            return stray_of(history,
                            history_register(history, ARGUMENT_REGISTERS[callee->target - 1], 8));
        return strays_first(stray_of(history, history->thread->compared[0]),
                            stray_of(history, history->thread->compared[1]));
    }
    struct fault fault = fault_find(history, crash);
    uint16_t series = history->strays.has_sanitizer ? 0 : strays_continued(history, fault.value);
    return strays_first(stray_of(history, fault.value), stray_of(history, fault.length))
               ?: (series ? stray_at(&history->strays, series)->root : 0);
}

static uint16_t find_culprit(struct history *history, const struct crash *crash)
{
    const struct strays *strays = &history->strays;
    if (strays->has_sanitizer)
        return find_in_operands(history, crash);
    if (last_site(history)->kind == INSTRUCTION_STOP || crash_is(crash, "stack-buffer-overflow"))
        return find_first(strays, spoils_stack);
    return find_in_operands(history, crash)
               ?: (is_in_allocator(history, crash) ? find_first(strays, spoils_allocator) : 0);
}

/* Memory that held a pointer may be put to another use. The write was wrong only if the crash takes
 * what it wrote for that pointer. */
static bool is_to_blame(struct history *history, const struct crash *crash, uint16_t stray)
{
    if (stray_at(&history->strays, stray)->kind != STRAY_FIELD)
        return true;
    if (crash_is_stop(crash) || crash_is(crash, KIND_DIVISION))
        return false;
    AUTO_VEC trail_t pointer = {0};
    value_id start = fault_find(history, crash).value;
    trail_follow(history_whole(history), start, TRAIL_POINTER, &pointer);
    vec_each (id, &pointer) {
        const struct value *value = value_at(history, *id);
        if (value->kind == VALUE_COMPUTED)
            break;
        if (value->kind == VALUE_CAST && value->stray == stray && !stray_of(history, value->a))
            return true;
    }
    return false;
}

/* The object that the thread's last step frees for the second time, or NULL. */
static const struct object *find_double_free(struct history *history)
{
    const struct library_function *callee = last_site(history)->callee;
    if (!callee || (callee->kind != LIBRARY_FREE && callee->kind != LIBRARY_REALLOCATE))
        return NULL;
    const struct value *pointer =
        value_at(history, history_register(history, ARGUMENT_REGISTERS[0], 8));
    const struct object *object = object_at(&history->strays, pointer->object);
    return object && object->freed_by && object->start == pointer->bits && !pointer->stray ? object
                                                                                           : NULL;
}

/* What ASan would have said of the thread's last step. */
static void describe(const struct history *history, const struct stray *stray, struct crash *ret)
{
    static const char *const kinds[] = {
        [STRAY_OUTSIDE] = "heap-buffer-overflow", [STRAY_PAST_GLOBAL] = "global-buffer-overflow",
        [STRAY_FREED] = "heap-use-after-free",    [STRAY_DOUBLE_FREE] = "double-free",
        [STRAY_FRAME] = "stack-buffer-overflow",  [STRAY_FIELD] = KIND_PAST_FIELD};
    struct program *program = runner_target(history->runner)->program;
    const struct thread *thread = history->thread;
    crash_set_kind(ret, kinds[stray->kind]);
    ret->access = stray->access;
    ret->address = stray->address;
    ret->size = stray->size;
    crash_add_frame(ret, program, last_site(history)->place);
    for (size_t i = thread->frames.count - 1; i; i--)
        crash_add_frame(ret, program, history->sites.items[thread->frames.items[i].call].place);
}

struct error *rewind_to_stray(struct history **current, struct slice *slice)
{
    struct history *history = *current;
    const struct crash *crash = &slice->crash;
    if (!crash->signal && crash->sanitizer != SANITIZER_ADDRESS)
        return NULL;
    const struct object *object = history->strays.has_sanitizer ? NULL : find_double_free(history);
    uint16_t culprit = object ? 0 : find_culprit(history, crash);
    if (!object && !(culprit && is_to_blame(history, crash, culprit)))
        return NULL;
    struct stray stray =
        object ? (struct stray){.kind = STRAY_DOUBLE_FREE,
                                .address = object->start,
                                .block = {object->start, object->start + object->size}}
               : *stray_at(&history->strays, culprit);
    if (culprit)
        TRY(history_record_until(history->runner, history->input, stray.moment, current));
    if (!*current)
        return NULL;
    crash_clear(&slice->crash);
    describe(history, &stray, &slice->crash);
    slice->block = stray.block;
    slice->is_of_stray = true;
    return NULL;
}
