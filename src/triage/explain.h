/* The fifth stage: each group's lead is reduced, and its dossier compiled. */
#pragma once

#include "triage/groups.h"
#include "triage/work.h"

struct error *explain_groups(struct engine *engine, groups_t *groups);
