/* Its crash handler leaves a mark. It recovers while the input is being probed, and else dies. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static sigjmp_buf recovery;
static volatile int is_probing;
static int *volatile table;

static void on_fault(int number)
{
    if (is_probing)
        siglongjmp(recovery, 1);
    if (write(STDERR_FILENO, ".", 1) == 1)
        signal(number, SIG_DFL);
}

__attribute__((noinline)) static int look_up(void)
{
    return *table;
}

int main(void)
{
    signal(SIGSEGV, on_fault);
    if (getchar() == 'c')
        return look_up();
    is_probing = 1;
    return sigsetjmp(recovery, 1) ? 0 : look_up() + 1;
}
