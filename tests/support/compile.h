/* Builds the programs of tests/targets/runner, and keeps them between runs of the tests. */
#pragma once

/* Runs a shell command in the sources' folder, unless it has run on the same sources before. It is
 * to create the file $OUT, and may put others in $DIR beside it. The caller frees that file's path.
 */
char *compile(const char *command);
