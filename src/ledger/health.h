/* Whether a build works at all. On one that does not, every input "passes". */
#pragma once

#include "inputs/findings.h"
#include "ledger/ledger.h"
#include "run/runner.h"

/* Runs a few inputs, of the folder and of `findings`, which may be NULL. Fails, with the target's
 * own words, if the build does not take them or gives up where earlier builds went on. */
struct error *health_check(struct ledger *ledger, const struct findings *findings,
                           struct runner *runner);
/* Records how some of the folder's passing inputs end on this build, for later checks, and
 * the baseline that a patch is held to. */
struct error *health_record(struct store *store, struct runner *runner);
