/* Objects that a run took for what they are not. For this folder only. */
#pragma once

#include "history/history.h"

/* Fills in the slice's `lives.cast`, if its fault came of such an object. */
void casts_find(struct history *history, struct slice *slice);
