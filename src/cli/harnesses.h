/* The options that choose the harnesses of a project, and the command of each. */
#pragma once

#include "cli/options.h"

#define HARNESS_HELP "the target is this one of several harnesses in the folder"
#define HARNESSES_HELP "the target is this harness; NAME=PATH adds another"
#define OSS_FUZZ_HELP "run each harness NAME as DIR/NAME, the way OSS-Fuzz does"

struct harness {
    char *name;
    strings_t command; /* ends with NULL */
};

/* A zeroed one is empty. */
struct harnesses {
    words_t values;       /* of --harness */
    const char *oss_fuzz; /* as given */
    char *build;          /* the same, absolute */
    VEC(struct harness) all;
};

void harnesses_free(struct harnesses *harnesses);

static inline bool harnesses_are_given(const struct harnesses *harnesses)
{
    return harnesses->values.count || harnesses->oss_fuzz;
}

/* Fills `all` from --harness, or with --oss-fuzz from the harnesses that `folder` has. `target` is
 * the command after "--", or NULL. */
struct error *harnesses_list(struct harnesses *harnesses, const char *folder, char *const *target);
/* The same, for a command that makes no harness: fails unless the options suit the folder. */
struct error *harnesses_list_known(struct harnesses *harnesses, const char *folder,
                                   char *const *target);
/* Adds one of the build folder's, unless it is there. */
struct error *harnesses_add_built(struct harnesses *harnesses, const char *name);
/* Goes to the folder in which the harnesses run. Give *ret, which starts at -1, to
 * harnesses_go_back(). */
struct error *harnesses_go(const struct harnesses *harnesses, int *ret);
void harnesses_go_back(int *earlier);
/* A harness's own output folder, by a path that holds in either place. The caller frees it. */
char *harnesses_folder(const struct harnesses *harnesses, const char *folder, const char *name);
/* Sets the source map: `given`, or else a guess for --oss-fuzz. */
struct error *harnesses_map_sources(const struct harnesses *harnesses, const words_t *given);
