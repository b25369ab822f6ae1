/* Experiments that need igor's insides, for bench/run. Each prints lines of variant, input and
 * group, unless it says otherwise. */
#pragma once

#include "run/workers.h"
#include "triage/triage.h"

struct lab {
    const char *folder;
    char *const *command;
    /* Set by lab_open(). */
    struct workers workers;
    strings_t names; /* of the inputs in the folder */
};

/* Triages `folder` again with the settings that it was made with, printing nothing. */
struct error *lab_triage(const struct lab *lab, const char *folder, struct triage_options options);
/* Lists the inputs, and prepares the target. */
struct error *lab_open(struct lab *lab);
/* Reads one input, and runs it traced. */
struct error *lab_run(const struct lab *lab, size_t index, struct runner *runner, bytes_t *input,
                      const struct run **ret);

/* The default method without each of its parts. The folder is the output of a triage at --effort
 * 10, which is triaged again for each. */
struct error *experiment_omissions(struct lab *lab);
/* Tests each group's guard on inputs that it was not made from. The folder holds "out", a triage at
 * --effort 10, and "held", with those inputs. Prints the group, the input, its outcome, and 1 if
 * the guard stopped it. */
struct error *experiment_guards(struct lab *lab);
/* The published clustering with other settings for its second round and its outliers. */
struct error *experiment_splits(struct lab *lab);
