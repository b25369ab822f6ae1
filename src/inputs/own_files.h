/* Tells what a triage wrote from what a fuzzer did, in any output folder of any version. */
#pragma once

#include <stdbool.h>

/* Whether `folder` is the output folder of a triage or of its shards. */
bool own_files_are_in(const char *folder);
/* Whether `path` is one of igor's entries in an output folder, or a link into one of them. */
bool own_files_include(const char *path);
/* Whether `folder` holds igor's files and no inputs. side/ does not count: it holds crashes. */
bool own_files_fill(const char *folder);
