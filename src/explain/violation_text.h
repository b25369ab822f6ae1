/* What first went wrong, in words. */
#pragma once

#include "violation/cause.h"

/* A clause without the place, such as "a variable is left unset". The caller frees it. */
char *violation_text(const struct violation *violation);
