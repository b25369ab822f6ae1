/* From the command that was fuzzed to one that runs a single input. The functions that write that
 * command are declared in target.h. */
#pragma once

#include "target/target.h"

#define PLACEHOLDER "@@"
#define HONGGFUZZ_PLACEHOLDER "___FILE___"

/* Appends the start of a subshell that sets aside the file at `word`, a quoted path, and puts it
 * back as it ends. A command and COMMAND_GIVE_BACK must follow. */
void command_borrow(const char *word, bytes_t *ret);
#define COMMAND_GIVE_BACK ")"

/* Whether an argument or a variable holds `text`. */
bool command_mentions(const struct target *target, const char *text);
/* The number in libFuzzer's -name=N; `otherwise` without that flag, or without libFuzzer. */
long command_flag(const struct target *target, const char *name, long otherwise);
