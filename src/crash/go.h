/* Reads what a dying Go program prints. */
#pragma once

#include "crash/crash.h"

enum { GO_TEST_STATUS = 1, GO_PANIC_STATUS = 2 };

#define GO_TEST_FAILED "--- FAIL: "

/* Whether `text` ends in a panic or a fatal error. If so, fills in its kind, message and stack. */
bool go_parse(const bytes_t *text, struct program *program, struct crash *ret);
/* The same for what a test binary prints on standard output when a test calls t.Fatal or t.Error.
 */
bool go_parse_test(const bytes_t *text, struct program *program, struct crash *ret);
