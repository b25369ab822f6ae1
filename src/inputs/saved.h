/* What a file's name and folder say about how a fuzzer saw it end. */
#pragma once

#include <stdbool.h>

/* Whether a fuzzer saved it as a finding. Such a file is copied into the store before it is run,
 * so only a fuzzer's own spellings count. */
bool saved_as_finding(const char *path);
/* Whether a fuzzer or a person filed it as a crash or a leak, and not as a hang or for its memory.
 * Such a file holds a gate shut until it is judged, so any spelling counts. */
bool saved_as_crash(const char *path);
/* Whether its own name is a fuzzer's for a crash or a leak, so that the fuzzer saw its run end. */
bool saved_after_ending(const char *path);
