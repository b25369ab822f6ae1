/* A private layer over the whole file system. What a run changes goes to a folder of igor's, the
 * upper layer, and the user's files below it are only ever read. This does in user space what
 * overlayfs does in the kernel, since containers and some distributions forbid mounts.
 *
 * A function that returns an int gives 0, or the errno that the run's call is to fail with. */
#pragma once

#include "base/map.h"

#include <limits.h>
#include <sys/types.h>

struct overlay {
    const char *upper;   /* the folder for the changes; made when first needed */
    const char *scratch; /* paths that start like this are the run's own, and change in place */
    bool has_changes;
    struct map hidden;    /* paths whose lower file is gone, with all that was below it */
    struct map stand_ins; /* empty upper files that only put a lower one's name in a listing */
    uint64_t copied;      /* bytes, since the last reset */
};

enum layer {
    LAYER_LOWER,   /* the user's file; or none, in a folder of the user's */
    LAYER_BOTH,    /* a folder of the user's, with changes in it */
    LAYER_UPPER,   /* made or changed by the run; or none, where the run has removed one */
    LAYER_SCRATCH, /* the run's own */
    LAYER_KERNEL,  /* in /proc or /sys, or a descriptor that has no path */
};

struct overlay_file {
    char path[PATH_MAX]; /* as the run sees it: absolute, with links resolved */
    char real[PATH_MAX]; /* where it lies */
    enum layer layer;
    mode_t mode;       /* 0 if there is no such file */
    bool has_new_mode; /* a folder in both layers, on which the run called chmod() */
    bool is_diverted;  /* the kernel would come to another file by the path that the run gave */
};

/* Undoes all changes. */
void overlay_reset(struct overlay *overlay);

/* Finds the file that an absolute path names for the process `pid`. */
int overlay_find(const struct overlay *overlay, pid_t pid, const char *path, bool follows_link,
                 struct overlay_file *ret);

enum overlay_copy {
    COPY_NAME,    /* enough to remove or replace it; for a folder, to list it */
    COPY_EMPTY,   /* without its content */
    COPY_CONTENT, /* a file whole; a folder without what is in it */
    COPY_TREE,    /* with all that is below it */
};

/* Makes `file->real` a path that may be changed. EDQUOT if the run has copied too much. */
int overlay_copy_up(struct overlay *overlay, struct overlay_file *file, enum overlay_copy how);
/* Call once a file that was copied up has been removed or replaced. */
void overlay_hide(struct overlay *overlay, const struct overlay_file *file);
