/* The options that `triage` and `merge` share. */
#pragma once

#include "cli/commands.h"
#include "cli/running.h"
#include "triage/triage.h"

enum { TRIAGING_OPTION_COUNT = 10 + COUNT_OF(((struct running *)0)->options) };

struct triaging {
    struct running running;
    struct triage_options triage;
    const char *method;
    bool fails_on_new;
    struct option_spec
        options[TRIAGING_OPTION_COUNT]; /* these point into the struct, so it must stay in place */
};

void triaging_init(struct triaging *triaging);
void triaging_free(struct triaging *triaging);
/* Call once the options are parsed. */
struct error *triaging_check(struct triaging *triaging);
struct error *triaging_run(struct triaging *triaging, const struct findings *findings,
                           enum exit_status *status);
