/* The conditions worth trying as guards. Each holds for the values of the crashing run, and relates
 * things that belong together, such as an index and the size of its block. */
#include "arch/x86_64/effect.h"
#include "experiment/guard.h"

enum { NULL_PAGE = 4096, MAX_PAIRS = 240, CALLERS = 2 };

struct proposer {
    const struct cause *cause;
    const struct crash *crash;
    guards_t *guards;
};

static bool can_watch(const struct link *link)
{
    return link->point.reg != NO_REGISTER && link->size;
}

static bool is_number(const struct link *link)
{
    return can_watch(link) && link->side >= SIDE_NUMBER && link->side <= SIDE_SIZE;
}

static void propose_values(struct proposer *proposer, const struct link *link)
{
    struct guard guard = {GUARD_VALUE, GUARD_EQUAL, *link};
    if (!link->value && (is_number(link) || link->side == SIDE_POINTER))
        guards_add(proposer->guards, guard);
    if (!is_number(link))
        return;
    /* A byte's sign is mostly chance. */
    bool has_sign = link->point.size >= 4;
    guard.test = GUARD_BELOW;
    if (has_sign && link->value < 0)
        guards_add(proposer->guards, guard);
    guard.is_learnt = true;
    if (has_sign && link->value >= 0 && link->side == SIDE_SIZE)
        guards_add(proposer->guards, guard);
    guard.test = GUARD_ABOVE;
    if (link->value > 0)
        guards_add(proposer->guards, guard);
    guard.test = GUARD_OUTSIDE;
    if (has_sign && link->value)
        guards_add(proposer->guards, guard);
}

/* The guard stands where the later of the two is known. */
static void propose_excess(struct proposer *proposer, const struct link *large,
                           const struct link *small)
{
    bool is_later = large->time > small->time;
    for (int is_strict = large->side != SIDE_NUMBER; is_strict <= (large->value != small->value);
         is_strict++) {
        enum guard_test test = is_strict ? GUARD_ABOVE : GUARD_AT_LEAST,
                        reverse = is_strict ? GUARD_BELOW : GUARD_AT_MOST;
        guards_add(proposer->guards, is_later
                                         ? (struct guard){GUARD_PAIR, test, *large, *small}
                                         : (struct guard){GUARD_PAIR, reverse, *small, *large});
    }
}

/* A byte off the main line is part of a number, and would compare well only by chance. */
static bool is_quantity(const struct link *link)
{
    return is_number(link) && link->kind != LINK_SET &&
           (link->is_main || (link->kind != LINK_READ && link->size > 1));
}

/* An index, a length or a loop's limit, against what the block's size was made from. */
static void propose_pairs(struct proposer *proposer)
{
    size_t end = proposer->guards->count + MAX_PAIRS;
    for (int mains = 2; mains >= 0; mains--)
        each_link (large, proposer->cause)
            each_link (small, proposer->cause)
                if (large->is_main + small->is_main == mains && is_quantity(large) &&
                    is_quantity(small) && large->side != SIDE_SIZE && small->side == SIDE_SIZE &&
                    large->point.place != small->point.place && small->value >= 0 &&
                    (uint64_t)large->value >= (uint64_t)small->value &&
                    proposer->guards->count < end)
                    propose_excess(proposer, large, small);
}

static void propose_access(struct proposer *proposer, const struct link *access)
{
    const struct cause *cause = proposer->cause;
    if (cause->flaw == FLAW_DIVISOR)
        return guards_add(proposer->guards,
                          (struct guard){GUARD_VALUE, GUARD_EQUAL, *access, .is_late = true});
    if ((uint64_t)access->value < NULL_PAGE)
        guards_add(proposer->guards, (struct guard){GUARD_VALUE, GUARD_BELOW, *access,
                                                    .limit = NULL_PAGE, .is_late = true});
}

/* A routine that serves many callers is guarded on behalf of one. */
static void propose_accesses(struct proposer *proposer, struct program *program)
{
    struct link access = proposer->cause->access;
    for (size_t i = 0; access.size && i < MIN(proposer->crash->frame_count, CALLERS + 1); i++) {
        access.point.caller = i ? program_instruction(program, proposer->crash->frames[i]) : 0;
        propose_access(proposer, &access);
    }
}

/* A pointer is stale when it is fetched, or has become so when the call that frees it returns; or
 * the pointer that is being freed is one that is still held. */
static void propose_lifetimes(struct proposer *proposer, const struct link *free)
{
    const struct cause *cause = proposer->cause;
    struct link freed = *free;
    freed.point = (struct point){free->point.place, 0, ARGUMENT_REGISTERS[0], 8};
    freed.point.caller = cause->freeing_call == free->point.place ? 0 : cause->freeing_call;
    freed.size = 8;
    each_link (held, cause) {
        if (!can_watch(held) || held->side != SIDE_POINTER || held->kind == LINK_ALLOCATED)
            continue;
        if (held->time > free->time) {
            guards_add(proposer->guards, (struct guard){GUARD_STALE, GUARD_ABOVE, *held});
            continue;
        }
        guards_add(proposer->guards,
                   (struct guard){GUARD_STALE, GUARD_ABOVE, *held,
                                  .later = {cause->freeing_call, .is_after = true}});
        if ((uint64_t)held->value == cause->block_start)
            guards_add(proposer->guards, (struct guard){GUARD_PAIR, GUARD_EQUAL, freed, *held});
    }
}

void guards_propose(const struct cause *cause, const struct crash *crash, struct program *program,
                    guards_t *ret)
{
    struct proposer proposer = {cause, cause_fault(cause, crash), ret};
    if (outcome_is_limit(crash_outcome(crash))) /* each input would be watched up to its limit */
        return;
    each_link (link, cause)
        if (can_watch(link) && link->kind != LINK_SET)
            propose_values(&proposer, link);
    propose_pairs(&proposer);
    propose_accesses(&proposer, program);
    each_link (link, cause)
        if (link->kind == LINK_FREED)
            propose_lifetimes(&proposer, link);
}
