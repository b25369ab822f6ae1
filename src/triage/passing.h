/* A corpus passed on the build that was fuzzed, which need not be this one. So the later stages are
 * given only the passing inputs that have passed here, and one that fails becomes an input. */
#pragma once

#include "triage/builds.h"

/* Call after the replay, which settles how many are wanted. *has_failures tells whether the store
 * has gained inputs. If so, replay those and call this again. */
struct error *passing_vet(const struct builds *builds, bool *has_failures);
