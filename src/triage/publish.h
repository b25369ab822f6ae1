/* The last stage: the verdicts, the bugs' documents and the summary go to the store. */
#pragma once

#include "triage/builds.h"
#include "triage/groups.h"
#include "triage/triage.h"

struct publication {
    const struct triage_options *options;
    struct ledger *ledger;
    const struct builds *builds;
    groups_t *groups;         /* left in the order in which they are shown */
    const struct map *joined; /* as in struct naming */
    const strings_t *notes;
    bool is_provisional; /* see report/provisional.h */
};

struct error *publish_groups(const struct publication *publication);
