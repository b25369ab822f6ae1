/* The user's decisions on groups. They pin inputs to groups, and later triages respect the pins.
 * Each updates the store and the output folder, and tells the user what it did. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

/* Into the first. */
struct error *decide_merge(const char *folder, char *const *groups, size_t count);
/* Moves the inputs to a new group. With none, each of the group's crash sites becomes a group, or
 * if it has only one, each of its stacks. */
struct error *decide_split(const char *folder, const char *name, char *const *inputs, size_t count);
struct error *decide_ignore(const char *folder, char *const *groups, size_t count, bool is_ignored);
void decide_say_ignored(size_t count, bool is_ignored);
/* Records patches for the reports. Under its bug's id, each has `summary`, `tried`, `cures` and
 * `is_one_change`. Groups that one change cures are joined, unless a decision has placed their
 * inputs. */
struct error *decide_patches(const char *folder, json_t *patches);
