#include "target/target.h"

#include "base/file.h"
#include "base/text.h"
#include "target/build.h"

#include <sys/stat.h>
#include <unistd.h>

static struct error *check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return error_os("no such target; give the path of the program after '--'. %s", path);
    if (!S_ISREG(status.st_mode))
        return error_create("the target %s is not a file; give the program itself after '--'",
                            path);
    if (access(path, X_OK))
        return error_create("the target %s is not executable; try chmod +x", path);
    return NULL;
}

struct error *target_find(const char *name, char **ret)
{
    if (strchr(name, '/')) {
        *ret = xstrdup(name);
        return check_executable(name);
    }
    AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = path_join(*folder ? folder : ".", name);
        if (!access(path, X_OK) && !folder_exists(path)) {
            *ret = TAKE(path);
            return NULL;
        }
    }
    return error_create("no such target: %s is not on the PATH; give its path, as in ./%s", name,
                        name);
}

struct error *target_check(char *const *command)
{
    AUTO_FREE char *path = NULL;
    return target_find(command[0], &path);
}

void target_note_libraries(struct target *target, const place_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (frames[i] == place_address(frames[i]))
            continue;
        const struct module *module = program_module_at(target->program, frames[i]);
        bool is_wanted = module && !module->code && !(module->image && module->image->is_32_bit) &&
                         !build_is_host(target, module);
        pthread_mutex_lock(&target->lock);
        if (is_wanted && !strings_contain(&target->libraries, module->path))
            vec_push(&target->libraries, xstrdup(module->path));
        pthread_mutex_unlock(&target->lock);
    }
}

bool target_found_libraries(struct target *target)
{
    pthread_mutex_lock(&target->lock);
    bool found = target->libraries.count >
                 (target->options.libraries ? target->options.libraries->count : 0);
    pthread_mutex_unlock(&target->lock);
    return found;
}
