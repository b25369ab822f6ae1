/* UBSan stopped an operation. The bug is the field that its operand came from, since one check
 * there mends every operation that the field spoils. An operand that the function fetches for
 * itself has its origin there, so a byte reader that shifts into the sign bit is one bug for all
 * its callers. */
#include "base/hash.h"
#include "violation/finder.h"
#include "violation/origin.h"

/* A number that is only handed down may mean something else to each function that gets it. So one
 * check is taken to serve only operations of one kind, and overflows only in one function, since
 * each function may as well need a wider type. */
static uint64_t fix_key(const struct slice *slice, const struct origin *origin)
{
    if (origin->is_stored)
        return origin->key;
    const struct source_frame *frame = program_own_frame(slice->program, slice->check.place);
    return slice->check.kind == CHECK_OVERFLOW && frame
               ? hash_text(origin->key, frame->function)
               : hash_number(origin->key, slice->check.kind);
}

static void follow_operands(struct finder *finder, value_id culprit, value_id other)
{
    const struct slice *slice = finder->slice;
    struct cause *cause = finder->cause;
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, other, TRAIL_NUMBER, &trail);
    struct origin second = origin_find(slice, &trail, slice->check.operation);
    trail_follow(slice, culprit, TRAIL_NUMBER, &trail);
    struct origin origin = origin_find(slice, &trail, slice->check.operation);
    chain_add(finder, culprit, SIDE_NUMBER, NO_LINK);
    if (!origin.value)
        return;
    /* Which of two factors is the larger varies, so both say which bug it is. */
    cause->violation.key += (origin.is_local ? 0 : origin.key) + (second.is_local ? 0 : second.key);
    cause->depth = MIN(blame_depth(slice, trail_intake(slice, &trail)), blame_boundary(slice));
    struct patch repair = chain_repair(finder, &trail, origin.value, TRAIL_NUMBER, 1);
    chain_add_candidate(finder, ACTION_CONSTRAIN, fix_key(slice, &origin), origin.place, &repair);
}

static void examine_numbers(struct finder *finder)
{
    const struct slice *slice = finder->slice;
    value_id first = slice->check.operands[0], second = slice->check.operands[1];
    bool is_symmetric = slice->check.kind == CHECK_OVERFLOW;
    bool swaps = value_has(slice, second, IS_VARIABLE) &&
                 (!value_has(slice, first, IS_VARIABLE) ||
                  (is_symmetric && magnitude(value_number(value_at(slice, second))) >
                                       magnitude(value_number(value_at(slice, first)))));
    value_id other = swaps ? first : second;
    follow_operands(finder, swaps ? second : first, is_symmetric ? other : 0);
}

void undefined_examine(struct finder *finder)
{
    const struct slice *slice = finder->slice;
    const struct check *check = &slice->check;
    struct cause *cause = finder->cause;
    if (check->kind == CHECK_NULL && check->operands[0]) {
        AUTO_VEC trail_t pointer = {0};
        trail_follow(slice, check->operands[0], TRAIL_POINTER, &pointer);
        return invalid_examine(finder, &pointer, FLAW_NULL);
    }
    cause->flaw = FLAW_UNDEFINED;
    cause->violation.key = blame_position(slice, check->place, 1);
    if (slice->failed_test) {
        cause->test = cause->arrival = check->place;
        cause->arrivals = site_of(slice, slice->failed_test)->count;
    }
    if (check->kind == CHECK_TYPE)
        chain_add(finder, slice->fault.value, SIDE_OBJECT, NO_LINK);
    else
        examine_numbers(finder);
}
