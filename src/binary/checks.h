/* Sanitizers' inline checks double a program's blocks, and ASan's branch on alignment. They are
 * recognized so that the graph shows the program alone. */
#pragma once

#include "binary/code.h"

/* Sets IS_CHECK. */
void checks_recognize(struct code *code);
