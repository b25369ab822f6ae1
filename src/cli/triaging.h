/* The options that `triage` and `merge` share. */
#pragma once

#include "cli/commands.h"
#include "cli/running.h"
#include "triage/triage.h"

enum { TRIAGING_OPTION_COUNT = 11 + COUNT_OF(((struct running *)0)->options) };

struct triaging {
    struct running running;
    struct triage_options triage;
    words_t source_map;
    const char *method;
    bool fails_on_new;
    struct option_spec
        options[TRIAGING_OPTION_COUNT]; /* these point into the struct, so it must stay in place */
};

void triaging_init(struct triaging *triaging);
void triaging_free(struct triaging *triaging);
/* Call once the options are parsed. */
struct error *triaging_check(struct triaging *triaging);
struct error *triaging_run(struct triaging *triaging, struct findings *findings,
                           enum exit_status *status);
/* What --fail-on-new makes of the news. triaging_run() ends with this. */
struct error *triaging_gate(const struct triaging *triaging, struct triage_news news,
                            enum exit_status *status);
