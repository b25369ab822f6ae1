/* A target: its command, what kind of build it is, and the copies that its workers share. */
#pragma once

#include "binary/program.h"
#include "crash/crash.h"
#include "rewrite/copy.h"
#include "target/confinement.h"
#include "target/janitor.h"
#include "target/used_files.h"

#include <pthread.h>

enum { TARGET_MAX_WORKERS = 256 };

struct target_options {
    char *const *command;       /* NULL-terminated; must outlive the target */
    const char *suffix;         /* for the input file's name, or NULL */
    double timeout;             /* seconds */
    uint64_t memory_limit;      /* MiB */
    const strings_t *libraries; /* own code found in earlier crashes' stacks, or NULL */
    const char *input_file;     /* the fixed path that the target reads, or NULL. One worker only */
    bool is_unconfined;
    /* The user did not choose this limit, so libFuzzer's flag in the command may raise it. */
    bool timeout_is_default, memory_limit_is_default;
    bool is_for_honggfuzz; /* it saved some of the inputs. The build or the command may show it too
                            */
};

struct traced_module {
    struct module *module;
    struct copy *copies[3]; /* by run_mode; NULL while none of its functions is chosen */
};

struct target {
    struct target_options options;
    char *path; /* of the executable */
    struct program *program;
    struct janitor *janitor;
    struct confinement confinement;
    struct used_files *used_files;
    char *folder;          /* where it runs: the current folder */
    int watcher;           /* inotify, for the workers' input files */
    size_t first_word;     /* of the command that is run; not 0 after "env NAME=VALUE" */
    size_t program_word;   /* a later one behind a launcher */
    strings_t variables;   /* NAME=VALUE, set over igor's own. They may hold placeholders */
    strings_t flags;       /* for libFuzzer, from NAME.options */
    bool has_python;       /* it is the interpreter, or embeds it */
    bool hosts_extensions; /* it is a plain Python, of which only extensions are traced */
    bool is_libfuzzer, is_afl_driver, has_sanitizer, can_find_leaks, takes_path;
    bool may_return_null;  /* made for AFL++ or honggfuzz, under which a failed allocation does */
    bool may_define_twice; /* ASan may find one global in two of its modules */
    bool dies_at_start;    /* it ended before main(), or in LLVMFuzzerInitialize */
    bool knows_sanitizers; /* false behind a script, where `sanitizers` says nothing */
    unsigned sanitizers;   /* enum sanitizer: those that it has, and that are not turned off */
    bool is_wrapper; /* a script, or a program such as sh or env: what crashes is something else */
    uint64_t fuzz_entry, fuzz_initialize; /* addresses in a libFuzzer binary, or 0 */
    char *untraced_reason;                /* NULL if runs are traced */
    int agent_library;
    int32_t thread_offset;
    VEC(struct traced_module) traced;
    strings_t late_libraries; /* traced, though the target loads them only as it runs */
    pthread_mutex_t lock;
    struct map causes;  /* for cause_find(): blocks that the target frees */
    struct map lengths; /* of crashing runs, for runner_known_length() */
    struct shortcuts *shortcuts;
    strings_t libraries; /* options.libraries, and those met since */
    double deadline;     /* by clock_now(): no run goes on past it. 0 for none */
    uint64_t identity;   /* see identity.h */
};

/* Fails as target_create() would if the command names no program. */
struct error *target_check(char *const *command);
/* The path of the program with this name, as a shell would find it. The caller frees it. */
struct error *target_find(const char *name, char **ret);

/* Notes the own modules in a crash's stack that are neither traced nor known. Any thread may. */
void target_note_libraries(struct target *target, const place_t *frames, size_t count);
/* Whether there were such modules. A target created with `target->libraries` covers them. */
bool target_found_libraries(struct target *target);

static inline bool target_reads_stdin(const struct target *target)
{
    return !target->takes_path && !target->is_libfuzzer;
}

/* Fills `ret` with the command for one input, and a final NULL. */
void target_arguments(const struct target *target, const char *input, strings_t *ret);
/* Fills `ret` with its variables for one input. */
void target_variables(const struct target *target, const char *input, strings_t *ret);
/* Fills `ret` with two or more pieces of a shell command. With an input's quoted path between each
 * two, it shows `outcome` as igor saw it, from any folder. */
void target_shell_pieces(const struct target *target, enum outcome outcome, strings_t *ret);
/* The pieces for a crash, joined. The caller frees it. */
char *target_shell_command(const struct target *target, const char *input);
