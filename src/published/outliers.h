/* An isolation forest (Liu, Ting and Zhou, 2008) over the rows of the kernel. Random cuts part an
 * odd input from the rest sooner than they part a usual one. */
#pragma once

#include "base/random.h"
#include "published/points.h"

/* Tells for each point whether it is isolated sooner than average, which is an anomaly score above
 * one half. */
void outliers_find(const struct points *points, struct random *random, bool *is_outlier);
