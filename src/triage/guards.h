/* Finds a guard for each group, and tests it on the group's inputs and on passing ones. */
#pragma once

#include "triage/groups.h"
#include "triage/work.h"

/* Sets each group's guard and norm. The groups are to have their explanations. */
struct error *guards_find(struct engine *engine, groups_t *groups);
