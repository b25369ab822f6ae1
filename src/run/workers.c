#include "run/workers.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "base/progress.h"
#include "base/text.h"

static void destroy_runners(struct workers *workers)
{
    for (unsigned i = 0; i < workers->count; i++) {
        workers->earlier_runs += workers->runners[i] ? runner_run_count(workers->runners[i]) : 0;
        runner_destroy(TAKE(workers->runners[i]));
    }
}

void workers_replace_runners(struct workers *workers)
{
    destroy_runners(workers);
    for (unsigned i = 0; i < workers->count; i++)
        workers->runners[i] = runner_create(workers->target, i);
}

static struct error *start(struct workers *workers)
{
    struct target *target;
    TRY(target_create(&workers->options, &target));
    workers->target = target;
    vec_each (library, &workers->libraries)
        program_module(workers->target->program, *library);
    workers_replace_runners(workers);
    return NULL;
}

struct error *workers_init(struct workers *workers, const struct target_options *options,
                           unsigned count)
{
    workers->name = workers->name ?: xstrdup(MAIN_BUILD);
    workers->options = *options;
    workers->options.libraries = &workers->libraries;
    workers->count = options->input_file ? 1 : MIN(count, TARGET_MAX_WORKERS);
    return start(workers);
}

struct error *workers_check_builds(const words_t *builds)
{
    static const char LETTERS[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    vec_each (build, builds) {
        size_t length = strspn(*build, LETTERS);
        if (!length || (*build)[length] != '=' || !(*build)[length + 1])
            return error_usage("--build takes NAME=PATH, such as ubsan=./target-ubsan, not '%s'",
                               *build);
        bool is_taken = text_starts(*build, MAIN_BUILD "=");
        for (const char **earlier = builds->items; earlier < build; earlier++)
            is_taken |= !strncmp(*earlier, *build, length + 1);
        if (is_taken)
            return error_usage("--build %s: another build has that name", *build);
        TRY(error_wrap(target_check((char *[]){(char *)*build + length + 1, NULL}), "--build %s",
                       *build));
    }
    return NULL;
}

struct error *workers_init_build(struct workers *workers, const struct workers *main,
                                 const char *build)
{
    const char *path = strchr(build, '=') + 1;
    struct target_options options = main->options;
    workers->name = xmemdup(build, path - 1 - build);
    for (size_t i = 0; options.command[i]; i++)
        vec_push(&workers->command,
                 xstrdup(i == main->target->program_word ? path : options.command[i]));
    vec_push(&workers->command, NULL);
    options.command = workers->command.items;
    return error_wrap(workers_init(workers, &options, main->count), "build %s", workers->name);
}

void workers_deinit(struct workers *workers)
{
    destroy_runners(workers);
    target_destroy(TAKE(workers->target));
    strings_free(&workers->libraries);
    strings_free(&workers->command);
    free(TAKE(workers->name));
}

void workers_begin_task(const struct workers *workers)
{
    interrupt_at(workers->target->deadline);
}

struct error *workers_end_task(struct workers *workers, struct error *error)
{
    interrupt_at(0);
    if (!error || error->kind != ERROR_LATE)
        return error;
    workers->was_cut = true;
    error_destroy(error);
    return NULL;
}

struct job {
    struct workers *workers;
    worker_task *task;
    void *context;
};

static struct error *run_task(void *context, size_t index, unsigned worker)
{
    struct job *job = context;
    workers_begin_task(job->workers);
    return workers_end_task(job->workers,
                            job->task(job->context, index, job->workers->runners[worker]));
}

struct error *workers_run(struct workers *workers, const char *stage, size_t count,
                          worker_task *task, void *context)
{
    return pool_run(stage, workers->count, count, run_task, &(struct job){workers, task, context});
}

struct error *workers_adopt_libraries(struct workers *workers)
{
    destroy_runners(workers);
    strings_free(&workers->libraries);
    vec_each (library, &workers->target->libraries)
        vec_push(&workers->libraries, xstrdup(*library));
    double deadline = workers->target->deadline;
    target_destroy(TAKE(workers->target));
    TRY(start(workers));
    workers->target->deadline = deadline;
    return NULL;
}

bool workers_can_step_all(const struct workers *workers)
{
    enum { SMALL_PROGRAM_BLOCKS = 100000 };
    return program_block_count(workers->target->program) <= SMALL_PROGRAM_BLOCKS;
}

struct error *workers_prepare_steps(struct workers *workers, const u64s_t *blocks)
{
    if (workers->target->untraced_reason)
        return NULL;
    for (unsigned i = 0; i < workers->count; i++)
        runner_forget_steps(workers->runners[i]);
    AUTO_VEC u64s_t all = {0};
    for (uint32_t block = 1; !blocks && block <= program_block_count(workers->target->program);
         block++)
        vec_push(&all, block);
    return target_prepare_steps(workers->target, blocks ?: &all);
}

void workers_say_confinement(const struct workers *workers)
{
    AUTO(strings_free) strings_t notes = {0};
    confinement_add_notes(&workers->target->confinement, &notes);
    vec_each (note, &notes)
        progress_say("%s", *note);
}

void workers_say_runs(const struct workers *workers, double started)
{
    size_t count = workers->earlier_runs;
    for (unsigned i = 0; i < workers->count; i++)
        count += runner_run_count(workers->runners[i]);
    AUTO_FREE char *time = text_duration(clock_now() - started);
    if (workers->command.count)
        progress_say("%zu run%s of the build %s", count, text_plural(count), workers->name);
    else
        progress_say("%zu run%s of the target in %s", count, text_plural(count), time);
}
