/* The file that hands a worker's input to the target, and whether the target took it. */
#pragma once

#include "target/sandbox.h"
#include "target/target.h"

struct input_file {
    const struct target *target;
    struct sandbox *sandbox;
    char *stem; /* the path that a fork server starts with */
    char suffix[AGENT_SUFFIX_SIZE];
    char *path; /* the stem and the suffix */
    int watch;
    int memory; /* the file, if it is the target's standard input; else -1 */
};

/* The sandbox must outlive it. */
void input_file_init(struct input_file *file, const struct target *target, struct sandbox *sandbox);
void input_file_free(struct input_file *file);
/* Does nothing if the user chose the file's name or its end, or if no name could end like this. */
void input_file_set_suffix(struct input_file *file, const char *suffix);

/* Undoes all that the run before did to the sandbox, writes the input, and starts to watch it. */
struct error *input_file_write(struct input_file *file, const bytes_t *input);
/* Whether the target has opened the file since, or read it as standard input. Ask once. */
bool input_file_was_taken(struct input_file *file);
