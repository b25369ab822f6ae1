/* Ctrl-C and SIGTERM set a flag that long work polls, so that igor stops in an orderly way. */
#pragma once

#include "base/error.h"

void interrupt_install(void);
/* The signal that asked igor to stop, or 0. */
int interrupt_signal(void);
/* An ERROR_INTERRUPTED once such a signal has come. */
struct error *interrupt_check(void);
