/* Signs that a run failed, where it left no report that igor can read. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>

#define ENDING_ATHERIS " === Uncaught Python exception: ==="

/* Why the text shows that a sanitizer could not do its work, or NULL. */
const char *ending_sanitizer_failure(const bytes_t *text);
/* The same for the failure of a language's runtime. `input` is the input's path: an interpreter
 * that finds fault with that as a program has only turned it down. */
const char *ending_script_failure(const bytes_t *text, const char *input);
/* Whether a signal is one that a bug raises. */
bool ending_is_fault(int signal);
/* The signal that a shell, which exits with 128 + its number, would pass on by this code; or 0. */
int ending_shell_signal(int code);
/* The same for a fault and a program such as Python, which exits with minus its number. */
int ending_negated_signal(int code);
/* The fault that a shell says one of its commands died of, or 0. */
int ending_announced_signal(const bytes_t *text);
