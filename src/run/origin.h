/* A process that runs start from. It forks for a run, or keeps a resident: a child that puts itself
 * back after each run, which costs a fraction of a fork. */
#pragma once

#include "agent/protocol.h"
#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct resident {
    pid_t pid; /* 0 if there is none */
    int socket;
};

struct origin {
    int socket;
    struct resident resident;
    uint64_t resident_runs;
    unsigned forks, forks_due; /* since the last resident, and before the next */
};

/* Both fail only if the other side has gone. channel_receive() blocks. */
bool channel_send(int socket, enum agent_message_type type, uint64_t a);
bool channel_receive(int socket, struct agent_message *ret);
/* Sends the path too, and a descriptor unless it is -1. */
bool channel_send_all(int socket, const struct agent_message *message, int fd);

/* Call before each run that could use a resident. Starts one, if that is likely to pay. */
struct error *origin_plan(struct origin *origin);
/* `ret` is the AGENT_ENDED for it. */
struct error *origin_drop_resident(struct origin *origin, struct agent_message *ret);
/* Closes igor's ends, which ends the processes. */
void origin_close(struct origin *origin);
