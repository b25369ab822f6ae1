#include "cli/commands.h"
#include "cli/running.h"
#include "triage/triage.h"

struct error *command_reduce(int argc, char **argv, enum exit_status *status)
{
    struct batch_options batch = {.effort = DEFAULT_EFFORT};
    const struct option_spec options[] = {
        {'o', "output", OPTION_TEXT, &batch.folder, "DIR", "where the reduced inputs go"},
        {0, "effort", OPTION_NUMBER, &batch.effort, "RUNS", "to spend on one input (default: 500)",
         0, UINT32_MAX},
        {0, "seed", OPTION_NUMBER, &batch.seed, "N", "for all random choices (default: 0)", 0,
         INT64_MAX},
        {0, "side", OPTION_TEXT, &batch.side_folder, "DIR",
         "save the other crashes that are met on the way"},
        {0},
    };
    const struct usage usage = {
        "igor reduce -o DIR [OPTION...] INPUT... -- TARGET [ARG...]",
        "Shrinks each crashing input in bytes and in coverage, keeping its bug, and writes\n"
        "it into DIR under its own name. Prints bytes, blocks and edges before and after.",
        "  igor reduce -o reduced findings/ -- ./target @@\n"
        "  igor reduce -o reduced --effort 5000 --side others crash-1a2b -- ./fuzzer",
        options};
    return running_batch(usage, argc, argv, &batch, batch_reduce);
}
