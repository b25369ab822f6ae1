/* The target's environment: the user's, with igor's sanitizer options and preload merged in. */
#pragma once

#include "base/vec.h"

/* What a sanitizer exits with in a run without the agent, so that a lost report is still known. */
enum { SANITIZER_STATUS = 93, SANITIZER_RETRY_STATUS = 94 };

struct environment_spec {
    bool with_agent;
    bool finds_leaks;
    bool may_return_null;  /* a failed allocation, as under AFL++ and honggfuzz */
    const char *log_path;  /* where sanitizers write their reports; NULL for standard error */
    const char *temporary; /* for TMPDIR */
    bool unwinds_fully;    /* at each allocation, also where there are no frame pointers */
    /* The last run's status may be a failure's or the target's own. So sanitizers exit with
     * another, and Go aborts. */
    bool is_retry;
    bool perturbs_heap; /* as honggfuzz has glibc do */
};

/* What a command that is run by hand needs, to fail as it did under igor. */
struct environment_needs {
    unsigned sanitizers;
    bool may_return_null, may_define_twice, finds_leaks, perturbs_heap;
};

/* `own` holds the NAME=VALUE entries that are set for the target, over igor's environment. */

void environment_set(strings_t *own, const char *entry);
/* The same, but a sanitizer's options go after those that it already has. */
void environment_extend(strings_t *own, const char *entry);
/* NULL if the variable is not set. */
const char *environment_value(const strings_t *own, const char *name);
/* Fills `ret` with NAME=VALUE strings and a final NULL. */
void environment_build(const strings_t *own, const struct environment_spec *spec, strings_t *ret);
/* A hash of the user's variables that change how any target crashes. */
uint64_t environment_hash(const strings_t *own);
/* Appends those variables, with `needs` merged in, as words to put before a shell command. */
void environment_describe(const strings_t *own, const struct environment_needs *needs,
                          bytes_t *ret);
/* Whether the entry sets one of those. */
bool environment_is_described(const char *entry);
/* The enum sanitizer bits of those in LD_PRELOAD. */
unsigned environment_preloaded_sanitizers(const strings_t *own);
/* Whether the user's variables turn the search for leaks off. */
bool environment_skips_leaks(const strings_t *own);
