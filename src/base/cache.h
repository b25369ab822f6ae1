/* The user's cache: $XDG_CACHE_HOME/igor, or ~/.cache/igor. It only saves time, so an entry that
 * is missing, damaged or cannot be written is no error. Several igors may use it at once. */
#pragma once

#include "base/vec.h"

enum { CACHE_SIZE = 64 << 20 }; /* past this, the entries that were used longest ago go */

/* Replaces `ret` with the entry, or empties it. */
void cache_get(uint64_t key, bytes_t *ret);
void cache_put(uint64_t key, const void *data, size_t size);
