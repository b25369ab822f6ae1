/* Why a group's inputs belong together, and what was tried on them. The caller releases. */
#pragma once

#include "triage/groups.h"
#include "triage/triage.h"

struct grouping {
    struct method method;
    const groups_t *groups;
};

json_t *evidence_describe(const struct grouping *grouping, const struct group *group);
