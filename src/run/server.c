#include "run/server.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "elf/own_code.h"
#include "target/build.h"
#include "target/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_TRIES = 8, /* older sanitizers die now and then at start-up under high ASLR entropy */
    START_SECONDS = 20,
    STOP_MS = 2000,
    POLL_MS = 50,
};

static bool send_message(struct server *server, const struct agent_message *message, int fd)
{
    return channel_send_all(server->origin.socket, message, fd);
}

static void send_path(struct server *server, struct agent_message message, const char *path)
{
    snprintf(message.path, sizeof message.path, "%s", path);
    send_message(server, &message, -1);
}

static struct error *await_answer(struct server *server, struct agent_message *ret)
{
    AUTO_VEC bytes_t output = {0};
    for (double deadline = clock_now() + START_SECONDS + server->spec.target->options.timeout;
         clock_now() < deadline;) {
        struct pollfd waits[] = {{server->origin.socket, POLLIN}, {server->process.errors, POLLIN}};
        poll(waits, 2, POLL_MS);
        TRY(interrupt_check());
        process_read_errors(&server->process, &output);
        if (!waits[0].revents)
            continue;
        if (channel_receive(server->origin.socket, ret))
            return NULL;
        AUTO_FREE char *status = process_describe_status(process_end(&server->process, NULL));
        return error_create("it ended with %s before igor's agent could take over", status);
    }
    errno = ETIMEDOUT;
    return error_os("igor's agent did not answer");
}

static struct error *map_shared(struct server *server, int fd)
{
    size_t size =
        AGENT_HEADER_SIZE + AGENT_LANES * agent_lane_size(server->spec.mode == RUN_STEPPED);
    /* Sealed, or a target that shrank the file could make igor fault. */
    if (fd < 0 || ftruncate(fd, (off_t)size) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
        return error_os("cannot create shared memory");
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        return error_os("cannot map shared memory");
    server->shared = shared;
    server->shared_size = size;
    return NULL;
}

static struct error *launch(struct server *server)
{
    const struct target *target = server->spec.target;
    AUTO_CLOSE int memory = memfd_create("igor-shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    TRY(map_shared(server, memory));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_os("cannot create a socket pair");
    server->origin.socket = ends[0];
    AUTO_CLOSE int agent_end = ends[1];
    AUTO(strings_free) strings_t arguments = {0};
    AUTO(strings_free) strings_t environment = {0};
    target_arguments(target, server->spec.input->stem, &arguments);
    AUTO(strings_free) strings_t variables = {0};
    target_variables(target, server->spec.input->stem, &variables);
    environment_build(&variables,
                      &(struct environment_spec){.with_agent = true,
                                                 .may_return_null = target->may_return_null,
                                                 .perturbs_heap = target->options.is_for_honggfuzz,
                                                 .temporary = server->spec.input->sandbox->folder},
                      &environment);
    struct process_spec spec = {target->path,
                                arguments.items,
                                environment.items,
                                .agent_fds = (int[]){target->agent_library, agent_end, memory},
                                .fixed_layout = true,
                                .watched = server->spec.watched,
                                .sandbox = server->spec.input->sandbox,
                                .used_files = target->used_files};
    return process_start(&spec, &server->process);
}

struct error *server_greet(struct server *server, const struct server_spec *spec)
{
    struct agent_message hello = {0};
    for (int tries = 1;; tries++) {
        *server = (struct server){*spec, .process.errors = -1, .process.printed = -1,
                                  .origin.socket = -1};
        TRY(launch(server));
        struct error *error = await_answer(server, &hello);
        if (!error)
            break;
        if (server->process.pid || tries == START_TRIES)
            return error;
        error_destroy(error);
        server_stop(server);
    }
    server_read_modules(server, &server->shared->at_start, &server->modules);
    server->thread_offset = (int32_t)hello.a;
    server->main_address = hello.b - server->shared->at_start.items[0].bias;
    return NULL;
}

static struct module *listed_module(const struct server *server, const struct agent_modules *list,
                                    uint32_t index)
{
    struct program *program = server->spec.target->program;
    AUTO_FREE char *path = xmemdup(list->items[index].path, sizeof list->items[index].path);
    if (!index)
        return program_executable(program);
    return own_code_is_runtime_library(path) ? NULL : program_module(program, path);
}

static const struct copy *copy_of(const struct server *server, const struct module *module)
{
    vec_each (traced, &server->spec.target->traced)
        if (traced->module == module)
            return traced->copies[server->spec.mode];
    return NULL;
}

void server_read_modules(const struct server *server, const struct agent_modules *list,
                         loaded_modules_t *ret)
{
    ret->count = 0;
    uint32_t count = list->count;
    for (uint32_t i = 0; i < MIN(count, AGENT_MAX_MODULES); i++) {
        struct module *module = listed_module(server, list, i);
        if (module && module->image)
            vec_push(ret,
                     {list->items[i].bias, module, list->items[i].copy, copy_of(server, module)});
    }
}

static bool has_running_thread(pid_t pid)
{
    AUTO_FREE char *folder = xformat("/proc/%d/task", pid);
    AUTO(strings_free) strings_t threads = {0};
    error_destroy(folder_list(folder, &threads));
    vec_each (thread, &threads) {
        AUTO_FREE char *path = xformat("%s/%s/syscall", folder, *thread);
        AUTO_FCLOSE FILE *file = strtol(*thread, NULL, 10) == pid ? NULL : fopen(path, "re");
        if (file && fgetc(file) == 'r') /* "running", or the number of the call that it waits in */
            return true;
    }
    return false;
}

/* A thread that a constructor started must not be in the code while the agent changes it. */
static void await_threads(const struct server *server)
{
    enum { MOST_MS = 1000 };
    for (int ms = 0; ms < MOST_MS && has_running_thread(server->process.pid); ms++)
        poll(NULL, 0, 1);
}

struct error *server_install(struct server *server)
{
    const struct target *target = server->spec.target;
    struct agent_message answer = {0};
    if (server->thread_offset != target->thread_offset)
        return error_create("the target changed while igor was running it");
    vec_each (path, &target->late_libraries)
        send_path(server, (struct agent_message){AGENT_LOAD}, *path);
    send_path(server,
              (struct agent_message){AGENT_PREPARE, target->fuzz_entry, target->fuzz_initialize},
              server->spec.input->stem);
    TRY(await_answer(server, &answer));
    await_threads(server);
    const struct agent_modules *list = &server->shared->at_start;
    for (uint32_t i = 0; i < MIN(list->count, AGENT_MAX_MODULES); i++) {
        const struct copy *copy = copy_of(server, listed_module(server, list, i));
        if (copy)
            send_message(server, &(struct agent_message){AGENT_INSTALL, i}, copy->fd);
    }
    const struct image *image = program_executable(target->program)->image;
    server->shared->raise_exception = image_find_function(image, AGENT_RAISE_EXCEPTION);
    server->shared->current_exception = image_find_function(image, AGENT_CURRENT_EXCEPTION);
    build_find_hooks(image, server->shared->hooks);
    AUTO_CLOSE int input =
        target_reads_stdin(target) ? open(server->spec.input->path, O_RDONLY | O_CLOEXEC) : -1;
    if (target_reads_stdin(target) && input < 0)
        return error_os("cannot open the input");
    send_message(server, &(struct agent_message){AGENT_START, 0, server->spec.mode == RUN_STEPPED},
                 input);
    TRY(await_answer(server, &answer));
    errno = (int)answer.a;
    if (answer.a)
        return error_os("its instrumented copy could not be mapped");
    server->has_open_files = answer.b;
    server_read_modules(server, list, &server->modules);
    /* From here on it ends by itself when igor goes, after ending its own children. */
    *server->spec.watched = 0;
    return NULL;
}

/* Takes `folder`. */
static size_t count_entries(char *folder)
{
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(folder, &names));
    free(folder);
    return names.count;
}

bool server_is_unfit_to_fork(const struct server *server)
{
    struct sandbox *sandbox = server->spec.input->sandbox;
    bool has_input = text_starts(server->spec.input->path, sandbox->folder);
    return server->has_open_files || sandbox_has_changes(sandbox) ||
           count_entries(xformat("/proc/%d/task", server->process.pid)) > 1 ||
           count_entries(xstrdup(sandbox->folder)) > has_input;
}

void server_stop(struct server *server)
{
    if (!server->shared)
        return;
    bool is_serving = server->process.pid && !*server->spec.watched;
    shutdown(server->origin.socket, SHUT_WR);
    if (is_serving)
        poll(&(struct pollfd){server->origin.socket, 0}, 1, STOP_MS);
    origin_close(&server->origin);
    process_end(&server->process, NULL);
    munmap(server->shared, server->shared_size);
    vec_free(&server->modules);
    *server = (struct server){0};
}

place_t loaded_modules_place(const loaded_modules_t *modules, uint64_t address)
{
    vec_each (loaded, modules) {
        struct range extent = loaded->module->image->extent;
        uint64_t offset = address - loaded->bias;
        if (offset >= extent.start && offset < extent.end)
            return loaded->module->tag | place_address(offset);
    }
    return 0;
}

void server_read_stack(const struct server *server, const uint64_t *frames, size_t count,
                       u64s_t *ret)
{
    AUTO_VEC loaded_modules_t late = {0};
    if (server->shared->loaded_late)
        server_read_modules(server, &server->shared->at_crash, &late);
    for (size_t i = 0; i < count; i++) {
        place_t place = loaded_modules_place(&server->modules, frames[i])
                            ?: loaded_modules_place(&late, frames[i]);
        if (place)
            vec_push(ret, place);
    }
}
