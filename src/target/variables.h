/* Which variables of the environment a target's results may depend on. A variable counts if a run
 * asked for it by name, or if a file that the runs used mentions it, as a script or a program that
 * walks the environment does. No value is kept, only one hash of all that count. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct variables {
    strings_t entries;   /* NAME=VALUE, sorted */
    struct map mentions; /* by the hash of a file's path: a u32s_t * of indexes into those */
};

/* Takes the entries. */
void variables_init(struct variables *variables, strings_t entries);
void variables_deinit(struct variables *variables);

/* Each adds the indexes of the variables that count to `counted`. A file is read only once. */
void variables_count_name(const struct variables *variables, const char *name, struct map *counted);
void variables_count_file(struct variables *variables, const char *path, struct map *counted);
uint64_t variables_hash(const struct variables *variables, const struct map *counted);
