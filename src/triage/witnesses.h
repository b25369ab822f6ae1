/* What a group's runs showed of its cause, in a form that means the same in another binary. */
#pragma once

#include "triage/groups.h"

/* The group's "witnesses", which report/joins.h compares. The caller releases them. */
json_t *witnesses_describe(const struct group *group);
