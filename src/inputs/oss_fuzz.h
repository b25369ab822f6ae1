/* A build folder of OSS-Fuzz or ClusterFuzzLite: a binary for each harness, and its files beside
 * it.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Replaces the folder `into` with the files of NAME_seed_corpus.zip. Appends their paths. */
struct error *oss_fuzz_unpack_seeds(const char *binary, const char *into, strings_t *ret);
/* Appends values of --source-map that lead from the container's /src to the sources here. */
void oss_fuzz_guess_sources(const char *build, strings_t *ret);
