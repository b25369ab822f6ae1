/* Builds the private copy of the sources, with one patch after another. */
#pragma once

#include "fix/job.h"
#include "fix/tree.h"

struct workshop_options {
    const char *source;
    const char *build;   /* for sh -c */
    double timeout;      /* seconds, for one build */
    char *const *target; /* its command; NULL-terminated */
};

struct workshop {
    struct workshop_options options;
    struct janitor *janitor;
    struct tree tree;
    strings_t target;            /* the command as it runs in the copy */
    char *shims;                 /* the folder of the compilers' shims */
    bool is_prepared;            /* the unpatched sources have been built once */
    uint64_t built;              /* the patch_hash() of what is built now, or 0 */
    bool was_idle;               /* that build wrote no file */
    struct map products;         /* the hashes of the names of the files that a build has written */
    compilations_t compilations; /* of the unpatched sources */
    VEC(struct rebuild) rebuilds;
};

/* Copies the sources, without the output folder. Call workshop_deinit() even if this fails. */
struct error *workshop_init(struct workshop *workshop, const struct workshop_options *options,
                            const char *output);
void workshop_deinit(struct workshop *workshop);

/* Leaves the sources unpatched, and once built. */
struct error *workshop_reset(struct workshop *workshop);
/* Builds with a patch. If that fails, *ret_failure says how, with the end of the output on further
 * lines; the caller frees it. For an empty patch that is an error instead. */
struct error *workshop_build(struct workshop *workshop, const struct patch *patch,
                             char **ret_failure);
/* Runs a command of the user's in the copy, where it cannot change the user's sources. `input` is a
 * file or NULL, and *ret_failure is as above. */
struct error *workshop_run(struct workshop *workshop, const char *command, const char *input,
                           char **ret_failure);
bool workshop_is_product(const struct workshop *workshop, const char *file);

/* For use after workshop_reset(). */
struct source_tree workshop_sources(struct workshop *workshop);
