/* A handler that passes faults on to the one before it, which it takes to be a sanitizer's. The
 * second argument says how. */
#include "input.h"

#include <signal.h>

static struct sigaction previous;
static int *volatile width, *volatile height;
static char way;

static void pass_on(int signal, siginfo_t *info, void *context)
{
    if (way == 'c')
        previous.sa_sigaction(signal, info, context);
    else if (way == 'r')
        sigaction(signal, &previous, NULL);
    else if (previous.sa_flags & SA_SIGINFO)
        previous.sa_sigaction(signal, info, context);
    else
        _Exit(0);
    sink++;
}

#ifdef EARLY
__attribute__((constructor))
#endif
static void
install(void)
{
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
    if (!previous.sa_sigaction)
        sigaction(SIGSEGV, &action, &previous);
}

APART void scale(void)
{
    sink += width[number];
}

APART void crop(void)
{
    sink -= height[number];
}

int main(int argc, char **argv)
{
    read_input(argv[1]);
    way = *argv[2];
    install();
    if (bug == 'a')
        scale();
    if (bug == 'b')
        crop();
}
