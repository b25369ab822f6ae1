/* Takes the place of the target's main(): sets the agent up as igor directs, then runs the target
 * in each forked child. */
#include "agent/agent.h"
#include "agent/hooks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef int main_function(int argc, char **argv, char **environment);
typedef int fuzz_function(const uint8_t *data, size_t size);
typedef int initialize_function(int *argc, char ***argv);
typedef int start_function(main_function *main, int argc, char **argv, void *init, void *fini,
                           void *loader_fini, void *stack_end);

start_function __libc_start_main;

struct agent_shared *shared;

static main_function *target_main;
static fuzz_function *fuzz_entry;
static char input_path[AGENT_PATH_SIZE];
static bool input_on_stdin;
static volatile bool in_fuzz_entry;

/* Programs that the target starts should not load the agent. */
static void leave_preload_list(void)
{
    enum { LENGTH = sizeof AGENT_LIBRARY_PATH - 1 };
    char *list = getenv("LD_PRELOAD");
    for (char *at = list; at && *at; at++) {
        if (!same_bytes((const uint8_t *)at, (const uint8_t *)AGENT_LIBRARY_PATH, LENGTH))
            continue;
        const char *rest = at + LENGTH + (at[LENGTH] == ':');
        at -= !*rest && at > list;
        while ((*at++ = *rest++))
            continue;
        return;
    }
}

#define ADDRESS_OF(function) ((uint64_t)(function))

static void map_shared(void)
{
    long size = SYS(lseek, AGENT_SHARED_FD, 0, SEEK_END);
    long address = SYS(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, AGENT_SHARED_FD, 0);
    if (address < 0)
        SYS(exit_group, EXIT_FAILURE);
    shared = (struct agent_shared *)address;
    const uint64_t functions[AGENT_FUNCTION_COUNT] = {AGENT_FUNCTIONS(ADDRESS_OF)};
    copy_bytes(shared->functions, functions, sizeof functions);
    SYS(close, AGENT_SHARED_FD);
    SYS(close, AGENT_LIBRARY_FD);
}

/* To libFuzzer, a target that calls exit() while it has an input has crashed. */
static void on_target_exit(void)
{
    if (!in_fuzz_entry)
        return;
    capture_exit();
    SYS(exit_group, EXIT_FAILURE);
}

static void prepare(const struct agent_message *message, int *argc, char ***argv)
{
    copy_text(input_path, message->path, sizeof input_path);
    modules_list(&shared->at_start);
    uint64_t bias = shared->at_start.items[0].bias;
    if (message->a)
        fuzz_entry = (fuzz_function *)(bias + message->a);
    if (message->b)
        ((initialize_function *)(bias + message->b))(argc, argv);
    if (fuzz_entry)
        atexit(on_target_exit);
    modules_list(&shared->at_start);
}

/* Descriptors are given out from the lowest, so those of a constructor are among the first. */
static bool has_open_files(void)
{
    enum { FIRST_FEW = 16 };
    for (int fd = STDERR_FILENO + 1; fd < FIRST_FEW; fd++)
        if (SYS(fcntl, fd, F_GETFD) >= 0)
            return true;
    return false;
}

static void follow_setup(int *argc, char ***argv)
{
    static struct agent_message message;
    for (int failure = 0;;) {
        int fd = server_receive(&message);
        if (message.type == AGENT_LOAD) {
            dlopen(message.path, RTLD_LAZY);
        } else if (message.type == AGENT_PREPARE) {
            prepare(&message, argc, argv);
            server_send(AGENT_READY, 0, 0);
        } else if (message.type == AGENT_INSTALL) {
            failure = failure ?: modules_install(&shared->at_start.items[message.a], fd);
            SYS(close, fd);
        } else {
            input_on_stdin = fd >= 0;
            SYS(dup2, fd, STDIN_FILENO);
            SYS(close, fd);
            lanes_prepare(message.b);
            capture_prepare();
            throws_prepare();
            signals_take_over();
            server_send(AGENT_READY, failure, has_open_files());
            return;
        }
    }
}

/* As libFuzzer does, gives the input a heap block of its exact size, so that overreads show. */
static int run_fuzz_entry(void)
{
    long fd = SYS(open, input_path, O_RDONLY), size = SYS(lseek, fd, 0, SEEK_END);
    uint8_t *data = size < 0 ? NULL : malloc(size);
    if (!data || SYS(pread64, fd, data, size, 0) != size)
        SYS(exit_group, EXIT_FAILURE);
    SYS(close, fd);
    if (hooks.msan_unpoison)
        hooks.msan_unpoison(data, size);
    in_fuzz_entry = true;
    fuzz_entry(data, size);
    in_fuzz_entry = false;
    free(data);
    return EXIT_SUCCESS;
}

/* Works far down the stack, so that the target's uninitialized variables hold what they would in a
 * plain run, and not what the server's earlier runs happened to leave. */
static __attribute__((noinline)) void serve(int *argc, char ***argv)
{
    char untouched[128 << 10];
    __asm__ volatile("" : : "r"(untouched));
    leave_preload_list();
    map_shared();
    modules_list(&shared->at_start);
    server_send(AGENT_HELLO, (char *)&thread - (char *)__builtin_thread_pointer(),
                (uint64_t)target_main);
    follow_setup(argc, argv);
    server_serve();
}

static int agent_main(int argc, char **argv, char **environment)
{
    serve(&argc, &argv);
    suffix_apply(input_path, argv);
    if (input_on_stdin)
        SYS(lseek, STDIN_FILENO, 0, SEEK_SET);
    lanes_begin_run();
    patches_begin_run();
    return fuzz_entry ? run_fuzz_entry() : target_main(argc, argv, environ);
}

EXPORT int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini,
                             void *loader_fini, void *stack_end)
{
    start_function *next = dlsym(RTLD_NEXT, "__libc_start_main");
    /* A program that one of the target's constructors starts has our descriptors too. */
    bool is_target = SYS(getsid, 0) == SYS(getpid) && SYS(fcntl, AGENT_SOCKET_FD, F_GETFD) >= 0;
    target_main = main;
    return next(is_target ? agent_main : main, argc, argv, init, fini, loader_fini, stack_end);
}
