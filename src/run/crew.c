#include "run/crew.h"

#include "base/clock.h"
#include "base/pool.h"
#include "base/progress.h"
#include "base/text.h"

static void dismiss_runners(struct crew *crew)
{
    for (unsigned i = 0; i < crew->workers; i++) {
        crew->earlier_runs += crew->runners[i] ? runner_run_count(crew->runners[i]) : 0;
        runner_destroy(TAKE(crew->runners[i]));
    }
}

void crew_replace_runners(struct crew *crew)
{
    dismiss_runners(crew);
    for (unsigned i = 0; i < crew->workers; i++)
        crew->runners[i] = runner_create(crew->target, i);
}

static struct error *start(struct crew *crew)
{
    struct target *target;
    TRY(target_create(&crew->options, &target));
    crew->target = target;
    vec_each (library, &crew->libraries)
        program_module(crew->target->program, *library);
    crew_replace_runners(crew);
    return NULL;
}

struct error *crew_init(struct crew *crew, const struct target_options *options, unsigned workers)
{
    crew->name = crew->name ?: xstrdup(MAIN_BUILD);
    crew->options = *options;
    crew->options.libraries = &crew->libraries;
    crew->workers = options->input_file ? 1 : MIN(workers, TARGET_MAX_WORKERS);
    return start(crew);
}

struct error *crew_check_builds(const words_t *builds)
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

struct error *crew_init_build(struct crew *crew, const struct crew *main, const char *build)
{
    const char *path = strchr(build, '=') + 1;
    struct target_options options = main->options;
    crew->name = xmemdup(build, path - 1 - build);
    for (size_t i = 0; options.command[i]; i++)
        vec_push(&crew->command,
                 xstrdup(i == main->target->program_word ? path : options.command[i]));
    vec_push(&crew->command, NULL);
    options.command = crew->command.items;
    return error_wrap(crew_init(crew, &options, main->workers), "build %s", crew->name);
}

void crew_deinit(struct crew *crew)
{
    dismiss_runners(crew);
    target_destroy(TAKE(crew->target));
    strings_free(&crew->libraries);
    strings_free(&crew->command);
    free(TAKE(crew->name));
}

struct job {
    struct crew *crew;
    crew_task *task;
    void *context;
};

static struct error *run_task(void *context, size_t index, unsigned worker)
{
    struct job *job = context;
    return job->task(job->context, index, job->crew->runners[worker]);
}

struct error *crew_run(struct crew *crew, const char *stage, size_t count, crew_task *task,
                       void *context)
{
    return pool_run(stage, crew->workers, count, run_task, &(struct job){crew, task, context});
}

struct error *crew_adopt_libraries(struct crew *crew)
{
    dismiss_runners(crew);
    strings_free(&crew->libraries);
    vec_each (library, &crew->target->libraries)
        vec_push(&crew->libraries, xstrdup(*library));
    target_destroy(TAKE(crew->target));
    return start(crew);
}

bool crew_can_step_all(const struct crew *crew)
{
    enum { SMALL_PROGRAM_BLOCKS = 100000 };
    return program_block_count(crew->target->program) <= SMALL_PROGRAM_BLOCKS;
}

struct error *crew_prepare_steps(struct crew *crew, const u64s_t *blocks)
{
    if (crew->target->untraced_reason)
        return NULL;
    for (unsigned i = 0; i < crew->workers; i++)
        runner_forget_steps(crew->runners[i]);
    AUTO_VEC u64s_t all = {0};
    for (uint32_t block = 1; !blocks && block <= program_block_count(crew->target->program);
         block++)
        vec_push(&all, block);
    return target_prepare_steps(crew->target, blocks ?: &all);
}

void crew_say_confinement(const struct crew *crew)
{
    AUTO(strings_free) strings_t notes = {0};
    confinement_add_notes(&crew->target->confinement, &notes);
    vec_each (note, &notes)
        progress_say("%s", *note);
}

void crew_say_runs(const struct crew *crew, double started)
{
    size_t count = crew->earlier_runs;
    for (unsigned i = 0; i < crew->workers; i++)
        count += runner_run_count(crew->runners[i]);
    AUTO_FREE char *time = text_duration(clock_now() - started);
    if (crew->command.count)
        progress_say("%zu run%s of the build %s", count, text_plural(count), crew->name);
    else
        progress_say("%zu run%s of the target in %s", count, text_plural(count), time);
}
