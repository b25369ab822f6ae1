#include "run/target.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "run/environment.h"
#include "run/tracing.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLACEHOLDER "@@"
#define HONGGFUZZ_PLACEHOLDER "___FILE___"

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

static struct error *find_executable(const char *name, char **ret)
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

/* Only the system's own copies: a shell elsewhere may well be what was fuzzed. */
static bool is_launcher(const char *path)
{
    static const char *const folders[] = {"/bin/", "/usr/bin/", NULL};
    static const char *const names[] = {"sh",   "bash",    "dash",   "zsh",     "env",    "timeout",
                                        "nice", "setarch", "stdbuf", "taskset", "prlimit"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(path_name(path), names[i]))
            return text_starts_any(path, folders);
    return false;
}

struct error *target_check(char *const *command)
{
    AUTO_FREE char *path = NULL;
    return find_executable(command[0], &path);
}

static void recognize_build(struct target *target)
{
    for (char *const *word = target->options.command + 1; *word; word++)
        target->takes_path |= strstr(*word, PLACEHOLDER) || strstr(*word, HONGGFUZZ_PLACEHOLDER);
    const struct image *image = program_executable(target->program)->image;
    target->is_wrapper = !image || is_launcher(program_executable(target->program)->path);
    /* Behind a wrapper there may be anything. */
    target->can_find_leaks =
        target->is_wrapper || image_mentions(image, "__asan_") || image_mentions(image, "__lsan_");
    if (target->is_wrapper)
        return;
    target->is_libfuzzer = image_has_string(image, "ERROR: libFuzzer: deadly signal");
    target->is_afl = image_has_string(image, "__AFL_SHM_ID");
    target->has_sanitizer = image_mentions(image, "__asan_init") ||
                            image_mentions(image, "__msan_init") ||
                            image_mentions(image, "__tsan_init");
    if (target->is_libfuzzer) {
        target->fuzz_entry = image_find_function(image, "LLVMFuzzerTestOneInput");
        target->fuzz_initialize = image_find_function(image, "LLVMFuzzerInitialize");
    }
}

static uint64_t hash_file(uint64_t hash, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    enum { CHUNK = 1 << 20 };
    AUTO_FREE char *chunk = xcalloc(CHUNK, 1);
    for (ssize_t size; (size = read(fd, chunk, CHUNK)) > 0;)
        hash = hash_bytes(hash, chunk, size);
    return hash;
}

static uint64_t compute_identity(const struct target *target)
{
    const struct target_options *options = &target->options;
    uint64_t hash = hash_file(hash_text(environment_hash(), IGOR_VERSION), target->path);
    for (char *const *word = options->command + 1; *word; word++)
        hash = hash_text(hash, *word);
    vec_each (traced, &target->traced)
        if (traced->module->tag)
            hash = hash_file(hash ^ traced->module->tag, traced->module->path);
    vec_each (library, &target->libraries)
        hash = hash_file(hash, *library);
    hash = hash_text(hash, options->suffix ?: "");
    hash = hash_bytes(hash, &options->timeout, sizeof options->timeout);
    return hash_number(hash, options->memory_limit);
}

static struct error *prepare(struct target *target)
{
    TRY(find_executable(target->options.command[0], &target->path));
    TRY(janitor_create(&target->janitor));
    target->program = program_create(target->path);
    if (target->options.libraries)
        vec_each (library, target->options.libraries)
            vec_push(&target->libraries, xstrdup(*library));
    vec_sort(&target->libraries, compare_strings);
    recognize_build(target);
    TRY(tracing_prepare(target));
    target->identity = compute_identity(target);
    return NULL;
}

struct error *target_create(const struct target_options *options, struct target **ret)
{
    struct target *target = xcalloc(1, sizeof *target);
    target->options = *options;
    target->agent_library = -1;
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
        copy_destroy(traced->copy);
        copy_destroy(traced->stepped_copy);
    }
    vec_free(&target->traced);
    janitor_destroy(target->janitor);
    program_destroy(target->program);
    file_close(&target->agent_library);
    strings_free(&target->late_libraries);
    strings_free(&target->libraries);
    pthread_mutex_destroy(&target->lock);
    free(target->untraced_reason);
    free(target->path);
    free(target);
}

struct error *target_prepare_steps(struct target *target, const u64s_t *blocks)
{
    vec_each (traced, &target->traced) {
        struct copy_options options = {target->thread_offset, traced->module->first_block, blocks};
        copy_destroy(TAKE(traced->stepped_copy));
        TRY(copy_create(traced->module->code, &options, &traced->stepped_copy));
    }
    return NULL;
}

void target_note_libraries(struct target *target, const place_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (frames[i] == place_address(frames[i]))
            continue;
        const struct module *module = program_module_at(target->program, frames[i]);
        pthread_mutex_lock(&target->lock);
        if (module && !module->code && !strings_contain(&target->libraries, module->path))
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

static char *substitute(const char *word, const char *input)
{
    bytes_t out = {0};
    while (*word) {
        size_t matched = text_starts(word, PLACEHOLDER)             ? strlen(PLACEHOLDER)
                         : text_starts(word, HONGGFUZZ_PLACEHOLDER) ? strlen(HONGGFUZZ_PLACEHOLDER)
                                                                    : 0;
        vec_append(&out, matched ? input : word, matched ? strlen(input) : 1);
        word += MAX(matched, 1);
    }
    return text_finish(&out);
}

void target_arguments(const struct target *target, const char *input, strings_t *ret)
{
    vec_push(ret, xstrdup(target->options.command[0]));
    for (char *const *word = target->options.command + 1; *word; word++)
        vec_push(ret, substitute(*word, input));
    if (target->is_libfuzzer && !target->takes_path)
        vec_push(ret, xstrdup(input));
    vec_push(ret, NULL);
}

char *target_shell_command(const struct target *target, const char *input)
{
    AUTO(strings_free) strings_t arguments = {0};
    target_arguments(target, input, &arguments);
    AUTO_FREE char *command = text_shell_command(arguments.items), *word = text_shell_word(input);
    bytes_t out = {0};
    environment_describe(target->is_afl && target->has_sanitizer, &out);
    text_append(&out, "%s", command);
    if (!target->takes_path && !target->is_libfuzzer)
        text_append(&out, " < %s", word);
    return text_finish(&out);
}
