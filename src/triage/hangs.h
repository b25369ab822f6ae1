/* Decides which of the inputs that were presumed to hang must be waited for. */
#pragma once

#include "triage/work.h"

/* Replaces the replay of each input with one that presumes nothing. */
typedef struct error *hang_judge(void *context, const input_list_t *inputs);

/* An input is spared its timeout if another timed out in the same loop, and had no more rounds left
 * to go. The others go to `judge`. Lists in `unsettled` those that the budget left no time for. */
struct error *hangs_settle(struct engine *engine, const input_list_t *all, hang_judge *judge,
                           void *context, input_list_t *unsettled);
