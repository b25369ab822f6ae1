/* What the commands that run a target have in common. */
#pragma once

#include "batch/batch.h"
#include "cli/options.h"

#include <jansson.h>

enum { DEFAULT_TIMEOUT_SECONDS = 3, DEFAULT_MEMORY_MIB = 2048 };
#define DEFAULT_FOLDER "igor-out"
#define BUILD_HELP "run this build of the target too; may be repeated"
#define COUNT_LIMITS_HELP "let hangs and out-of-memory groups count for exit 3"

struct running {
    struct target_options target;
    uint64_t workers;
    bool asks_debuginfod;
    struct option_spec options[8]; /* these point into the struct, so it must stay in place */
};

void running_init(struct running *running);
/* Takes the command after "--", and checks that it names a program. `findings`, which may be NULL,
 * helps to suggest one if it is missing. */
struct error *running_set_target(struct running *running, const struct arguments *arguments,
                                 const struct findings *findings);
/* Lists the operands' inputs, and then does running_set_target(). */
struct error *running_find_inputs(struct running *running, const struct arguments *arguments,
                                  struct findings *ret);
/* The error for operands that hold no input. */
MAKES_ERROR struct error *running_no_inputs(const struct arguments *arguments,
                                            const struct findings *findings);
/* Takes the settings that the user did not give from an earlier triage's summary. */
void running_inherit(struct running *running, const json_t *summary);

/* All of a command that works on files without a store. `usage` lists the options of `batch`. */
struct error *running_batch(struct usage usage, int argc, char **argv, struct batch_options *batch,
                            struct error *(*work)(const struct batch_options *,
                                                  const struct findings *));
