/* Whole files and folders. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdio.h>

#define AUTO_CLOSE AUTO(file_close)
#define AUTO_FCLOSE AUTO(file_close_stream)

/* Closes *fd unless it is negative, and sets it to -1. */
void file_close(int *fd);
void file_close_stream(FILE **stream);

/* Replaces `ret` with the content of a regular file of at most `limit` bytes. Never blocks on a
 * FIFO or a device. */
struct error *file_read(const char *path, size_t limit, bytes_t *ret);
/* Writes all of `data`, and tells whether that worked; errno says why not. */
bool file_write_all(int fd, const void *data, size_t size);
/* Creates or replaces a file, whole or not at all. */
struct error *file_write(const char *path, const void *data, size_t size);
/* The same for content that `print` writes. */
struct error *file_print(const char *path, struct error *(*print)(FILE *out, void *context),
                         void *context);
/* Marks a file as igor's own, after the last write to it. The two functions above do so. The mark
 * is an extended attribute, and holds until the file is changed. */
void file_mark_own(FILE *stream);
/* False for a link, and on a file system that cannot keep the mark. */
bool file_is_own(const char *path);
/* Fails if anything is at `path` but a file of igor's own. */
struct error *file_check_replaceable(const char *path);
/* When it was last written, in seconds since 1970; 0 if it is missing. */
double file_time(const char *path);

/* Creates a folder and its parents. */
struct error *folder_create(const char *path);
/* Appends the names in a folder, sorted, without "." and "..". */
struct error *folder_list(const char *path, strings_t *ret);
/* Removes a tree as far as it can, without following links. */
void folder_remove(const char *path);
bool folder_exists(const char *path);

/* Whether anything has this name, even a link that leads nowhere. */
bool path_is_taken(const char *path);
bool path_is_link(const char *path);
/* The caller frees the result. */
char *path_join(const char *folder, const char *name);
/* The part after the last slash. */
const char *path_name(const char *path);
