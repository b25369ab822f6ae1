/* Where a report's source files lie in the repository that they were built from. */
#pragma once

#include "report/report.h"

struct repository {
    char *directory; /* where the triage ran */
    char *root;      /* ends with a slash; the directory if no checkout was found */
    bool is_checkout;
    json_t *paths, *widths; /* remembered for each file that was asked about */
};

struct repository repository_find(const struct report *report);
void repository_free(struct repository *repository);

/* The path without links and "..": from the root if the file is below it, and else absolute. NULL
 * if nothing tells where the file is. The repository owns the result. */
const char *repository_path(struct repository *repository, const char *file);
/* The number of characters in a line, or 0 if it cannot be read. `path` is a repository_path(). */
size_t repository_line_width(struct repository *repository, const char *path, size_t line);
