/* Things that targets do to their surroundings. Most then crash in crash(). */
#include "cases.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

extern const char *input_path;

static volatile int sink, zero;
static int *volatile nowhere;

KEPT void crash(void)
{
    sink = *nowhere;
}

/* Runs two blocks or more in each round. */
KEPT void spin(long rounds)
{
    for (long i = 0; i < rounds; i++)
        if (i % 4)
            sink++;
}

KEPT void hangs(void)
{
    for (;;)
        pause();
}

KEPT void loops(void)
{
    for (;;)
        sink++;
}

KEPT void runs_briefly(void)
{
    spin(4000);
}

KEPT void runs_long(void)
{
    spin(40000000);
}

KEPT void *spin_in_thread(void *unused)
{
    spin(40000);
    return NULL;
}

static void run_threads(int count)
{
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, spin_in_thread, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

KEPT void four_threads(void)
{
    run_threads(4);
}

KEPT void many_threads(void)
{
    run_threads(64);
    crash();
}

KEPT void forks(void)
{
    if (!fork()) {
        spin(40000);
        _exit(0);
    }
    wait(NULL);
    crash();
}

KEPT void child_crashes(void)
{
    if (!fork())
        crash();
    wait(NULL);
    exit(1);
}

KEPT void runs_a_shell(void)
{
    if (!system("true"))
        crash();
}

KEPT void daemonizes(void)
{
    int ready[2];
    if (!pipe(ready) && !fork()) {
        if (!daemon(0, 0) && write(ready[1], "", 1))
            hangs();
    }
    if (read(ready[0], &(char){0}, 1))
        crash();
}

KEPT void closes_descriptors(void)
{
    closefrom(0);
    spin(40000);
    crash();
}

KEPT void changes_directory(void)
{
    if (!chdir("/"))
        crash();
}

KEPT void blocks_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    run_threads(1);
    spin(40000);
    crash();
}

KEPT void divides_with_signals_blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    sink = 7 / zero;
}

static void spin_on_signal(int number)
{
    spin(40000);
}

KEPT void suspends(void)
{
    sigset_t mask;
    sigfillset(&mask);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    signal(SIGUSR1, spin_on_signal);
    raise(SIGUSR1);
    sigdelset(&mask, SIGUSR1);
    sigsuspend(&mask);
    crash();
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

KEPT void reraises(void)
{
    signal(SIGSEGV, raise_again);
    spin(40000);
    crash();
}

static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, 1);
}

KEPT void recovers(void)
{
    signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1))
        sink = *nowhere;
}

KEPT void recovers_then_aborts(void)
{
    recovers();
    abort();
}

static volatile sig_atomic_t ticks;

static void tick(int number)
{
    ticks++;
}

/* Exits if a register changes under a timer's signals. */
KEPT void is_interrupted(void)
{
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (ticks < 200) {
        long rax = 1234, rcx = 5678;
        __asm__ volatile(".rept 20; xchg %0, %1; .endr" : "+a"(rax), "+c"(rcx));
        if (rax != 1234 || rcx != 5678)
            exit(0);
    }
    crash();
}

KEPT void floods(void)
{
    static char line[1 << 16];
    memset(line, 'x', sizeof line);
    for (int i = 0; i < 256; i++) {
        fwrite(line, 1, sizeof line, stdout);
        fwrite(line, 1, sizeof line, stderr);
    }
    fputs("last words", stderr);
    crash();
}

KEPT void floods_forever(void)
{
    for (;;)
        fputs("again and again\n", stderr);
}

KEPT void talks_like_a_sanitizer(void)
{
    fputs("script.js:3:5: runtime error: x is not defined\n", stderr);
    exit(1);
}

KEPT void eats_memory(void)
{
    enum { BITE = 1 << 20 };
    for (int i = 0; i < 300; i++)
        nowhere = memset(malloc(BITE), 1, BITE);
    hangs();
}

KEPT void removes_input(void)
{
    if (!unlink(input_path))
        crash();
}

KEPT void replaces_input(void)
{
    if (!unlink(input_path) && !mkdir(input_path, 0700))
        crash();
}

/* Fills the last words of each writable mapping of the agent's shared memory. */
static void scribble(wchar_t word, long count)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    while (fgets(line, sizeof line, maps)) {
        wchar_t *start, *end;
        if (!strstr(line, "igor-shared") || !strstr(line, " rw") ||
            !sscanf(line, "%p-%p", &start, &end))
            continue;
        start = end - start > count ? end - count : start;
        wmemset(start, word, end - start);
    }
}

KEPT void scribbles_ones(void)
{
    scribble(1, 1 << 30);
    crash();
}

KEPT void scribbles_twos(void)
{
    scribble(2, 1 << 30);
}

KEPT void scribbles_high(void)
{
    scribble(-1, 1 << 30);
    crash();
}

/* Spares the start of the lane, so that a gap hides the damage from this run. */
KEPT void scribbles_ahead(void)
{
    scribble(1, 60000);
}

KEPT void kills_parent(void)
{
    kill(getppid(), SIGKILL);
    hangs();
}

/* Holds $MARKER, a FIFO, open for as long as it or its child lives. */
KEPT void hangs_visibly(void)
{
    fopen(getenv("MARKER"), "w");
    fork();
    hangs();
}

KEPT void tells_preload(void)
{
    fprintf(stderr, "[%s] %d", getenv("LD_PRELOAD"), getpagesize());
}

void run_input(const uint8_t *data, size_t size)
{
    CASE(crash);
    CASE(hangs);
    CASE(loops);
    CASE(runs_briefly);
    CASE(runs_long);
    CASE(four_threads);
    CASE(many_threads);
    CASE(forks);
    CASE(child_crashes);
    CASE(runs_a_shell);
    CASE(daemonizes);
    CASE(closes_descriptors);
    CASE(changes_directory);
    CASE(blocks_signals);
    CASE(divides_with_signals_blocked);
    CASE(suspends);
    CASE(reraises);
    CASE(recovers);
    CASE(recovers_then_aborts);
    CASE(is_interrupted);
    CASE(floods);
    CASE(floods_forever);
    CASE(talks_like_a_sanitizer);
    CASE(eats_memory);
    CASE(removes_input);
    CASE(replaces_input);
    CASE(scribbles_ones);
    CASE(scribbles_twos);
    CASE(scribbles_high);
    CASE(scribbles_ahead);
    CASE(kills_parent);
    CASE(hangs_visibly);
    CASE(tells_preload);
}
