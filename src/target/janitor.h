/* A small process that outlives igor by a moment. However igor ends, even by SIGKILL, the janitor
 * kills the process groups that igor had running, removes its scratch folder, and puts back the
 * user's file that it had set aside. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum { JANITOR_SLOTS = 2048 };

struct janitor {
    char *scratch; /* a private folder under $TMPDIR */
    /* Shared with the janitor. A slot holds the id of a group whose leader igor has not reaped,
     * so the id cannot have passed to a stranger; or 0. */
    volatile pid_t *groups;
    const char *borrowed; /* a path of the user's that igor writes to, or NULL */
    char *shelf;          /* the folder beside it that keeps what was there, and other igors out */
    char *shelved;        /* the file in that folder */
    pid_t pid;
    int lifeline;
};

/* Call while igor has one thread. There is one janitor at a time. `borrowed` may be NULL,
 * and must outlive the janitor. */
struct error *janitor_create(const char *borrowed, struct janitor **ret);
/* Also kills whatever the targets left behind as orphans. */
void janitor_destroy(struct janitor *janitor);
