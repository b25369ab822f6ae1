/* From the command that was fuzzed to one that runs a single input. The functions that write that
 * command are declared in target.h. */
#pragma once

#include "target/target.h"

#define PLACEHOLDER "@@"
#define HONGGFUZZ_PLACEHOLDER "___FILE___"

/* Whether an argument holds `text`. */
bool command_mentions(const struct target *target, const char *text);
/* The number in libFuzzer's -name=N; `otherwise` without that flag, or without libFuzzer. */
long command_flag(const struct target *target, const char *name, long otherwise);
