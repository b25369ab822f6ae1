/* An input that was not sampled follows the sample of its stack whose run is most like its own. */
#pragma once

#include "triage/sample.h"
#include "triage/work.h"

/* Tries on each follower what cured its sample, since a rare bug may share a stack with a common
 * one. Some of those that it does not cure become samples, and are appended to `ret`. */
struct error *followers_try(struct engine *engine, const input_list_t *crashing, strata_t *strata,
                            input_list_t *ret);
/* Gives each follower the label of its sample. */
void followers_label(const input_list_t *crashing, const strata_t *strata);
