/* How far a run came, in terms that another build shares: functions, and their lines. */
#pragma once

#include "run/runner.h"

#include <jansson.h>

struct reach {
    enum outcome outcome;
    int status;    /* as from wait() */
    u64s_t blocks; /* a set; empty if the target is not traced */
    uint64_t cost; /* see run_cost() */
};

/* One quick run. Call runner_set_input() first. */
struct error *reach_trace(struct runner *runner, const bytes_t *input, struct reach *ret);
/* Adds the blocks of another run. */
void reach_add(struct reach *reach, const u64s_t *blocks);
void reach_free(struct reach *reach);
/* Whether the run came to the block that holds the place. */
bool reach_has_place(const struct reach *reach, struct program *program, place_t place);

/* The lines of the functions on some bugs' stacks, by block. For one thread. */
struct line_index {
    struct program *program;
    struct map functions; /* hashes of their names */
    struct map blocks;    /* to where its lines start in `lines`, above their number */
    own_frames_t lines;
};

/* Adds the functions of a bug's stack. Do so before the first look-up. */
void line_index_add(struct line_index *index, const json_t *bug);
void line_index_free(struct line_index *index);
/* Replaces `ret` with a frame for each of those lines that the run came to. */
void line_index_find(struct line_index *index, const struct reach *reach, own_frames_t *ret);
