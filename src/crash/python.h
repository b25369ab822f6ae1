/* Reads the traceback that Python or Atheris prints for an uncaught exception. */
#pragma once

#include "crash/crash.h"

enum { PYTHON_EXCEPTION_STATUS = 1 };

/* Makes the crash the last exception in `text`, if that is a bug of the program's and not of its
 * installation. With `must_end`, only a fuzzer's report may follow it. */
bool python_parse(const bytes_t *text, bool must_end, struct program *program, struct crash *ret);
