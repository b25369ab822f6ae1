/* A target and a runner for each worker. */
#pragma once

#include "run/runner.h"

#define MAIN_BUILD "main"

struct workers {
    char *name;        /* of the build */
    strings_t command; /* for another build than the main one */
    struct target_options options;
    struct target *target;
    strings_t libraries; /* own code that crashes have shown to lie outside the executable */
    struct runner *runners[TARGET_MAX_WORKERS];
    unsigned count;
    uint64_t earlier_runs; /* by runners that are gone */
    _Atomic bool was_cut;  /* the target's deadline has stopped some task */
};

/* Zero the workers first, and fill `libraries` if some are known. Call while igor has one thread,
 * and call workers_deinit() even if this fails. */
struct error *workers_init(struct workers *workers, const struct target_options *options,
                           unsigned count);
/* Fails unless each of `builds` is NAME=PATH, with a name of its own and a program at the path. */
struct error *workers_check_builds(const words_t *builds);
/* As workers_init(), for such a build: it is run as `main` is, with the program replaced. */
struct error *workers_init_build(struct workers *workers, const struct workers *main,
                                 const char *build);
void workers_deinit(struct workers *workers);

typedef VEC(struct workers *) build_list_t; /* the main build first; does not own them */

typedef struct error *worker_task(void *context, size_t index, struct runner *runner);

/* pool_run() with a runner for each task. Past the target's deadline, a task's runs fail with an
 * ERROR_LATE, so that nothing is made of one that was cut short. That error ends only its task. */
struct error *workers_run(struct workers *workers, const char *stage, size_t count,
                          worker_task *task, void *context);
/* The same for a task that the caller does itself, between these two calls. The second takes the
 * task's error, and returns it unless it is an ERROR_LATE. */
void workers_begin_task(const struct workers *workers);
struct error *workers_end_task(struct workers *workers, struct error *error);
/* Ends the fork servers, and drops all that the runners know of the copies. */
void workers_replace_runners(struct workers *workers);
/* Starts over with a new target, which also traces the libraries that the old one noted. Places
 * and block ids from before mean nothing afterwards. */
struct error *workers_adopt_libraries(struct workers *workers);
/* Whether the program is small enough that choosing its stepped functions would not pay. */
bool workers_can_step_all(const struct workers *workers);
/* Lets RUN_STEPPED follow runs that stay within the functions of these blocks; NULL for all. */
struct error *workers_prepare_steps(struct workers *workers, const u64s_t *blocks);
/* Tells the user what the confinement has cost, if anything. */
void workers_say_confinement(const struct workers *workers);
/* Tells the user how many runs were made since `started`, by clock_now(). */
void workers_say_runs(const struct workers *workers, double started);
