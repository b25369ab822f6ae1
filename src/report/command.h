/* A reproducer's command names the file by its absolute path, which changes when the output folder
 * moves. So the store keeps the command in pieces, and the path goes in as it is read. */
#pragma once

#include "store/results.h"

/* Gives each bug of an array the "command" for where `folder` is now. */
void command_locate(json_t *bugs, const char *folder);
