/* Stack overflows have no bad value to follow. They are known by their cycles of calls. */
#pragma once

#include "experiment/table.h"

/* Joins, in `sets`, the samples that are overflows of one recursion. */
void cycles_join(const samples_t *samples, bool uses_cycles, size_t *sets);
