#include "agent/hooks.h"

#include "agent/agent.h"

#define DECLARE(name) exported_##name __asm__("__" #name) __attribute__((weak))
extern const char AGENT_HOOKS(DECLARE);

struct hooks hooks;

static void *find(const void *exported, uint64_t in_executable)
{
    if (exported || !in_executable)
        return (void *)exported;
    return (void *)(shared->at_start.items[0].bias + in_executable);
}

#define INDEX(name) INDEX_##name
#define FIND(name) .name = find(&exported_##name, shared->hooks[INDEX(name)])

void hooks_find(void)
{
    enum { AGENT_HOOKS(INDEX), COUNT };
    _Static_assert(COUNT == (int)AGENT_HOOK_COUNT, "a slot for each hook");
    hooks = (struct hooks){AGENT_HOOKS(FIND)};
}
