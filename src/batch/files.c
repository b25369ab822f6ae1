#include "batch/files.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/progress.h"
#include "run/scout.h"

#include <fnmatch.h>

/* Two instances of a fuzzer use the same names, so a later input gets a number after its own. */
static char *choose_name(const char *path, struct map *own_names, struct map *given)
{
    const char *name = path_name(path);
    if (map_add(given, hash_text(0, name)))
        return xstrdup(name);
    for (unsigned number = 2;; number++) {
        AUTO_FREE char *numbered = xformat("%s.%u", name, number);
        if (!map_find(own_names, hash_text(0, numbered)) &&
            map_add(given, hash_text(0, numbered))) {
            progress_say("%s shares its name with another input, so it is written as %s", path,
                         numbered);
            return TAKE(numbered);
        }
    }
}

static struct error *name_outputs(struct batch_files *files)
{
    AUTO(map_free) struct map names = {0};
    AUTO(map_free) struct map given = {0};
    AUTO(map_free) struct map locations = {0};
    vec_each (input, &files->findings->inputs) {
        AUTO_FREE char *real = realpath(input->path, NULL);
        map_add(&names, hash_text(0, path_name(input->path)));
        map_add(&locations, hash_text(0, input->location));
        map_add(&locations, hash_text(0, real ?: ""));
    }
    vec_each (input, &files->findings->inputs) {
        AUTO_FREE char *name = choose_name(input->path, &names, &given);
        vec_push(&files->outputs, path_join(files->options->folder, name));
        AUTO_FREE char *location = findings_location(*vec_last(&files->outputs));
        if (map_find(&locations, hash_text(0, location)))
            return error_usage("the output %s would replace an input; give another folder with -o",
                               *vec_last(&files->outputs));
    }
    return NULL;
}

/* The names of side findings are not known before the work, so any of their form counts. */
static struct error *check_outputs(const struct batch_files *files)
{
    vec_each (output, &files->outputs)
        TRY(file_check_replaceable(*output));
    const char *side = files->options->side_folder;
    AUTO(strings_free) strings_t names = {0};
    if (side && folder_exists(side))
        TRY(folder_list(side, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(side, *name);
        if (!fnmatch("side-????????", *name, 0))
            TRY(file_check_replaceable(path));
    }
    return NULL;
}

struct error *batch_files_init(struct batch_files *files, const struct batch_options *options,
                               const struct findings *findings)
{
    *files = (struct batch_files){options, findings};
    TRY(folder_create(options->folder));
    TRY(name_outputs(files));
    TRY(check_outputs(files));
    return workers_init(&files->workers, &options->target, options->workers);
}

void batch_files_deinit(struct batch_files *files)
{
    strings_free(&files->outputs);
    workers_deinit(&files->workers);
}

bool batch_files_read(const struct batch_files *files, size_t index, struct runner *runner,
                      bytes_t *ret)
{
    struct error *error = file_read(files->findings->inputs.items[index].path, MAX_INPUT_SIZE, ret);
    runner_set_input(runner, ret, NULL);
    if (error)
        progress_say("%s", error->message);
    error_destroy(error);
    return !error;
}

static struct error *scout_file(void *context, size_t index, struct runner *runner)
{
    const struct batch_files *files = context;
    AUTO_VEC bytes_t input = {0};
    const struct run *run;
    /* The stage itself will tell of a file that cannot be read. */
    error_destroy(file_read(files->findings->inputs.items[index].path, MAX_INPUT_SIZE, &input));
    runner_set_input(runner, &input, NULL);
    return runner_run(runner, &(struct run_request){&input, RUN_TRACED}, &run);
}

struct error *batch_files_run(struct batch_files *files, const char *stage, worker_task *task,
                              void *context)
{
    for (bool has_changed;;) {
        if (scout_is_needed(files->workers.target))
            TRY(scout_run(&files->workers, files->findings->inputs.count, scout_file, files,
                          &has_changed));
        TRY(workers_run(&files->workers, stage, files->findings->inputs.count, task, context));
        if (!target_found_libraries(files->workers.target))
            return NULL;
        TRY(workers_adopt_libraries(&files->workers));
    }
}
