/* A fork server for a build in which any set of checks can be removed, run by run. It shares a page
 * with explorer.py, which writes a byte to standard input for each run and reads its status back.
 */
#include <execinfo.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CHECKS = 4096, CRASHED = 77, MICROSECONDS = 300000 };
enum {
    SIGNAL_FRAMES = 7
}; /* ASan names no site for a signal: its handler's frames, and one more */

static struct {
    uint8_t removed[MAX_CHECKS], fired[MAX_CHECKS];
    uint64_t site, stack;
} * shared;

#ifdef __cplusplus
extern "C" {
#endif
void *__asan_get_report_pc(void);
void __asan_on_error(void);
int bench_check_kept(int check);

int bench_check_kept(int check)
{
    shared->fired[check] = 1;
    return !shared->removed[check];
}

void __asan_on_error(void)
{
    void *frames[16];
    for (int i = 0, count = backtrace(frames, 16); i < count; i++) {
        shared->stack = shared->stack * 31 + (uint64_t)frames[i];
        shared->site = i < SIGNAL_FRAMES ? shared->stack : shared->site;
    }
    shared->site = (uint64_t)__asan_get_report_pc() ?: shared->site;
    _exit(CRASHED);
}
#ifdef __cplusplus
}
#endif

__attribute__((constructor)) static void serve(void)
{
    void *frame;
    backtrace(&frame, 1); /* loads the unwinder once */
    shared = (__typeof__(shared))mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                                      open(getenv("SHARED") ?: "", O_RDWR), 0);
    for (uint8_t byte; read(0, &byte, 1) == 1; write(1, &byte, 1)) {
        if (!fork()) {
            dup2(2, 1);
            ualarm(MICROSECONDS, 0);
            return;
        }
        int status;
        wait(&status);
        byte = WIFEXITED(status) ? WEXITSTATUS(status) == CRASHED : 2;
    }
    _exit(0);
}
