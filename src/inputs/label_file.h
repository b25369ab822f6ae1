/* Files that give inputs a label, be it their true bug or their group: a table (see table.h) with
 * the name in the first column and the label in the second. A header is optional. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"

#include <stdio.h>

struct label_row {
    char *name;
    char *label; /* empty for none */
    size_t line;
};

struct label_file {
    const char *name;           /* borrowed, for messages */
    VEC(struct label_row) rows; /* one for each name */
    struct map row_of;          /* by the hash of the name */
};

/* A name with two different labels is an error, and so is a file without rows.
 * The caller frees *ret, even after a failure. */
struct error *label_file_parse(FILE *in, const char *name, struct label_file *ret);
struct error *label_file_read(const char *path, struct label_file *ret);
void label_file_free(struct label_file *file);

/* Fills `partners` with the row of `other` for each row of `file`, or NULL. Equal names match
 * first, and the rest by their last path component. It is an error if that is ambiguous. */
struct error *label_file_match(const struct label_file *file, const struct label_file *other,
                               const struct label_row **partners);
