/* Preloaded into igor, this kills it just before its $LAST_WRITE'th change to the store: SQLite
 * writes pages with pwrite64(), and commits by unlinking the journal. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic long left;

__attribute__((constructor)) static void start(void)
{
    left = strtol(getenv("LAST_WRITE"), NULL, 10);
    unsetenv("LD_PRELOAD"); /* the target is not to get it */
}

static void count(void)
{
    if (!--left)
        raise(SIGKILL);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off_t offset)
{
    count();
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

int unlink(const char *name)
{
    count();
    return (int)syscall(SYS_unlink, name);
}
