#include "base/file.h"
#include "cli/running.h"
#include "inputs/findings.h"
#include "lab.h"

#include <fcntl.h>
#include <unistd.h>

static const struct {
    const char *name;
    struct error *(*run)(struct lab *lab);
} experiments[] = {
    {"omissions", experiment_omissions},
    {"guards", experiment_guards},
    {"splits", experiment_splits},
};

struct error *lab_triage(const struct lab *lab, const char *folder, struct triage_options options)
{
    /* Stored work is only reused under the limits that it was done with: igor's defaults. */
    struct running running;
    running_init(&running);
    options.folder = folder;
    options.target = running.target;
    options.target.command = lab->command;
    options.target.timeout_is_default = options.target.memory_limit_is_default = true;
    options.workers = running.workers;
    options.effort = 10;
    options.expects_quiet = true;
    TRY(method_parse("root-cause", &options.method));
    /* A triage prints its table on standard output, which is for the experiment here. */
    AUTO_CLOSE int out = dup(STDOUT_FILENO), null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (out < 0 || null < 0 || fflush(stdout) || dup2(null, STDOUT_FILENO) < 0)
        return error_os("cannot set standard output aside");
    struct error *error = triage_run(&options, &(struct findings){0}, &(struct triage_news){0});
    dup2(out, STDOUT_FILENO);
    return error;
}

struct error *lab_open(struct lab *lab)
{
    enum { TIMEOUT = 10, MEMORY_LIMIT = 2048, WORKERS = 2 };
    TRY(folder_list(lab->folder, &lab->names));
    struct target_options options = {lab->command, NULL, TIMEOUT, MEMORY_LIMIT};
    return workers_init(&lab->workers, &options, WORKERS);
}

struct error *lab_run(const struct lab *lab, size_t index, struct runner *runner, bytes_t *input,
                      const struct run **ret)
{
    AUTO_FREE char *path = path_join(lab->folder, lab->names.items[index]);
    TRY(file_read(path, MAX_INPUT_SIZE, input));
    return runner_run(runner, &(struct run_request){input, RUN_TRACED}, ret);
}

static struct error *run(struct lab *lab, int argc, char **argv)
{
    for (size_t i = 0; argc > 3 && i < COUNT_OF(experiments); i++)
        if (!strcmp(argv[1], experiments[i].name)) {
            lab->folder = argv[2];
            lab->command = argv + 3;
            return experiments[i].run(lab);
        }
    return error_usage("usage: igor-lab omissions|guards|splits FOLDER TARGET [ARG...]");
}

int main(int argc, char **argv)
{
    struct lab lab = {0};
    struct error *error = run(&lab, argc, argv);
    workers_deinit(&lab.workers);
    strings_free(&lab.names);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
