/* Sees the paths that a process and its descendants hand to the kernel, whatever they are written
 * in and however they are linked. A seccomp filter holds each such call until a thread of igor's
 * has noted it. The call then goes on unchanged. */
#pragma once

#include "target/used_files.h"

struct file_watch;

/* Call before the process is started. */
struct error *file_watch_create(struct used_files *files, bool has_agent, struct file_watch **ret);
/* Call in the new process, last before execve(); safe after vfork(). Where the system forbids the
 * filter, the process runs unwatched. */
void file_watch_enter(const struct file_watch *watch);
/* Call once the process has ended. Takes NULL too. */
void file_watch_destroy(struct file_watch *watch);
