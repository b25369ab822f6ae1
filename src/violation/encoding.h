/* How a cause is stored. A new member needs a line in encoding.c, and a new version. */
#pragma once

#include "base/codec.h"
#include "violation/cause.h"

extern const struct encoding CAUSE_ENCODING;

/* For other types that hold these. A change here needs a new version of those too. */
void code_point(struct codec *codec, struct point *point);
void code_link(struct codec *codec, struct link *link);
