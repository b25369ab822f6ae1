/* Namespaces of a process's own: it has no network, and all files are read-only. Over the folders
 * where programs usually write lies an overlayfs, whose changes end with the process. */
#pragma once

#include <stdbool.h>

enum { NAMESPACES_OVERLAYS = 4 };

/* Made beforehand, since a child of vfork() may not allocate. */
struct namespaces {
    char *user_map, *group_map;
    const char *folder;                        /* where the target runs */
    const char *writable[2];                   /* a folder, and a file or NULL; changed in place */
    const char *overlaid[NAMESPACES_OVERLAYS]; /* these and their mount options */
    char *options[NAMESPACES_OVERLAYS];
};

/* The strings must outlive it. `input_file` may be NULL. */
void namespaces_init(struct namespaces *namespaces, const char *folder, const char *scratch,
                     const char *input_file);
void namespaces_deinit(struct namespaces *namespaces);

/* Moves the calling process in; safe after vfork(). Sets errno if it fails. */
bool namespaces_enter(const struct namespaces *namespaces);
/* Whether this system allows that. */
bool namespaces_are_possible(const struct namespaces *namespaces);
