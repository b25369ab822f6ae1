/* Used by both the agent and igor, which each adopt the orphans of their targets. */
#pragma once

#include "agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

/* Kills and reaps every child of the calling process. Call it from the main thread, which is the
 * one that adopts. */
static inline void end_children(void)
{
    while (SYS(wait4, -1, NULL, WNOHANG | __WALL) != -ECHILD) {
        char list[16] = {0}; /* the first id is enough */
        long fd = SYS(open, "/proc/thread-self/children", O_RDONLY);
        long size = SYS(read, fd, list, sizeof list), pid = 0;
        SYS(close, fd);
        if (size <= 0)
            return;
        for (long i = 0; i < size && list[i] != ' '; i++)
            pid = pid * 10 + list[i] - '0';
        if (pid <= 0 || SYS(kill, pid, SIGKILL))
            return;
        SYS(wait4, pid, NULL, __WALL);
    }
}
