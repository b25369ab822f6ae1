/* What a project's folder holds: see ledger/project.h. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* An object, in the order of first sight. Under a group's id it has "bug", the id of the first
 * group of the same bug; "witness", for the join; and "apart", if the user has parted it. */
#define ROSTER_SETTING "roster"
#define DIRECTORY_SETTING "directory" /* where the last triage was started */
#define HARNESSES_FOLDER "harnesses"

/* The caller frees it. */
char *roster_harness_folder(const char *folder, const char *harness);
/* Appends the harnesses' names, sorted. */
struct error *roster_list_harnesses(const char *folder, strings_t *ret);
