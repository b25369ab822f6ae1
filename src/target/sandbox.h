/* One worker's share of the confinement: its scratch folder, its overlay, and what its last run
 * came up against. */
#pragma once

#include "target/confinement.h"
#include "target/overlay.h"
#include "target/used_files.h"

/* A later one outweighs an earlier. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_REFUSAL,      /* it was kept from something that no barrier allows */
    OBSTACLE_INTERRUPTION, /* a call failed only because it had to wait for the supervisor */
    OBSTACLE_FILES,        /* this barrier could not give it what it did with its files */
};

struct sandbox {
    struct confinement *confinement;
    char *root;   /* all that a run can really change lies in here */
    char *folder; /* its TMPDIR, in that. Others whose names start alike are writable too */
    char *upper;
    pthread_mutex_t lock; /* for the rest, which the supervisor's threads use */
    enum barrier barrier; /* these two as in the confinement, at the last sandbox_catch_up() */
    bool restarts_calls;
    struct overlay overlay;
    enum obstacle obstacle;
    char attempt[200]; /* what met the obstacle, such as "use the network"; any bytes */
};

void sandbox_init(struct sandbox *sandbox, struct confinement *confinement, unsigned worker);
void sandbox_deinit(struct sandbox *sandbox);
/* Takes on the changes to the confinement. If it tells of any, end the processes from before. */
bool sandbox_catch_up(struct sandbox *sandbox);
/* Before a run: undoes the changes to the overlay, and forgets the obstacle. */
void sandbox_reset(struct sandbox *sandbox);
/* Whether a process has changed the overlay since. */
bool sandbox_has_changes(struct sandbox *sandbox);
/* Hold the lock. */
PRINTF_LIKE(3)
void sandbox_note(struct sandbox *sandbox, enum obstacle obstacle, const char *attempt, ...);

/* What confines one process and its descendants. */
struct sandbox_entry;

/* Call before the process is started. `used_files` may be NULL. */
struct error *sandbox_entry_create(struct sandbox *sandbox, struct used_files *used_files,
                                   struct sandbox_entry **ret);
/* Call in the new process, last before execve(); safe after vfork(). Sets errno if it fails. */
bool sandbox_enter(const struct sandbox_entry *entry);
/* Call once the process has ended. Takes NULL too. */
void sandbox_entry_destroy(struct sandbox_entry *entry);
