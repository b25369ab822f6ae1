/* Used by both the agent and igor, which each adopt the orphans of their targets. */
#pragma once

#include "agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

/* The first child that is not to be spared, or 0. */
static inline long first_child(bool (*is_spared)(long pid))
{
    char list[64] = {0}; /* few are spared */
    long fd = UNSEEN(open, "/proc/thread-self/children", O_RDONLY);
    long size = SYS(read, fd, list, sizeof list);
    SYS(close, fd);
    for (long i = 0, pid = 0; i < size; i++) {
        if (list[i] == ' ' && !(is_spared && is_spared(pid)))
            return pid;
        pid = list[i] == ' ' ? 0 : pid * 10 + list[i] - '0';
    }
    return 0;
}

/* Kills and reaps the children of the calling process. Call it from the main thread, which is the
 * one that adopts. */
static inline void end_children_but(bool (*is_spared)(long pid))
{
    siginfo_t info;
    while (SYS(waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != -ECHILD) {
        long pid = first_child(is_spared);
        if (pid <= 0 || UNSEEN(kill, pid, SIGKILL))
            return;
        SYS(wait4, pid, NULL, __WALL);
    }
}

static inline void end_children(void)
{
    while (SYS(wait4, -1, NULL, WNOHANG | __WALL) > 0)
        ;
    end_children_but(NULL);
}
