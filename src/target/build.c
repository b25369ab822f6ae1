#include "target/build.h"

#include "base/file.h"
#include "base/text.h"
#include "target/command.h"
#include "target/environment.h"
#include "target/launch.h"

static bool calls_any(const struct image *image, struct range function, const u64s_t *callees)
{
    enum { CALL = 0xe8, JUMP = 0xe9, SIZE = 5 };
    size_t size = function.end - function.start;
    const uint8_t *code = image_bytes(image, function.start, size);
    for (size_t i = 0; code && i + SIZE <= size; i++) {
        if (code[i] != CALL && code[i] != JUMP)
            continue;
        int32_t distance;
        memcpy(&distance, code + i + 1, sizeof distance);
        if (set_contains(callees, function.start + i + SIZE + distance))
            return true;
    }
    return false;
}

/* A runtime that is linked in defines much that the build does not use: ASan's holds UBSan's. */
static bool uses(const struct module *module, const char *prefix)
{
    const struct image *image = module->image;
    vec_each (name, &image->undefined)
        if (text_starts(*name, prefix))
            return true;
    AUTO_VEC u64s_t callees = {0};
    vec_each (symbol, &image->functions)
        if (text_starts(symbol->name, prefix))
            vec_push(&callees, symbol->start);
    set_normalize(&callees);
    vec_each (function, &module->own_functions)
        if (callees.count && calls_any(image, *function, &callees))
            return true;
    return false;
}

static unsigned sanitizers_of(const struct module *module)
{
    static const struct {
        const char *function;
        unsigned bits;
    } signs[] = {
        {"__asan_init", SANITIZER_ADDRESS | SANITIZER_LEAK},
        {"__msan_init", SANITIZER_MEMORY},
        {"__tsan_init", SANITIZER_THREAD},
        {"__lsan_init", SANITIZER_LEAK},
        {"__hwasan_init", SANITIZER_HWADDRESS},
    };
    unsigned bits = uses(module, "__ubsan_handle_") ? SANITIZER_UNDEFINED : 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        bits |= image_mentions(module->image, signs[i].function) ? signs[i].bits : 0;
    return bits;
}

void build_add_module(struct target *target, const struct module *module)
{
    if (!module->image)
        return;
    unsigned bits = sanitizers_of(module);
    bool skips_leaks =
        environment_skips_leaks(&target->variables) || command_flag(target, "detect_leaks", 1) == 0;
    target->sanitizers |= skips_leaks ? bits & ~SANITIZER_LEAK : bits;
    if (bits & SANITIZER_ADDRESS)
        target->may_define_twice |= module->tag || uses(module, "dlopen") ||
                                    uses(module, "__interceptor_dlopen") ||
                                    uses(module, "___interceptor_dlopen");
}

bool build_is_host(const struct target *target, const struct module *module)
{
    return target->hosts_extensions && module->image &&
           (!module->tag || image_find_function(module->image, "Py_Initialize") ||
            strstr(module->path, "/atheris/") || strstr(module->path, "san_with_fuzzer."));
}

bool build_hides_asan(const struct image *image)
{
    return !image_mentions(image, "__asan_init") &&
           image_has_string(image, "ERROR: AddressSanitizer: %s on address");
}

/* A linker that folds identical functions gives an empty hook the address of others. */
static bool is_folded(const struct image *image, const struct symbol *symbol)
{
    const struct symbol *first = image->functions.items, *last = vec_last(&image->functions);
    return (symbol > first && symbol[-1].start == symbol->start) ||
           (symbol < last && symbol[1].start == symbol->start);
}

#define NAME_OF(hook) "__" #hook

void build_find_hooks(const struct image *image, uint64_t ret[AGENT_HOOK_COUNT])
{
    static const char *const names[] = {AGENT_HOOKS(NAME_OF)};
    memset(ret, 0, AGENT_HOOK_COUNT * sizeof *ret);
    vec_each (symbol, &image->functions)
        for (size_t i = 0; text_starts(symbol->name, "__") && i < COUNT_OF(names); i++)
            if (!strcmp(symbol->name, names[i]) && !is_folded(image, symbol))
                ret[i] = symbol->start;
}

/* The program behind a launcher, or NULL. */
static const struct module *find_launched(const struct target *target)
{
    if (target->program_word == target->first_word)
        return NULL;
    const struct module *module =
        program_module(target->program, target->options.command[target->program_word]);
    return module->image ? module : NULL;
}

bool build_may_have(const struct target *target, enum runtime runtime)
{
    static const char *const interpreters[] = {"python", "pypy", "java", "jazzer", "node", NULL};
    const struct module *executable = program_executable(target->program);
    if (target->is_wrapper || (runtime == RUNTIME_INTERPRETER && target->has_python))
        return true;
    if (runtime == RUNTIME_INTERPRETER)
        return text_starts_any(path_name(executable->path), interpreters);
    return image_has_string(executable->image,
                            runtime == RUNTIME_GO ? "GOTRACEBACK" : "RUST_BACKTRACE");
}

static void recognize_fuzzer(struct target *target, const struct image *image)
{
    target->is_libfuzzer = image_has_string(image, "ERROR: libFuzzer: deadly signal");
    target->is_afl_driver = image_has_string(image, "AFL_DRIVER_STDERR_DUPLICATE_FILENAME");
    target->may_return_null = image_has_string(image, "__AFL_SHM_ID");
    target->options.is_for_honggfuzz |= image_mentions(image, "hfuzz_trace_");
}

static void adopt_limits(struct target *target)
{
    struct target_options *options = &target->options;
    long seconds = command_flag(target, "timeout", 0);
    long mebibytes = command_flag(target, "rss_limit_mb", 0);
    if (options->timeout_is_default && (double)seconds > options->timeout)
        options->timeout = (double)MIN(seconds, INT32_MAX);
    if (options->memory_limit_is_default && mebibytes > (long)options->memory_limit)
        options->memory_limit = MIN(mebibytes, INT32_MAX);
}

/* An interpreter that was built for no sanitizer and no fuzzer is not what is tested. */
static bool is_plain_python(const struct target *target)
{
    return target->has_python && !target->sanitizers && !target->may_return_null &&
           !target->is_libfuzzer &&
           text_starts(path_name(program_executable(target->program)->path), "python");
}

void build_recognize(struct target *target)
{
    const struct module *executable = program_executable(target->program), *program = executable;
    target->is_wrapper = !executable->image || launch_is_launcher(executable->path);
    if (target->is_wrapper)
        program = find_launched(target);
    target->options.is_for_honggfuzz |= command_mentions(target, HONGGFUZZ_PLACEHOLDER);
    if (program) {
        recognize_fuzzer(target, program->image);
        target->has_python = image_mentions(program->image, "Py_Initialize") ||
                             image_mentions(program->image, "Py_BytesMain");
        build_add_module(target, program);
    }
    target->may_return_null |= target->options.is_for_honggfuzz;
    /* The program that a sanitizer is preloaded into was not built to free all that it allocates.
     */
    unsigned preloaded = environment_preloaded_sanitizers(&target->variables) & ~SANITIZER_LEAK;
    target->hosts_extensions =
        is_plain_python(target) && (preloaded || command_mentions(target, ".py"));
    target->sanitizers |= preloaded;
    adopt_limits(target);
    target->knows_sanitizers = program;
    target->takes_path = command_mentions(target, PLACEHOLDER) ||
                         command_mentions(target, HONGGFUZZ_PLACEHOLDER) || target->is_afl_driver ||
                         target->options.input_file;
    /* Behind a script there may be anything. */
    target->can_find_leaks = (!program || image_mentions(program->image, "__asan_") ||
                              image_mentions(program->image, "__lsan_")) &&
                             command_flag(target, "detect_leaks", 1);
    if (target->is_wrapper)
        return;
    target->has_sanitizer =
        target->sanitizers & (SANITIZER_ADDRESS | SANITIZER_MEMORY | SANITIZER_THREAD);
    if (target->is_libfuzzer) {
        target->fuzz_entry = image_find_function(executable->image, "LLVMFuzzerTestOneInput");
        target->fuzz_initialize = image_find_function(executable->image, "LLVMFuzzerInitialize");
    }
}
