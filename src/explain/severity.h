/* A modest guess at a crash's weight, from its kind alone. It is no claim about exploitability. */
#pragma once

#include "crash/crash.h"

struct severity {
    const char *level, *reason;
};

struct severity severity_of(const char *kind, enum access access);
