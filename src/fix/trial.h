/* Puts a patch to `igor verify`. A verdict is an object:
 *   accepted    whether the patch cures the bug, and nothing speaks against it
 *   shown       whether an input still fails as the bug did
 *   objection   verify's word for what speaks against it, or "build" or "unverified"
 *   reason      the same in a clause
 *   output      the end of the output of a build that failed
 *   tried       what verify tried */
#pragma once

#include "fix/journal.h"
#include "fix/workshop.h"
#include "report/report.h"

struct trials {
    struct report report;
    struct journal journal;
    struct workshop workshop;
    const strings_t *verify_options;
    bool finds_targets; /* as in struct fix_options */
};

/* For the journal: it covers the bug's inputs too. The caller frees it. */
char *trial_key(const struct trials *trials, const json_t *bug, uint64_t subject);
/* Gives *ret, which the caller releases, a verdict under the id of each of an array of bugs. Only
 * what the journal lacks is built and run. */
struct error *trial_judge(struct trials *trials, const struct patch *patch, const json_t *bugs,
                          json_t **ret);
/* The same for one bug; *ret is its verdict. */
struct error *trial_judge_one(struct trials *trials, const struct patch *patch, const json_t *bug,
                              json_t **ret);
