/* A target and a runner for each worker. */
#pragma once

#include "run/runner.h"

#define MAIN_BUILD "main"

struct crew {
    char *name;        /* of the build */
    strings_t command; /* for another build than the main one */
    struct target_options options;
    struct target *target;
    strings_t libraries; /* own code that crashes have shown to lie outside the executable */
    struct runner *runners[TARGET_MAX_WORKERS];
    unsigned workers;
    uint64_t earlier_runs; /* by runners that are gone */
};

/* Zero the crew first, and fill `libraries` if some are known. Call while igor has one thread, and
 * call crew_deinit() even if this fails. */
struct error *crew_init(struct crew *crew, const struct target_options *options, unsigned workers);
/* Fails unless each of `builds` is NAME=PATH, with a name of its own and a program at the path. */
struct error *crew_check_builds(const words_t *builds);
/* As crew_init(), for such a build: it is run as `main` is, with the program replaced. */
struct error *crew_init_build(struct crew *crew, const struct crew *main, const char *build);
void crew_deinit(struct crew *crew);

typedef VEC(struct crew *) crew_list_t; /* the main build first; does not own them */

typedef struct error *crew_task(void *context, size_t index, struct runner *runner);

/* pool_run() with a runner for each task. */
struct error *crew_run(struct crew *crew, const char *stage, size_t count, crew_task *task,
                       void *context);
/* Ends the fork servers, and drops all that the runners know of the copies. */
void crew_replace_runners(struct crew *crew);
/* Starts over with a new target, which also traces the libraries that the old one noted. Places
 * and block ids from before mean nothing afterwards. */
struct error *crew_adopt_libraries(struct crew *crew);
/* Whether the program is small enough that choosing its stepped functions would not pay. */
bool crew_can_step_all(const struct crew *crew);
/* Lets RUN_STEPPED follow runs that stay within the functions of these blocks; NULL for all. */
struct error *crew_prepare_steps(struct crew *crew, const u64s_t *blocks);
/* Tells the user what the confinement has cost, if anything. */
void crew_say_confinement(const struct crew *crew);
/* Tells the user how many runs were made since `started`, by clock_now(). */
void crew_say_runs(const struct crew *crew, double started);
