/* The target's source files: where they are now, and what their lines say. The store keeps the
 * paths that the compiler saw. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <jansson.h>

/* Takes the values of --source-map, each OLD=NEW, for the rest of the process. */
struct error *sources_set_map(const words_t *values);
/* That map, as an array of [OLD, NEW]; or NULL. It belongs to this file. */
json_t *sources_map(void);
/* Where a file is now. The caller frees it. */
char *sources_path(const char *file);

struct source_file {
    char *path;
    bytes_t text;
    sizes_t lines; /* where each starts, and where the text ends */
};

/* Those that have been read. A zeroed one is empty. */
typedef VEC(struct source_file) source_files_t;

void source_files_free(source_files_t *files);
/* These two take a file as the compiler saw it. The text from a line, from 1, to the file's end;
 * it belongs to `files`, has no NUL, and is empty if it cannot be read. */
const char *sources_text(source_files_t *files, const char *file, size_t line, size_t *ret_size);
/* The line without its indent, or NULL. The caller frees it. */
char *sources_line(source_files_t *files, const char *file, size_t line);

/* Gives every frame in a document its line of source, where the file can be read. */
void sources_quote(json_t *document);
/* Gives the frames the paths that their files have now, by this process's map or else by `earlier`,
 * which may be NULL. Those that move get their line of source if they had none. */
void sources_relocate(json_t *document, const json_t *earlier);
/* Appends notes on the files at fault in these relocated bugs: those that are missing, and those
 * that changed after `built`, in seconds since 1970. That is 0 if it is not known. */
void sources_check(const json_t *bugs, double built, json_t *notes);
