/* A seccomp filter holds each call by which a process or its descendants name a file, another
 * process or a socket, until a thread of igor's has answered it. That works whatever they are
 * written in, and however they are linked. */
#pragma once

#include "target/sandbox.h"

struct supervisor;

struct supervisor_spec {
    struct sandbox *sandbox;
    struct used_files *used_files; /* or NULL */
    const bytes_t *filter;         /* must outlive the supervisor */
    bool overlays;                 /* else the calls change the files that they name */
};

/* Call before the process is started. */
struct error *supervisor_create(const struct supervisor_spec *spec, struct supervisor **ret);
/* Call in the new process, last before execve(); safe after vfork(). Sets errno if it fails. */
bool supervisor_enter(const struct supervisor *supervisor);
/* Call once the process has ended. Takes NULL too. */
void supervisor_destroy(struct supervisor *supervisor);

/* Whether this system lets igor supervise. */
bool supervisor_is_possible(const bytes_t *filter);
