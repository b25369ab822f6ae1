/* How the results of the stages after the replay are stored. A cause has violation/encoding.h. */
#pragma once

#include "base/codec.h"

extern const struct encoding NORMS_ENCODING;    /* struct norms, without its points */
extern const struct encoding REPAIR_ENCODING;   /* enum repair_result, of a repair that was tried */
extern const struct encoding REACTION_ENCODING; /* enum reaction */
extern const struct encoding GUARDS_ENCODING;   /* json_t *, as in struct group */
extern const struct encoding REDUCTION_ENCODING;   /* struct specimen: its bytes and its graph */
extern const struct encoding EXPLANATION_ENCODING; /* json_t *, an object */
