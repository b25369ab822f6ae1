/* `igor fix`: finds a patch for each bug, and writes DIR/patches. */
#pragma once

#include "fix/workshop.h"

struct fix_options {
    const char *folder; /* the triage's */
    struct workshop_options workshop;
    const char *with;         /* a command that writes the patches, or NULL */
    words_t groups;           /* ids or their starts; none for all open bugs */
    strings_t verify_options; /* those for running the target */
    strings_t harnesses;      /* of a project: those that the options name */
    bool finds_targets;       /* verify does so by those options, and takes no command */
};

/* Prints the outcome for each bug. *ret_is_complete tells whether each has a patch. */
struct error *fix_run(const struct fix_options *options, bool *ret_is_complete);
