/* How well clusters stand apart (Rousseeuw, 1987), with 1 - kernel as the distance. */
#pragma once

#include "published/points.h"

/* The mean over inputs, from -1 to 1. Labels are below `label_count`, and need not all be in use.
 * An input that is alone in its cluster scores 0, and so does a single cluster. */
double silhouette(const struct points *points, const size_t *labels, size_t label_count);
