/* Tells a project's own code from the runtimes that are linked into it or loaded with it. */
#pragma once

#include "elf/image.h"

/* Replaces `ret` with the own functions: sorted, and not overlapping. */
void own_code_functions(const struct image *image, ranges_t *ret);
/* Whether the byte is one of those in which a fuzzer's build counts its coverage. */
bool own_code_is_counter(const struct image *image, uint64_t address);
/* Whether a library is libc, a sanitizer or the like, judged by its file name. */
bool own_code_is_runtime_library(const char *path);
/* Whether a function, perhaps inlined, belongs to googletest, FuzzTest, Catch2 or doctest. */
bool own_code_is_test_framework(const char *function, const char *file);
/* Whether it is one by which such a framework takes the result of a check. */
bool own_code_takes_result(const char *function);
/* Whether a Rust function belongs to the standard library, judged by its symbol and its name. */
bool own_code_is_standard_rust(const char *symbol, const char *function);
/* Whether a function, perhaps inlined, belongs to a standard library or a test framework. */
bool own_code_is_standard(const char *function, const char *file);
/* Whether a function belongs to libc or a sanitizer, judged by a symbolized report's words. */
bool own_code_is_runtime(const char *function, const char *file);
