/* The target's environment: the user's, with igor's sanitizer options and preload merged in. */
#pragma once

#include "base/vec.h"

struct environment_spec {
    bool with_agent;
    bool finds_leaks;
    bool is_afl;          /* built for AFL++, under which a failed allocation returns NULL */
    const char *log_path; /* where sanitizers write their reports; NULL for standard error */
};

/* Fills `ret` with NAME=VALUE strings and a final NULL. */
void environment_build(const struct environment_spec *spec, strings_t *ret);
/* A hash of the user's variables that change how a target crashes. */
uint64_t environment_hash(void);
/* Appends those variables as words to put before a shell command. */
void environment_describe(bool is_afl, bytes_t *ret);
