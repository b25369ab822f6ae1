/* Landlock: the kernel itself refuses to change files outside some folders. Newer kernels refuse
 * TCP too (6.7), and signals to other processes (6.12). */
#pragma once

#include <stdbool.h>

/* The kernel's version of Landlock, or 0. */
int landlock_version(void);
bool landlock_stops_signals(int version);
/* Whether every run may write to this device. */
bool landlock_allows(const char *device);

/* Restricts the calling process for good; safe after vfork(). `writable` ends with NULL, and those
 * that do not exist are passed over. If it is NULL itself, files are not restricted. Sets errno if
 * it fails. */
bool landlock_enter(int version, const char *const *writable);
/* The same, but all that it forbids is to change `folder`, which is absolute and without links,
 * apart from `exception` in it. Landlock can only allow, so it allows all that lies beside the way
 * to the folder. The folders on that way can thus gain and lose no entry. Not for use after
 * vfork(). */
bool landlock_protect(int version, const char *folder, const char *exception);
