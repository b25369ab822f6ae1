/* Looks for a guard for each group, and tests it on the group's inputs and on passing ones. */
#pragma once

#include "triage/groups.h"
#include "triage/work.h"

struct error *guards_find(struct engine *engine, groups_t *groups);
/* The group's "guard" member, or NULL if none held. The caller releases it. */
json_t *guards_describe(const struct group *group, struct program *program);
