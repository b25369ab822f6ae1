/* Tells igor which variables the target asks for, since a name may be put together as it runs. */
#include "agent/agent.h"

#include <stdlib.h>
#include <unistd.h>

enum { REMEMBERED = 64, MAX_NAME = 128 };

static void tell(const char *name)
{
    static uint64_t told[REMEMBERED];
    uint64_t hash = 1;
    for (const char *at = name; *at; at++)
        hash = (hash + (uint8_t)*at) * 0x9e3779b97f4a7c15U;
    uint64_t *slot = &told[(hash >> 32) % REMEMBERED];
    if (*slot == hash)
        return;
    *slot = hash;
    char path[sizeof AGENT_VARIABLE_PATH + MAX_NAME];
    copy_text(path, AGENT_VARIABLE_PATH, sizeof path);
    copy_text(path + sizeof AGENT_VARIABLE_PATH - 1, name, MAX_NAME);
    SYS(access, path, F_OK);
}

EXPORT char *getenv(const char *name)
{
    tell(name);
    for (char **entry = environ; entry && *entry && *name; entry++) {
        size_t i = 0;
        while (name[i] && name[i] == (*entry)[i])
            i++;
        if (!name[i] && (*entry)[i] == '=')
            return *entry + i + 1;
    }
    return NULL;
}

/* The loader does not preload the agent into a program for which the two differ. */
EXPORT char *secure_getenv(const char *name)
{
    return getenv(name);
}
