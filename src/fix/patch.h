/* A change to the sources, as edits of their unpatched text. A missing file counts as an empty one,
 * so a patch can create and remove files too. */
#pragma once

#include "fix/proposals.h"

/* A zeroed one changes nothing. */
struct patch {
    VEC(struct edit) edits; /* by file, and then by place; none overlaps another */
};

void patch_free(struct patch *patch);
/* Adds copies of those edits that it does not have yet. If one overlaps one of its own, it adds
 * none and returns false. */
bool patch_add(struct patch *patch, const struct edit *edits, size_t count);
/* Appends the names of the files that it changes, unless they are there. */
void patch_list_files(const struct patch *patch, strings_t *ret);
/* Replaces `ret` with what the patch makes of a file. */
void patch_apply(const struct patch *patch, const char *file, const bytes_t *original,
                 bytes_t *ret);
uint64_t patch_hash(const struct patch *patch);

/* The caller releases it. */
json_t *patch_to_json(const struct patch *patch);
/* The same as patch_add(), for what patch_to_json() gave. */
bool patch_add_json(struct patch *patch, const json_t *edits);
