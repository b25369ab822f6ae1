/* Starts a target in a sandbox and a session of its own, keeps the end of its standard error, and
 * ends it. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "target/sandbox.h"

#include <sys/types.h>

enum { PROCESS_OUTPUT_MS = 1 }; /* how often to call process_read_errors() */

struct process_spec {
    const char *path;
    char *const *arguments, *const *environment;
    const char *stdin_path;  /* NULL for /dev/null */
    const int *agent_fds;    /* NULL, or the three descriptors that the agent expects */
    bool keeps_stdout;       /* else that goes to /dev/null */
    bool fixed_layout;       /* turn ASLR off, where that is allowed */
    bool under_ptrace;       /* where that is allowed; if not, it just runs */
    volatile pid_t *watched; /* a slot of the janitor's */
    struct sandbox *sandbox;
    /* Where to note the files that it uses, or NULL. */
    struct used_files *used_files;
};

struct process {
    pid_t pid;   /* 0 if there is none */
    int errors;  /* the pipe from its standard error; -1 once that has closed */
    int printed; /* the same for its standard output, if that is kept */
    volatile pid_t *watched;
    struct sandbox_entry *entry;
};

struct error *process_start(const struct process_spec *spec, struct process *ret);
/* Appends what is waiting on standard error. Only the end of a flood is kept. */
void process_read_errors(struct process *process, bytes_t *output);
/* The same for standard output. */
void process_read_printed(struct process *process, bytes_t *output);
/* Leaves it for process_end() to reap. */
bool process_has_ended(const struct process *process);
/* Kills its group, reaps it and returns its wait status. `output` may be NULL. */
int process_end(struct process *process, bytes_t *output);
/* The resident memory of a process in bytes, or 0. */
uint64_t process_memory(pid_t pid);
/* The same for a process and its descendants. */
uint64_t process_tree_memory(pid_t pid);
/* "exit status 1" or "signal SIGSEGV". The caller frees it. */
char *process_describe_status(int status);

/* Each worker holds some twenty descriptors. Targets keep the limit that the user set. Call while
 * igor has one thread. */
void process_raise_file_limit(void);
