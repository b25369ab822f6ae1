/* What the files that fill in an origin share. For this folder only. */
#pragma once

#include "origin/blame.h"
#include "origin/fault.h"
#include "origin/origin.h"

enum { NEARBY_HISTORY = 16384 }; /* steps: how far the searches that follow no value look */

#define ENDS (HOP(CONSTANT) | HOP(OBJECT) | HOP(LIBRARY) | HOP(UNWRITTEN) | HOP(UNSET))
/* The hops at which a function takes in a value that it was not handed. */
#define INTAKES (HOP(LOAD) | HOP(RETURN) | ENDS)

struct finder {
    struct blame blame;
    const struct crash *crash;
    struct origin *origin;
    size_t waypoint_count;
};

static inline const struct moment *moment_at(struct finder *finder, size_t age)
{
    return history_at(&finder->blame.history, age);
}

static inline place_t place_at(struct finder *finder, size_t age)
{
    return moment_place(moment_at(finder, age));
}

/* finder.c */
void add_waypoint(struct finder *finder, enum waypoint_kind kind, size_t age);
/* Up to and including `last`, or the whole trail if that is NULL. */
void add_waypoints(struct finder *finder, const trail_t *trail, const struct hop *last);
/* The depth of the function that took the value in. */
unsigned intake_depth(struct finder *finder, const trail_t *trail);

/* bounds.c: a pointer that left its object. False if the trail shows no way that it did. */
bool examine_bounds(struct finder *finder, const struct fault *fault);

/* condition.c: a program that stopped itself. */
void examine_condition(struct finder *finder);

/* omens.c: signs of trouble before the crash. They fill origin->unchecked and origin->wrapped. */
void find_unchecked(struct finder *finder);
void find_wrapped(struct finder *finder);
