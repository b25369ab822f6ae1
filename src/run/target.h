/* A target: its command, what kind of build it is, and the copies that its workers share. */
#pragma once

#include "binary/copy.h"
#include "binary/program.h"
#include "run/janitor.h"

#include <pthread.h>

enum { TARGET_MAX_WORKERS = 256 };

struct target_options {
    char *const *command;       /* NULL-terminated; must outlive the target */
    const char *suffix;         /* for the input file's name, or NULL */
    double timeout;             /* seconds */
    uint64_t memory_limit;      /* MiB */
    const strings_t *libraries; /* own code found in earlier crashes' stacks, or NULL */
};

struct traced_module {
    struct module *module;
    struct copy *copy, *stepped_copy;
};

struct target {
    struct target_options options;
    char *path; /* of the executable */
    struct program *program;
    struct janitor *janitor;
    bool is_libfuzzer, is_afl, has_sanitizer, can_find_leaks, takes_path;
    bool is_wrapper; /* a script, or a program such as sh or env: what crashes is something else */
    uint64_t fuzz_entry, fuzz_initialize; /* addresses in a libFuzzer binary, or 0 */
    char *untraced_reason;                /* NULL if runs are traced */
    int agent_library;
    int32_t thread_offset;
    VEC(struct traced_module) traced;
    strings_t late_libraries; /* traced, though the target loads them only as it runs */
    pthread_mutex_t lock;
    strings_t libraries; /* options.libraries, and those met since */
    double deadline;     /* by clock_now(): no run goes on past it. 0 for none */
    uint64_t identity;   /* changes with anything that could change a run's result */
};

/* Fails as target_create() would if the command names no program. */
struct error *target_check(char *const *command);
/* Starts the target once, and makes its copies. Call while igor has one thread. */
struct error *target_create(const struct target_options *options, struct target **ret);
void target_destroy(struct target *target);

/* Makes the copies for RUN_STEPPED, which cover the functions that hold these blocks. */
struct error *target_prepare_steps(struct target *target, const u64s_t *blocks);
/* Notes the own modules in a crash's stack that are neither traced nor known. Any thread may. */
void target_note_libraries(struct target *target, const place_t *frames, size_t count);
/* Whether there were such modules. A target created with `target->libraries` covers them. */
bool target_found_libraries(struct target *target);

/* Fills `ret` with the command for one input, and a final NULL. */
void target_arguments(const struct target *target, const char *input, strings_t *ret);
/* A shell command that runs one input. The caller frees it. */
char *target_shell_command(const struct target *target, const char *input);
