#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int received;

static void on_signal(int number)
{
    received = number;
}

void interrupt_install(void)
{
    /* A second signal ends igor at once. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* A file size limit should be an error with a message, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

int interrupt_signal(void)
{
    return received;
}

struct error *interrupt_check(void)
{
    return received ? error_interrupted() : NULL;
}
