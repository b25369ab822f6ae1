/* In plain sentences: what was tested of a bug, why its inputs are one group, and how it differs
 * from the nearest ones. The page, the terminal and Markdown all print these. */
#pragma once

#include "report/report.h"

/* {tested: [{text, code?}], confidence?, why: [text], nearest: [{id, title, text}]}, where `code`
 * follows its text on a line of its own. The caller releases it. */
json_t *account_of(const struct report *report, const json_t *group);
/* "all 4 inputs tried", or "3 of the 4 inputs tried". The caller frees it. */
char *account_share(size_t part, size_t tried);
