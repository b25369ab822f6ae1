/* How a target's runs are kept from the user's files, from other processes and from the network.
 * igor starts with the first means that the system offers, and moves down the list if one of the
 * user's own inputs cannot work under it. The workers share this. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <pthread.h>

/* What guards the files. Whatever else the system offers guards the rest. */
enum barrier {
    BARRIER_SUPERVISOR, /* with an overlay, and Landlock behind it */
    BARRIER_NAMESPACES, /* every run is then a fresh process */
    BARRIER_LANDLOCK,   /* writes outside the scratch folder fail */
    BARRIER_NONE,
};

struct confinement {
    bool is_lifted; /* by the user */
    bool can_supervise;
    int landlock_version;
    const char *folder, *scratch, *input_file; /* as in struct target */
    bytes_t filters[2];                        /* by `restarts_calls` */
    _Atomic enum barrier barrier;
    _Atomic bool restarts_calls; /* see supervisor.c */
    pthread_mutex_t lock;
    pthread_mutex_t turn; /* held by a run that must be the only one */
    char *unworkable;     /* what the target could not do under a better barrier, or NULL */
    char *refused;        /* the first thing that it was kept from, or NULL */
};

/* Fill in `is_lifted` and the paths first; they must outlive it. Call while igor has one thread,
 * and call confinement_deinit() even if this fails. */
struct error *confinement_init(struct confinement *confinement);
void confinement_deinit(struct confinement *confinement);

/* Whether igor may run what the user never ran: mutants, and runs with changed values. */
bool confinement_allows_altering(const struct confinement *confinement);
/* Whether runs could see each other's files, and so must take turns. */
bool confinement_needs_turns(const struct confinement *confinement);

/* Moves on from `barrier`, under which the target could not do `what`, unless another worker has.
 */
void confinement_loosen(struct confinement *confinement, enum barrier barrier, const char *what);
void confinement_note_refusal(struct confinement *confinement, const char *what);

/* Appends what the user should know of all this. Call while no run is under way. */
void confinement_add_notes(const struct confinement *confinement, strings_t *notes);
