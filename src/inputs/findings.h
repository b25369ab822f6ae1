/* Finds the inputs among what fuzzers leave in their folders. It only lists: nothing is read. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define MAX_INPUT_SIZE (256UL << 20)
#define PARTS_MARKER ".igor-parts" /* makes a folder of shards' files no folder of inputs */
enum { MAX_INPUT_COUNT = 2000000 };

struct finding {
    char *path;     /* as the user would write it */
    char *location; /* absolute */
    char *problem;  /* why a folder could not be listed, or NULL */
};

/* A zeroed one is empty. */
struct findings {
    VEC(struct finding) inputs; /* sorted by location, each once */
    strings_t passing;          /* the paths of a fuzzer's queue or corpus */
    strings_t instances;        /* AFL's output folders */
    size_t hang_count;          /* files in their hangs/, which are left out */
};

/* Adds files, folders of files and fuzzers' output folders, which must exist. What is in them but
 * cannot be read is listed too, so that it gets its row. */
struct error *findings_add(struct findings *findings, char *const *paths, size_t count);
/* Adds every file under `path` as a passing input. */
struct error *findings_add_passing(struct findings *findings, const char *path);
void findings_free(struct findings *findings);

/* When AFL++ found the file, in seconds into its campaign; negative if the name does not say. */
double findings_time(const char *path);
/* The target's command as AFL recorded it, for the user to read; or NULL. The caller frees it. */
char *findings_recorded_command(const struct findings *findings);
/* `path` with its folder resolved. The caller frees it. */
char *findings_location(const char *path);
