#include "origin/finder.h"

void add_waypoint(struct finder *finder, enum waypoint_kind kind, size_t age)
{
    struct waypoint *waypoints = finder->origin->waypoints;
    place_t place = place_at(finder, age);
    for (size_t i = 0; i < finder->waypoint_count; i++)
        if (waypoints[i].place == place && waypoints[i].kind == kind)
            return;
    if (finder->waypoint_count < ORIGIN_WAYPOINTS && program_is_own(finder->blame.program, place))
        waypoints[finder->waypoint_count++] = (struct waypoint){place, kind};
}

void add_waypoints(struct finder *finder, const trail_t *trail, const struct hop *last)
{
    static const int8_t kinds[] = {[HOP_ARGUMENT] = WAYPOINT_PASSED,
                                   [HOP_RETURN] = WAYPOINT_RETURNED,
                                   [HOP_LOAD] = WAYPOINT_LOADED,
                                   [HOP_STORE] = WAYPOINT_STORED,
                                   [HOP_OFFSET] = -1,
                                   [HOP_STEP] = -1,
                                   [HOP_COMPUTE] = -1,
                                   [HOP_CONSTANT] = WAYPOINT_SET,
                                   [HOP_OBJECT] = -1,
                                   [HOP_LIBRARY] = WAYPOINT_RETURNED,
                                   [HOP_UNWRITTEN] = -1,
                                   [HOP_UNSET] = WAYPOINT_NOT_SET};
    vec_each (hop, trail)
        if ((!last || hop <= last) && kinds[hop->kind] >= 0)
            add_waypoint(finder, kinds[hop->kind], hop->age);
}

unsigned intake_depth(struct finder *finder, const trail_t *trail)
{
    const struct hop *intake = trail_find(trail, INTAKES);
    return intake ? blame_depth(&finder->blame, intake->age) : 1;
}
