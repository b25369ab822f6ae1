/* The system calls by which a run can reach beyond itself, and the seccomp filter that holds them
 * for the supervisor. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum syscall_kind {
    /* These name files. */
    SYSCALL_LOOK,
    SYSCALL_ENTER, /* runs the file, or makes it the current folder */
    SYSCALL_OPEN,
    SYSCALL_CREATE,
    SYSCALL_CHANGE, /* its size, mode, owner or times */
    SYSCALL_REMOVE,
    SYSCALL_RENAME,
    SYSCALL_LINK,
    /* These do not. */
    SYSCALL_PROCESS, /* acts on the process in `subject` */
    SYSCALL_SOCKET,
    SYSCALL_CONNECT,
    SYSCALL_BIND,
    SYSCALL_SIGACTION,
    SYSCALL_EXIT,
};

/* Arguments are counted from 1 here, and 0 is none. */
struct syscall_path {
    uint8_t folder, path; /* a folder alone is the file's own descriptor */
};

struct syscall {
    const char *name;
    enum syscall_kind kind;
    struct syscall_path paths[2];
    uint8_t flags;   /* O_* for SYSCALL_OPEN, and else AT_* */
    bool keeps_link; /* it acts on a symbolic link itself, unless its flags say otherwise */
    uint8_t subject; /* a process; or memory that a SYSCALL_LOOK writes, and any other reads */
    uint16_t size;   /* of that memory; 0 for a string, or if the next argument tells */
};

/* The row for a call that the filter held, or NULL. */
const struct syscall *syscalls_find(uint32_t architecture, int number);

struct filter_options {
    bool confines;        /* else it holds only the calls that name files, and refuses none */
    bool holds_sigaction; /* see supervisor.c */
};

/* Replaces `ret` with a program for seccomp(). */
struct error *syscalls_build_filter(struct filter_options options, bytes_t *ret);
