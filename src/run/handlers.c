#include "run/handlers.h"

void handlers_write(struct server *server)
{
    struct target *target = server->spec.target;
    pthread_mutex_lock(&target->lock);
    for (size_t i = 0; i < target->fatal_stacks.count; i++)
        server->shared->fatal_stacks[i] = target->fatal_stacks.entries[i].key;
    server->shared->fatal_count = target->fatal_stacks.count;
    pthread_mutex_unlock(&target->lock);
}

void handlers_read(const struct server *server, struct run *run)
{
    struct target *target = server->spec.target;
    uint64_t stack = server->shared->handled_stack;
    if (!stack || run->outcome != OUTCOME_CRASH || !run->crash.frame_count ||
        stack != agent_crash_stack(&server->shared->crash))
        return;
    pthread_mutex_lock(&target->lock);
    run->ran_handler = target->fatal_stacks.count < AGENT_MAX_FATAL_STACKS;
    if (run->ran_handler)
        map_add(&target->fatal_stacks, stack);
    pthread_mutex_unlock(&target->lock);
}
