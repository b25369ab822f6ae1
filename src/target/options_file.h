/* NAME.options, which OSS-Fuzz and ClusterFuzz read beside a fuzz target. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct options_file {
    strings_t flags;     /* libFuzzer's, as -name=value */
    strings_t variables; /* NAME=VALUE; a sanitizer's comes once for each of its options */
};

/* Leaves `ret` empty if the program has no such file. */
struct error *options_file_read(const char *program, struct options_file *ret);
void options_file_free(struct options_file *file);
