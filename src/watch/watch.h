/* Follows a running fuzzer: a triage, called a round, for each batch of new files or new build. */
#pragma once

#include "triage/triage.h"

struct watch_options {
    struct triage_options triage;
    char *const *inputs;
    size_t input_count;
    const char *passing, *notify; /* either may be NULL */
};

/* Goes on until Ctrl-C, and then prints the table. It fails if the first round does; a later one
 * that fails is reported, and tried again at the next change. *ret sums up the rounds. */
struct error *watch_run(const struct watch_options *options, struct triage_news *ret);
