/* What the kernel's scheduler says of a process and its descendants. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Of the threads that have not ended. */
struct activity {
    long threads;
    double ran;        /* seconds on a processor, of all together */
    double waited;     /* seconds in the queue for one, of the thread that waited longest */
    bool is_suspended; /* one is stopped, and not by a signal that it sent itself */
};

struct activity activity_read(pid_t pid);
