/* Tells a project's own code from the runtimes that are linked into it or loaded with it. */
#pragma once

#include "elf/image.h"

/* Replaces `ret` with the own functions: sorted, and not overlapping. */
void own_code_functions(const struct image *image, ranges_t *ret);
/* Whether the byte is one of those in which a fuzzer's build counts its coverage. */
bool own_code_is_counter(const struct image *image, uint64_t address);
/* Whether a library is libc, a sanitizer or the like, judged by its file name. */
bool own_code_is_runtime_library(const char *path);
/* Whether a function, perhaps inlined, belongs to a language's standard library. */
bool own_code_is_standard(const char *function, const char *file);
/* Whether a function belongs to libc or a sanitizer, judged by a symbolized report's words. */
bool own_code_is_runtime(const char *function, const char *file);
