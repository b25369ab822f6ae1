/* A compiled target with a runner. There is one rig at a time, as there is one janitor. */
#pragma once

#include "run/runner.h"
#include "support/testing.h"

struct rig_spec {
    const char *build;    /* see compile() */
    const char *launcher; /* a program to put before the target in the command, or NULL */
    bool on_stdin;        /* leave out "@@" */
    const strings_t *libraries;
    bool is_unconfined;
};

enum { RIG_MEMORY_LIMIT = 200 }; /* MiB */

extern struct rig {
    char *path;
    char *command[4];
    struct target *target;
    struct runner *runner;
    const char *suffix; /* of the inputs */
} rig;

/* Replaces the rig before it, if any. */
void rig_start(const struct rig_spec *spec);
/* Has the shape of a cmocka teardown. Fails if a process is left behind. */
int rig_stop(void **state);
#define rig_test(function) cmocka_unit_test_teardown(function, rig_stop)
/* A test that gets `row`, which has a name, as its state. */
#define rig_row_test(function, row) \
    ((struct CMUnitTest){(row)->name, function, NULL, rig_stop, (void *)(row)})

/* Prepares RUN_STEPPED for all functions. */
void rig_step_everything(void);
const struct run *rig_request(struct run_request request, const char *input);
const struct run *rig_run(enum run_mode mode, const char *input);
/* The function of one of a crash's own frames, or "". */
const char *rig_function(const struct crash *crash, size_t frame);
/* The hits of the first block of one of the executable's functions. */
uint64_t rig_calls(const struct run *run, const char *function);

/* Runs the input, and fails unless it ends so. A NULL `function` stands for any. */
const struct run *rig_expect(enum run_mode mode, const char *input, const char *kind,
                             const char *function);
/* The same both traced and plain, and the plain crash must confirm the traced one. */
void rig_expect_both(const char *input, const char *kind, const char *function);
/* Runs the input, and fails unless it has that outcome. */
const struct run *rig_expect_outcome(enum run_mode mode, const char *input, enum outcome outcome);

bool run_printed(const struct run *run, const char *text);
/* Skips the current test if this process may not trace its children. */
void skip_without_ptrace(void);
