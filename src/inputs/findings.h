/* Finds the inputs among what fuzzers leave in their folders. It only lists: nothing is read. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define MAX_INPUT_SIZE (256UL << 20)
#define PARTS_MARKER ".igor-parts" /* makes a folder of shards' files no folder of inputs */
#define HONGGFUZZ_CRASH "*SIG*.PC.*.STACK.*" /* matches the path of a crash that it saved */
enum { MAX_INPUT_COUNT = 2000000 };

struct finding {
    char *path;     /* as the user would write it */
    char *location; /* absolute */
    char *problem;  /* why a folder could not be listed, or NULL */
    bool is_named;  /* by the user, and not just met in a folder */
};

/* A zeroed one is empty. */
struct findings {
    VEC(struct finding) inputs; /* sorted by location, each once */
    strings_t passing;          /* the paths of a fuzzer's queue or corpus */
    strings_t instances;        /* AFL's output folders */
    strings_t folders;          /* those that a new input would be written to */
    bool has_moved;             /* the current folder is no longer the one that `path` starts at */
    size_t hang_count;          /* files in their hangs/, which are left out */
};

/* Adds files, folders of files and fuzzers' output folders, which must exist. What is in them but
 * cannot be read is listed too, so that it gets its row. What a triage wrote is left out, unless
 * the path is that of a file or of side/. If one path fails, the others are still added. */
struct error *findings_add(struct findings *findings, char *const *paths, size_t count);
/* Adds every file under `path` as a passing input. */
struct error *findings_add_passing(struct findings *findings, const char *path);
/* Frees the list of inputs alone. */
void findings_drop_inputs(struct findings *findings);
void findings_free(struct findings *findings);

/* When AFL++ found the file, in seconds into its campaign; negative if the name does not say. */
double findings_time(const char *path);
/* The input's own extension with its dot, as a pointer to the end of `path`; "" if it has none. */
const char *findings_suffix(const char *path);
/* Whether it is one of the inputs that a persistent target took in a row before it crashed, as
 * AFL++ saves them under AFL_PERSISTENT_RECORD. */
bool findings_is_record(const char *path);
/* The target's command as AFL recorded it, for the user to read; or NULL. The caller frees it. */
char *findings_recorded_command(const struct findings *findings);
/* `path` with its folder resolved. The caller frees it. */
char *findings_location(const char *path);
