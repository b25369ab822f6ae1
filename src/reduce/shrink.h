/* Shrinks the file, in passes from coarse to fine. */
#pragma once

#include "reduce/trial.h"

/* Each improves trial->last, until it gains no more or the trial's limit is reached. */

/* A text goes to shrink_text(). Any other file loses its end and whole records,
 * and then ever smaller pieces are deleted and blanked. */
void shrink_file(struct trial *trial);
/* Only deletes, and knows no structure. */
void shrink_size(struct trial *trial);
void shrink_text(struct trial *trial);
