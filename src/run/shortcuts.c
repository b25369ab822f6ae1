#include "run/shortcuts.h"

#include <pthread.h>

enum {
    REMEMBERED = 1 << 14,
    FIRST_CHECK = 64,
    LONGEST_WAIT = 2048, /* runs between two checks */
    SURE_DOUBTS = 16,    /* after these, a flaky target's doubts are followed up ever more rarely */
};

struct shortcuts {
    _Atomic enum shortcut allowed;
    pthread_mutex_t lock;
    uint64_t doubts;
    struct memory {
        uint64_t input, fatal_stack;
        bool has_crashed;
    } inputs[REMEMBERED];
};

struct shortcuts *shortcuts_create(void)
{
    struct shortcuts *shortcuts = xcalloc(1, sizeof *shortcuts);
    shortcuts->allowed = getenv("IGOR_ALWAYS_FRESH")  ? SHORTCUT_NONE
                         : getenv("IGOR_ALWAYS_FORK") ? SHORTCUT_FORK
                                                      : SHORTCUT_RESTORE;
    pthread_mutex_init(&shortcuts->lock, NULL);
    return shortcuts;
}

void shortcuts_destroy(struct shortcuts *shortcuts)
{
    free(shortcuts);
}

enum shortcut shortcuts_allowed(const struct shortcuts *shortcuts)
{
    return shortcuts->allowed;
}

void shortcuts_forbid(struct shortcuts *shortcuts, enum shortcut shortcut)
{
    pthread_mutex_lock(&shortcuts->lock);
    if (shortcut && shortcuts->allowed >= shortcut)
        shortcuts->allowed = shortcut - 1;
    pthread_mutex_unlock(&shortcuts->lock);
}

uint64_t shortcuts_ending(const struct run *run)
{
    if (run->outcome == OUTCOME_CRASH)
        return run->crash.frame_count ? run->crash.frames[0] : UINT64_MAX;
    return run->outcome == OUTCOME_PASSED ? 1 + (uint32_t)run->status : 0;
}

static bool is_power_of_two(uint64_t number)
{
    return !(number & (number - 1));
}

bool shortcuts_note(struct shortcuts *shortcuts, uint64_t input, const struct run *run)
{
    if (!shortcuts_ending(run))
        return false;
    bool has_crashed = run->outcome == OUTCOME_CRASH;
    pthread_mutex_lock(&shortcuts->lock);
    struct memory *memory = &shortcuts->inputs[input % REMEMBERED];
    bool is_known = memory->input == input,
         differs = is_known && memory->has_crashed != has_crashed;
    uint64_t kept = is_known && !differs ? memory->fatal_stack : 0;
    *memory = (struct memory){input, run->fatal_stack ?: kept, has_crashed};
    shortcuts->doubts += differs;
    bool is_worth_it = shortcuts->doubts <= SURE_DOUBTS || is_power_of_two(shortcuts->doubts);
    pthread_mutex_unlock(&shortcuts->lock);
    return differs && is_worth_it;
}

bool shortcuts_are_due(uint64_t run_number)
{
    return run_number >= FIRST_CHECK &&
           (is_power_of_two(run_number) || run_number % LONGEST_WAIT == 0);
}

uint64_t shortcuts_fatal_stack(struct shortcuts *shortcuts, uint64_t input)
{
    pthread_mutex_lock(&shortcuts->lock);
    const struct memory *memory = &shortcuts->inputs[input % REMEMBERED];
    uint64_t stack = memory->input == input ? memory->fatal_stack : 0;
    pthread_mutex_unlock(&shortcuts->lock);
    return stack;
}
