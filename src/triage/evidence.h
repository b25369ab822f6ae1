/* Why a group's inputs belong together, and how like others they are. The caller releases. */
#pragma once

#include "triage/groups.h"
#include "triage/triage.h"

struct grouping {
    struct method method;
    const groups_t *groups;
};

json_t *evidence_describe(const struct grouping *grouping, const struct group *group);
json_t *evidence_similarities(const struct grouping *grouping);
