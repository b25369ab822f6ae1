/* Sanitizers' inline checks double a program's blocks, and ASan's branch on alignment. They are
 * recognized so that the graph shows the program alone. */
#pragma once

#include "arch/x86_64/code.h"

/* Appends the addresses of the branches in `function` that lead to this call of a report. */
void checks_find_branches(const struct code *code, struct range function,
                          const struct instruction *report, u32s_t *ret);
/* Sets IS_CHECK. */
void checks_recognize(struct code *code);
