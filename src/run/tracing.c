#include "run/tracing.h"

#include "arch/x86_64/libfuzzer.h"
#include "base/file.h"
#include "base/text.h"
#include "run/scout.h"
#include "run/server.h"
#include "target/build.h"
#include "target/identity.h"

#include <sys/mman.h>

/* The agent travels inside igor, so that igor is one file to install. */
__asm__(".pushsection .rodata\n"
        "agent_start: .incbin \"" AGENT_FILE "\"\n"
        "agent_end: .popsection");
extern const char agent_start[], agent_end[];

static struct error *unpack_agent(struct target *target)
{
    target->agent_library = memfd_create("igor-agent", MFD_CLOEXEC);
    if (target->agent_library < 0 || !file_write_all(target->agent_library, agent_start,
                                                     (uintptr_t)agent_end - (uintptr_t)agent_start))
        return error_os("cannot unpack igor's agent");
    return NULL;
}

static struct error *trace_module(struct target *target, struct module *module)
{
    if (module->code || !module->own_functions.count || build_is_host(target, module))
        return NULL;
    if (module->is_large)
        scout_recall(target, module);
    TRY(program_decode(target->program, module));
    vec_push(&target->traced, {module});
    return target_copy(target, vec_last(&target->traced), RUN_TRACED, NULL);
}

/* The system's libraries count as own code only once a crash's stack passes through them. */
static bool is_system_library(const char *path)
{
    static const char *const folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", NULL};
    return text_starts_any(path, folders);
}

static struct error *trace_modules(struct target *target, const struct server *server)
{
    AUTO(strings_free) strings_t loaded = {0};
    vec_each (library, &server->modules) {
        struct module *module = library->module;
        vec_push(&loaded, xstrdup(module->path));
        if (!module->tag || !is_system_library(module->path))
            TRY(error_wrap(trace_module(target, module), "%s", module->path));
    }
    vec_each (path, &target->libraries) {
        struct module *module = program_module(target->program, *path);
        if (!strings_contain(&loaded, *path)) {
            if (!module->image || module->image->is_dynamic) /* a program that the target runs */
                continue;
            vec_push(&target->late_libraries, xstrdup(*path));
        }
        TRY(error_wrap(trace_module(target, module), "%s", *path));
    }
    if (!target->traced.count && target->hosts_extensions)
        return error_create("it is Python, and no crash passes through a C extension");
    return target->traced.count ? NULL : error_create("none of its own functions were found");
}

static struct error *trace_through(struct target *target, struct server *server)
{
    const struct image *image = program_executable(target->program)->image;
    vec_each (library, &server->modules)
        if (library->module->tag)
            build_add_module(target, library->module);
    identity_add_loaded(target, &server->shared->at_start);
    target->thread_offset = server->thread_offset;
    if (target->is_libfuzzer && !target->fuzz_entry) {
        target->fuzz_entry = libfuzzer_find_entry(image, server->main_address);
        target->fuzz_initialize = libfuzzer_find_initializer(image, server->main_address);
    }
    if (target->is_libfuzzer && !target->fuzz_entry)
        return error_create("its LLVMFuzzerTestOneInput was not found; build it with symbols");
    TRY(trace_modules(target, server));
    return server_install(server);
}

static struct error *try_tracing(struct target *target)
{
    const struct image *image = program_executable(target->program)->image;
    if (target->is_wrapper)
        return error_create("it is %s; name the program that it runs as the target instead",
                            image ? "a launcher" : "a script, or not an x86-64 program");
    vec_each (section, &image->sections)
        if (!strcmp(section->name, ".go.buildinfo"))
            return error_create("it is a Go program, whose panics go by their kind and place");
    if (!image->is_dynamic)
        return error_create("it is linked statically; link it without -static");
    AUTO(sandbox_deinit) struct sandbox sandbox;
    AUTO(input_file_free) struct input_file input;
    sandbox_init(&sandbox, &target->confinement, 0);
    input_file_init(&input, target, &sandbox);
    TRY(input_file_write(&input, &(bytes_t){0}));
    struct server_spec spec = {target, &input, &target->janitor->groups[0]};
    AUTO(server_stop) struct server server = {0};
    struct error *error = server_greet(&server, &spec) ?: trace_through(target, &server);
    target->dies_at_start = error && !server.process.pid;
    return error;
}

struct error *tracing_prepare(struct target *target)
{
    TRY(unpack_agent(target));
    vec_each (path, &target->libraries)
        build_add_module(target, program_module(target->program, *path));
    struct error *error = try_tracing(target);
    /* A shortage says nothing about the target, and must not change how its inputs are judged. */
    if (!error || error->kind == ERROR_INTERRUPTED || error_is_shortage(error))
        return error;
    target->untraced_reason = TAKE(error->message);
    error_destroy(error);
    return NULL;
}
