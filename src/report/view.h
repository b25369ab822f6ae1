/* A project's report: those of its harnesses as one, with a group for each bug. */
#pragma once

#include "base/hash.h"
#include "report/report.h"

/* For report_load(). With `fresh`, only those harnesses bring news: new bugs, and inputs that are
 * not judged. */
struct error *view_load(const json_t *roster, const words_t *fresh, bool wants_latest,
                        struct report *report);
/* The groups of every harness that has ended a triage, each with its "harness". The caller releases
 * *ret. */
struct error *view_list_groups(const char *folder, json_t **ret);
/* Whether a harness still has the bug, by an item of the bug's "harnesses". */
bool view_is_open(const json_t *part);

/* Two harnesses may have been given the same bytes, so the view's rows have hashes of their own. */
static inline uint64_t view_hash(uint64_t hash, const char *harness)
{
    return hash ? hash_text(hash, harness) : 0;
}
