/* Reads what a dying Go program prints. */
#pragma once

#include "crash/crash.h"

enum { GO_PANIC_STATUS = 2 };

/* Whether `text` ends in a panic or a fatal error. If so, fills in its kind, message and stack. */
bool go_parse(const bytes_t *text, struct program *program, struct crash *ret);
