/* Each case changes the state of its process, and `inspect` prints that state. After a "!" in the
 * input, the case ends in a crash. */
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 300, SIZE = PAGES * PAGE, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };

static int *volatile nowhere;
static _Alignas(PAGE) char zeros[SIZE], from_file[8 * PAGE] = {[5 * PAGE] = 5};
static _Alignas(PAGE) const char constants[PAGE] = {3};
static __thread int own = 7;
static char *early_block, *early_mapping, *reserve;

__attribute__((constructor)) static void set_up(void)
{
    early_block = memset(malloc(100), 1, 100);
    early_mapping = memset(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, FLAGS, -1, 0), 2, SIZE);
    reserve = mmap(NULL, SIZE, PROT_NONE, FLAGS, -1, 0);
}

static unsigned sum(const volatile char *bytes, size_t size)
{
    unsigned total = 0;
    for (size_t i = 0; i<size; i += size> PAGE ? PAGE : 1)
        total = total * 31 + bytes[i];
    return total;
}

static char *open_reserve(void)
{
    return mmap(reserve, SIZE, PROT_READ | PROT_WRITE, FLAGS | MAP_FIXED, -1, 0);
}

__attribute__((no_sanitize("address"))) KEPT unsigned deep_stack(int fill)
{
    volatile char *far = (char *)__builtin_frame_address(0) - (1 << 20);
    return fill ? *far = fill : *far;
}

KEPT void inspect(void)
{
    struct sigaction action;
    sigset_t mask, pending;
    struct stat output;
    char folder[256];
    int ends[2];
    sigaction(SIGUSR1, NULL, &action);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigpending(&pending);
    fprintf(stderr, "signals %d %d %d; ", action.sa_handler == SIG_DFL, sigismember(&mask, SIGUSR2),
            sigismember(&pending, SIGUSR2));
    fprintf(stderr, "memory %u %u %u %u %u %d %u; ", sum(zeros, SIZE),
            sum(from_file, sizeof from_file), sum(early_block, 100), sum(early_mapping, SIZE),
            sum(constants, PAGE), own, deep_stack(0));
    fprintf(stderr, "places %p %p %p %p; ", malloc(10), malloc(SIZE), sbrk(0),
            mmap(NULL, PAGE, PROT_READ, FLAGS, -1, 0));
    pipe(ends);
    fprintf(stderr, "descriptors %d %d; ", ends[0], fstat(1, &output) ?: S_ISCHR(output.st_mode));
    fprintf(stderr, "reserve %d ", faccessat(AT_FDCWD, reserve, F_OK, 0) && errno == EFAULT);
    fprintf(stderr, "%u; ", sum(open_reserve(), SIZE));
    fprintf(stderr, "others %d %s %s", fegetround(), getcwd(folder, sizeof folder), getenv("LEFT"));
}

KEPT void globals(void)
{
    memset(zeros, 9, SIZE);
    from_file[5 * PAGE] = early_mapping[7 * PAGE] = own = 9;
    deep_stack(9);
    setenv("LEFT", "over", 1);
    fesetround(FE_UPWARD);
}

/* The kernel writes, and the faults in a new mapping could hide that. */
KEPT void reads_into_globals(void)
{
    memset(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, FLAGS, -1, 0), 9, SIZE);
    read(open("/dev/urandom", O_RDONLY), zeros + 200 * PAGE, 2 * PAGE);
}

KEPT void heap(void)
{
    free(early_block);
    for (size_t size = 1; size < 4 * SIZE; size *= 2)
        nowhere = memset(malloc(size), 9, size);
    nowhere = NULL;
}

KEPT void mappings(void)
{
    mremap(mmap(NULL, PAGE, PROT_READ, FLAGS, -1, 0), PAGE, SIZE, MREMAP_MAYMOVE);
    mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
    memset(open_reserve(), 9, SIZE);
    if (sum(open_reserve(), SIZE))
        abort();
    reserve[PAGE] = 9;
    mprotect(reserve, SIZE, PROT_READ);
}

KEPT void discards(void)
{
    madvise(early_mapping, 2 * PAGE, MADV_DONTNEED);
    madvise(early_mapping + 4 * PAGE, SIZE - 4 * PAGE, MADV_DONTNEED);
    if (early_mapping[PAGE] || !early_mapping[2 * PAGE] || early_mapping[SIZE - 1])
        abort();
}

KEPT void unprotects(void)
{
    mprotect((void *)constants, PAGE, PROT_READ | PROT_WRITE);
    *(volatile char *)constants = 9;
    mprotect(zeros, PAGE, PROT_NONE);
}

KEPT void descriptors(void)
{
    int ends[2];
    pipe(ends);
    dup2(ends[1], 1);
    dup2(ends[1], 300);
    close(2);
}

static void ignore(int number)
{
}

KEPT void signals(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    signal(SIGUSR1, ignore);
    raise(SIGUSR1);
}

KEPT void leaves_a_signal(void)
{
    signals();
    raise(SIGUSR2);
}

KEPT void leaves_a_thread(void)
{
    pthread_create(&(pthread_t){0}, NULL, (void *(*)(void *))pause, NULL);
}

KEPT void leaves_a_child(void)
{
    pid_t child;
    posix_spawn(&child, "/bin/sleep", NULL, NULL, (char *[]){"sleep", "100", NULL}, NULL);
}

KEPT void unmaps(void)
{
    munmap(early_mapping, SIZE);
}

KEPT void changes_directory(void)
{
    chdir("/");
}

KEPT void closes_all(void)
{
    for (int fd = 3; fd < 300; fd++)
        close(fd);
}

KEPT void loops(void)
{
    for (globals();;)
        zeros[0]++;
}

KEPT void hangs(void)
{
    globals();
    pause();
}

KEPT void tells_file_limit(void)
{
    fprintf(stderr, "[%d]", getdtablesize());
}

KEPT void crash(void)
{
    *nowhere = 1;
}

void run_input(const uint8_t *data, size_t size)
{
    int crashes = size && data[size - 1] == '!';
    size -= crashes;
    CASE(inspect);
    CASE(globals);
    CASE(reads_into_globals);
    CASE(heap);
    CASE(mappings);
    CASE(discards);
    CASE(unprotects);
    CASE(descriptors);
    CASE(signals);
    CASE(leaves_a_signal);
    CASE(leaves_a_thread);
    CASE(leaves_a_child);
    CASE(unmaps);
    CASE(changes_directory);
    CASE(closes_all);
    CASE(loops);
    CASE(hangs);
    CASE(tells_file_limit);
    if (crashes)
        crash();
}
