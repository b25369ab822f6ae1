/* The fifth stage: each group's lead is reduced, and its explanation compiled. */
#pragma once

#include "triage/groups.h"
#include "triage/work.h"

/* For the groups whose lead is from this engine. */
struct error *explain_groups(struct engine *engine, groups_t *groups);
