#pragma once

#include "violation/cause.h"

/* What went wrong, as a clause such as "a block's size wraps around". The caller frees it. */
char *violation_text(const struct violation *violation);
