/* Learns how a build runs its compilers. */
#pragma once

#include "fix/tree.h"

/* Fills `folder` with a script for each compiler in PATH, which logs its run and then does it. */
struct error *compilations_create_shims(const char *folder);
/* Appends what those scripts have logged since the last call. */
void compilations_collect(const char *folder, compilations_t *ret);
/* Appends what a compile_commands.json at the top of the copy, or one folder down, lists. */
void compilations_read_database(const struct tree *tree, compilations_t *ret);
/* Whether one of them is given this file. `path` is absolute and without links. */
bool compilations_have(const compilations_t *compilations, const char *path);
void compilations_free(compilations_t *compilations);
