/* Shrinks the file, in passes from coarse to fine. */
#pragma once

#include "reduce/trial.h"

/* Each improves trial->last, until it can do no more or the trial's limit is reached. */

/* Cuts off the end, then deletes and blanks ever smaller pieces. */
void shrink_file(struct trial *trial);
/* Only deletes. */
void shrink_size(struct trial *trial);
