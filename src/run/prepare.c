#include "run/prepare.h"

#include "base/file.h"
#include "base/text.h"
#include "run/shortcuts.h"
#include "run/tracing.h"
#include "target/build.h"
#include "target/identity.h"
#include "target/launch.h"

#include <sys/inotify.h>
#include <unistd.h>

static struct error *prepare(struct target *target)
{
    TRY(launch_read(target));
    if (!(target->folder = getcwd(NULL, 0)))
        return error_os("cannot find the current folder");
    TRY(janitor_create(target->options.input_file, &target->janitor));
    if ((target->watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        return error_os("cannot start inotify (see fs.inotify.max_user_instances)");
    target->confinement = (struct confinement){
        target->options.is_unconfined, .folder = target->folder,
        .scratch = target->janitor->scratch, .input_file = target->options.input_file};
    TRY(confinement_init(&target->confinement));
    identity_begin(target);
    if (target->options.libraries)
        vec_each (library, target->options.libraries)
            vec_push(&target->libraries, xstrdup(*library));
    vec_sort(&target->libraries, compare_strings);
    build_recognize(target);
    const struct image *image = program_executable(target->program)->image;
    if (image && image->is_32_bit)
        target->untraced_reason = xstrdup("it is a 32-bit program; build it for x86-64");
    else
        TRY(tracing_prepare(target));
    identity_finish(target);
    return NULL;
}

struct error *target_create(const struct target_options *options, struct target **ret)
{
    struct target *target = xcalloc(1, sizeof *target);
    target->options = *options;
    target->agent_library = target->watcher = -1;
    target->shortcuts = shortcuts_create();
    pthread_mutex_init(&target->lock, NULL);
    struct error *error = prepare(target);
    if (error)
        target_destroy(target);
    else
        *ret = target;
    return error;
}

void target_destroy(struct target *target)
{
    if (!target)
        return;
    vec_each (traced, &target->traced) {
        for (size_t i = 0; i < COUNT_OF(traced->copies); i++)
            copy_destroy(traced->copies[i]);
    }
    vec_free(&target->traced);
    janitor_destroy(target->janitor);
    program_destroy(target->program);
    used_files_destroy(target->used_files);
    file_close(&target->agent_library);
    file_close(&target->watcher);
    free(target->folder);
    strings_free(&target->variables);
    strings_free(&target->flags);
    strings_free(&target->late_libraries);
    strings_free(&target->libraries);
    shortcuts_destroy(target->shortcuts);
    confinement_deinit(&target->confinement);
    map_each (entry, &target->causes)
        free((void *)entry->value);
    map_free(&target->causes);
    map_free(&target->lengths);
    pthread_mutex_destroy(&target->lock);
    free(target->untraced_reason);
    free(target->path);
    free(target);
}

struct error *target_copy(const struct target *target, struct traced_module *traced,
                          enum run_mode mode, const u64s_t *blocks)
{
    const struct module *module = traced->module;
    struct copy_options options = {target->thread_offset, module->first_block, blocks,
                                   mode == RUN_PATCHED};
    copy_destroy(TAKE(traced->copies[mode]));
    return module->is_large && !module->code->instructions.count
               ? NULL
               : copy_create(module->code, &options, &traced->copies[mode]);
}

struct error *target_prepare_steps(struct target *target, const u64s_t *blocks)
{
    vec_each (traced, &target->traced)
        for (enum run_mode mode = RUN_STEPPED; mode <= RUN_PATCHED; mode++)
            TRY(target_copy(target, traced, mode, blocks));
    return NULL;
}
