/* The files of the output folder, beside the store. */
#pragma once

#include "report/report.h"

/* Fails if a triage into `folder` would write over, or through, what igor did not put there. */
struct error *folder_check(const char *folder);
/* Writes groups/ID/ and returns its "reproducer" member through *ret, which the caller releases.
 * `suffix` ends the names of the two inputs, and may be NULL. */
struct error *folder_write_group(const char *folder, struct bug_id id, const char *suffix,
                                 const bytes_t *reproducer, const bytes_t *original,
                                 const char *report, json_t **ret);
/* Writes report.html, and removes the folders of bugs that are in none of the report's lists. */
struct error *folder_finish(const struct report *report);
