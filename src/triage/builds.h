/* The builds of one program. Each replays and labels all inputs by itself; then each input is
 * judged by the build that tells most about it, and the labels of different builds are matched. */
#pragma once

#include "triage/replay.h"
#include "triage/triage.h"

#include <jansson.h>

struct build {
    struct engine engine;
    inputs_t inputs; /* the same contents in every build, in the same order */
    struct replayed replayed;
};

/* A zeroed one is empty. */
struct builds {
    VEC(struct build *) all;  /* the main one first */
    build_list_t all_workers; /* theirs */
    input_list_t judged;      /* each input, from the build that judges it; set by builds_join() */
};

/* Call builds_free() even if this fails. The store must outlive the builds. */
struct error *builds_start(struct builds *builds, struct store *store,
                           const struct triage_options *options);
void builds_free(struct builds *builds);
/* Gives each build a copy of inputs that have no results yet, in place of any that it had. Takes
 * their array. */
void builds_set_inputs(struct builds *builds, inputs_t *inputs);
/* Own code outside the executable is remembered, so that it is traced from the start next time. */
struct error *builds_save_libraries(const struct builds *builds);
bool builds_are_partial(const struct builds *builds);

/* Call once every build has its labels. Fills `judged`, whose labels are then equal within a group,
 * whatever their builds. */
void builds_join(struct builds *builds);
/* With several builds, adds to a group's document how it shows on each. */
void builds_describe(const struct builds *builds, const struct input *lead,
                     const input_list_t *members, json_t *bug);
