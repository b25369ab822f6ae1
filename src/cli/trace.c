#include "cli/commands.h"
#include "cli/running.h"

struct error *command_trace(int argc, char **argv, enum exit_status *status)
{
    struct batch_options batch = {0};
    const struct option_spec options[] = {
        {'o', "output", OPTION_TEXT, &batch.folder, "DIR", "where the traces go"},
        {0},
    };
    const struct usage usage = {
        "igor trace -o DIR [OPTION...] INPUT... -- TARGET [ARG...]",
        "Writes the basic blocks that each input runs, an address a line, into DIR under\n"
        "the input's name. A trace holds the target's own code only, and ends at the fault.",
        "  igor trace -o traces reduced/ -- ./target @@\n"
        "  igor cluster traces",
        options};
    return running_batch(usage, argc, argv, &batch, batch_trace);
}
