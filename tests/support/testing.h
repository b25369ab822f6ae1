/* cmocka, with the headers that it needs first, and assertions on igor's own types. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Both take the error. */
#define assert_ok(error) assert_ok_at(error, __FILE__, __LINE__)
#define assert_fails_with(error, part) assert_fails_with_at(error, part, __FILE__, __LINE__)
void assert_ok_at(struct error *error, const char *file, int line);
void assert_fails_with_at(struct error *error, const char *part, const char *file, int line);
