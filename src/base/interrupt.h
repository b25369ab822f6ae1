/* Ctrl-C and SIGTERM set a flag that long work polls, so that igor stops in an orderly way. */
#pragma once

#include "base/error.h"

void interrupt_install(void);
/* The signal that asked igor to stop, or 0. */
int interrupt_signal(void);
/* Stops this thread's work in the same way at a time, by clock_now(); 0 for never. */
void interrupt_at(double deadline);
/* An ERROR_INTERRUPTED once such a signal has come, or an ERROR_LATE once that time has. */
struct error *interrupt_check(void);
