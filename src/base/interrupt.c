#include "base/interrupt.h"

#include "base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int received;
static _Thread_local double own_deadline;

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

void interrupt_at(double deadline)
{
    own_deadline = deadline;
}

struct error *interrupt_check(void)
{
    if (received)
        return error_interrupted();
    return own_deadline && clock_now() >= own_deadline ? error_late() : NULL;
}
