/* Finds the test that should have stopped the number behind an overrun, and let it through. */
#include "history/numbers.h"
#include "history/path.h"
#include "violation/finder.h"

/* A constant far beyond the object only picks one of the format's cases. */
static bool could_bound(const struct slice *slice, uint64_t room, value_id test, value_id operand,
                        int64_t value)
{
    enum { SLACK = 4 };
    const struct value *tested = value_at(slice, test);
    int64_t bound = number_compared_with(slice, test, operand);
    return value_has(slice, operand == tested->a ? tested->b : tested->a, IS_VARIABLE) ||
           (value <= bound && (uint64_t)bound / SLACK <= room);
}

/* A test of the number itself, and not of a part or a term that was changed afterwards. */
void passed_test_find(struct finder *finder, const trail_t *number, uint64_t room)
{
    const struct slice *slice = finder->slice;
    AUTO(map_free) struct map forms = {0};
    vec_each (id, number) {
        const struct value *value = value_at(slice, *id);
        if (value->flags & IS_REPEATED || !(value->flags & IS_VARIABLE))
            break;
        map_add(&forms, *id);
        enum operation operation = site_of(slice, *id)->effect.operation;
        bool scales =
            !value->b && (operation == OPERATION_SHIFT_LEFT || operation == OPERATION_MULTIPLY ||
                          operation == OPERATION_ADDRESS);
        if (value->kind >= VALUE_SUM && !scales)
            break;
    }
    vec_each (id, &slice->range_tests)
        for (int i = 0; i < 2; i++) {
            const struct value *test = value_at(slice, *id);
            value_id operand = i ? test->b : test->a;
            if (!operand || !map_find(&forms, number_source(slice, operand)))
                continue;
            const struct value *known = number_with_bits(slice, operand);
            if (!known)
                continue;
            uint64_t bits = known->bits;
            bool is_signed = site_of(slice, *id)->effect.order == ORDER_SIGNED;
            int64_t value =
                is_signed ? as_signed(bits, test->size) : (int64_t)low_bytes(bits, test->size);
            if (!could_bound(slice, room, *id, operand, value))
                continue;
            finder->cause->passed = (struct link){{value_place(slice, *id), .reg = NO_REGISTER},
                                                  value,
                                                  path_spot(path_own(slice, *id, 0)),
                                                  .kind = LINK_TESTED,
                                                  .side = SIDE_NUMBER,
                                                  .size = test->size,
                                                  .user = NO_LINK};
            return;
        }
}
