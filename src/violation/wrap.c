/* A number lost bits or changed its sign. That is a violation where the program went on to rely on
 * both the number and what it was made from: a block is too small for what fills it, a test lets
 * pass what it was to stop, or a length is below zero. An index that overflows with no test on its
 * way was wrong already. */
#include "base/hash.h"
#include "history/numbers.h"
#include "history/path.h"
#include "violation/finder.h"
#include "violation/origin.h"

enum { MAX_SOURCES = 256, LOOP_REACH = 8 };

static enum operation operation_of(const struct slice *slice, value_id id)
{
    return value_is(slice, id, KIND(SUM) | KIND(COMPUTED)) ? site_of(slice, id)->effect.operation
                                                           : OPERATION_COPY;
}

static bool has_two_variables(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    return value->kind >= VALUE_SUM && value_has(slice, value->a, IS_VARIABLE) &&
           value_has(slice, value->b, IS_VARIABLE);
}

/* Whether the value is a quantity made from its operands. Else it picks or mixes their bits, and
 * those that were lost are not missed. */
static bool is_arithmetic(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    switch (operation_of(slice, id)) {
    case OPERATION_AND:
        return !value->b && (int32_t)site_of(slice, id)->effect.constant < 0;
    case OPERATION_OR:
        return !value->b;
    case OPERATION_SHIFT_RIGHT:
        return !value->b &&
               operation_of(slice, number_source(slice, value->a)) != OPERATION_SHIFT_LEFT;
    case OPERATION_CONDITION:
    case OPERATION_OTHER:
        return false;
    default:
        return value->kind >= VALUE_RETURN;
    }
}

/* Adds the value and the numbers that it was worked out from, but not by way of `stop`. With one,
 * nor by way of any other value that is cut short. */
static void list_sources(const struct slice *slice, value_id id, value_id stop, struct map *ret)
{
    size_t next = ret->count, end = next + MAX_SOURCES;
    for (map_add(ret, id); next < MIN(ret->count, end); next++) {
        value_id at = ret->entries[next].key;
        const struct value *value = value_at(slice, at);
        bool is_cut = number_loss(slice, at) == LOSS_NARROWED;
        if (at == stop || (is_cut ? stop : !is_arithmetic(slice, at)))
            continue;
        if (value_has(slice, value->a, IS_VARIABLE))
            map_add(ret, value->a);
        if (value->kind >= VALUE_SUM && value_has(slice, value->b, IS_VARIABLE))
            map_add(ret, value->b);
    }
}

static bool comes_from_site(const struct slice *slice, value_id id, uint32_t site, int reach)
{
    id = number_source(slice, id);
    const struct value *value = value_at(slice, id);
    return reach && value->kind >= VALUE_SUM &&
           (value->site == site || comes_from_site(slice, value->a, site, reach - 1) ||
            comes_from_site(slice, value->b, site, reach - 1));
}

/* A hash, or a reader of digits, scales its own result by a constant again and again. A huge factor
 * is a hash's too, or stands for a division. */
static bool is_meant_to_wrap(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    enum operation operation = operation_of(slice, id);
    if (operation == OPERATION_COPY ||
        (has_two_variables(slice, id) && operation != OPERATION_ADDRESS))
        return false;
    value_id fixed = value_has(slice, value->a, IS_VARIABLE) ? value->b : value->a;
    int64_t factor =
        fixed ? value_number(value_at(slice, fixed)) : site_of(slice, id)->effect.constant;
    return (operation == OPERATION_MULTIPLY && magnitude(factor) >> (8 * value->size - 8)) ||
           comes_from_site(slice, value->a, value->site, LOOP_REACH) ||
           comes_from_site(slice, value->b, value->site, LOOP_REACH);
}

static enum bit_loss loss_of(const struct slice *slice, value_id id)
{
    enum bit_loss loss = number_loss(slice, id);
    return loss && !is_meant_to_wrap(slice, id) ? loss : LOSS_NONE;
}

/* The operand that does not fit, or that seems negative. */
static value_id large_operand(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    bool is_second = value->kind >= VALUE_SUM && number_loss(slice, id) != LOSS_NARROWED &&
                     value_has(slice, value->b, IS_VARIABLE) &&
                     value_at(slice, value->b)->bits > value_at(slice, value->a)->bits;
    return number_source(slice, is_second ? value->b : value->a);
}

/* Whether the access, or a test before it, went by the operand as it was. */
static bool is_used_whole(const struct slice *slice, value_id wrap)
{
    value_id whole = large_operand(slice, wrap);
    AUTO(map_free) struct map used = {0};
    list_sources(slice, slice->fault.value, wrap, &used);
    list_sources(slice, slice->fault.length, wrap, &used);
    vec_each (test, &slice->tests)
        if (*test > wrap) {
            list_sources(slice, value_at(slice, *test)->a, wrap, &used);
            list_sources(slice, value_at(slice, *test)->b, wrap, &used);
        }
    return map_find(&used, whole);
}

static bool is_quantity(const struct slice *slice, value_id id)
{
    return operation_is_growing(operation_of(slice, id)) && !is_meant_to_wrap(slice, id) &&
           !value_has(slice, id, IS_REPEATED);
}

static bool shrinks_size(const struct slice *slice, value_id id)
{
    enum bit_loss loss = loss_of(slice, id);
    if (loss == LOSS_NARROWED)
        return is_quantity(slice, large_operand(slice, id)) || is_used_whole(slice, id);
    return loss == LOSS_OVERFLOW || (loss == LOSS_CARRY && is_used_whole(slice, id));
}

static const char *function_of(const struct slice *slice, value_id id)
{
    const struct source_frame *frame = program_own_frame(slice->program, value_place(slice, id));
    return frame ? frame->function : "";
}

/* Where the value was made, in the project's own code. */
static uint64_t position_of(const struct slice *slice, value_id id)
{
    place_t place = value_place(slice, id);
    unsigned depth = slice->contexts.items[value_at(slice, id)->context].depth;
    for (unsigned level = 1; level <= depth && !program_own_frame(slice->program, place); level++)
        place = blame_caller(slice, id, level);
    return blame_position(slice, place, 1);
}

struct size_wrap {
    value_id wrap; /* the earliest, or 0 */
    uint64_t key;
};

/* Which product of several dimensions wraps is chance, so the function's last stands for all. */
static struct size_wrap find_size_wrap(const struct slice *slice, value_id block)
{
    AUTO(map_free) struct map sources = {0};
    list_sources(slice, value_at(slice, block)->a, 0, &sources);
    list_sources(slice, value_at(slice, block)->b, 0, &sources);
    value_id wrap = 0;
    map_each (entry, &sources)
        if ((!wrap || entry->key < wrap) && shrinks_size(slice, entry->key))
            wrap = entry->key;
    value_id last = wrap;
    map_each (entry, &sources)
        if (wrap && entry->key > last && operation_of(slice, entry->key) == OPERATION_MULTIPLY &&
            value_at(slice, entry->key)->b &&
            !strcmp(function_of(slice, entry->key), function_of(slice, wrap)))
            last = entry->key;
    const struct source_frame *line = program_own_frame(slice->program, value_place(slice, last));
    return (struct size_wrap){wrap, source_line_key(line, position_of(slice, last))};
}

static bool share_large_source(const struct slice *slice, value_id first, value_id second)
{
    AUTO(map_free) struct map ours = {0};
    AUTO(map_free) struct map theirs = {0};
    list_sources(slice, first, 0, &ours);
    list_sources(slice, second, 0, &theirs);
    map_each (entry, &ours)
        if (value_at(slice, entry->key)->bits > UINT8_MAX && map_find(&theirs, entry->key))
            return true;
    return false;
}

/* Sets the sign and the operands, if the value is a plain sum or product. */
static void describe_arithmetic(const struct slice *slice, value_id id, struct wrap *wrap)
{
    const struct value *value = value_at(slice, id), *first = number_with_bits(slice, value->a),
                       *second = number_with_bits(slice, value->b);
    const struct effect *effect = &site_of(slice, id)->effect;
    enum operation operation = operation_of(slice, id);
    if (!first || (value->b && !second) || !operation_is_growing(operation))
        return;
    uint64_t x = low_bytes(first->bits, value->size);
    const uint64_t others[] = {
        second ? low_bytes(second->bits, value->size) : (uint64_t)effect->constant,
        operation == OPERATION_SHIFT_LEFT ? 1UL << (effect->constant & 63) : 2, effect->scale,
        effect->scale + 1U};
    char sign = operation == OPERATION_MULTIPLY || operation == OPERATION_SHIFT_LEFT ||
                        value->kind != VALUE_SUM
                    ? '*'
                    : '+';
    /* Compilers spell a product in many ways, so the factor is the one that gives the result. */
    for (size_t i = 0; i < (value->b ? 1 : COUNT_OF(others)) && !wrap->sign; i++)
        if (others[i] &&
            low_bytes(sign == '*' ? x * others[i] : x + others[i], value->size) == value->bits &&
            (i || operation != OPERATION_SHIFT_LEFT))
            *wrap = (struct wrap){{x, others[i]}, wrap->result, sign, wrap->size};
}

/* A cut is told with the arithmetic whose result it cuts. */
static struct wrap describe_wrap(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    struct wrap wrap = {.result = value->bits, .size = value->size};
    if (number_loss(slice, id) != LOSS_NARROWED) {
        describe_arithmetic(slice, id, &wrap);
        return wrap.sign ? wrap : (struct wrap){0};
    }
    wrap.operands[0] = number_with_bits(slice, value->a)->bits;
    wrap.size = number_kept_size(slice, id);
    wrap.result = low_bytes(wrap.operands[0], wrap.size);
    describe_arithmetic(slice, number_source(slice, value->a), &wrap);
    return wrap;
}

static void note_size(struct finder *finder, struct size_wrap found, value_id block)
{
    const struct slice *slice = finder->slice;
    struct violation *violation = &finder->cause->violation;
    if (!finder_note(finder, VIOLATION_WRAP, found.key, path_spot(path_own(slice, found.wrap, 0)),
                     found.wrap))
        return;
    violation->other = value_place(slice, block);
    violation->wrap = describe_wrap(slice, found.wrap);
}

bool wrap_examine_size(struct finder *finder, value_id block)
{
    const struct slice *slice = finder->slice;
    struct size_wrap own = find_size_wrap(slice, block);
    if (!own.wrap)
        return false;
    note_size(finder, own, block);
    /* Dimensions that were too large for an earlier block should have been refused there. */
    vec_each (other, &slice->earlier_blocks) {
        struct size_wrap earlier = find_size_wrap(slice, *other);
        if (earlier.wrap && share_large_source(slice, own.wrap, earlier.wrap))
            note_size(finder, earlier, *other);
    }
    return true;
}

/* A routine that is handed the number may serve several fields, each with a check of its own. */
static void note_number(struct finder *finder, value_id at, value_id number)
{
    const struct slice *slice = finder->slice;
    AUTO_VEC trail_t trail = {0};
    trail_follow(slice, number, TRAIL_NUMBER, &trail);
    struct origin origin = origin_find(slice, &trail, at);
    if (finder_note(finder, VIOLATION_WRAP, hash_number(position_of(slice, at), origin.key),
                    path_spot(path_own(slice, at, 0)), at) &&
        !value_is(slice, at, KIND(TEST)))
        finder->cause->violation.wrap = describe_wrap(slice, at);
}

/* The test is what needs mending, unless it is a helper's that knows nothing of the object. */
static void note_test(struct finder *finder, value_id test, value_id operand)
{
    const struct slice *slice = finder->slice;
    if (slice_is_nested(slice, test) && !has_two_variables(slice, test))
        return note_number(finder, test, operand);
    finder_note(finder, VIOLATION_WRAP, position_of(slice, test),
                path_spot(path_own(slice, test, 0)), test);
}

/* Whether the number is the value, moved, scaled or added to. A part of its bits is another. */
static bool is_on_trail(const struct slice *slice, const trail_t *trail, value_id id)
{
    value_id source = number_source(slice, id);
    vec_each (at, trail) {
        if (*at == source)
            return value_has(slice, source, IS_VARIABLE) && !value_has(slice, source, IS_REPEATED);
        if (operation_of(slice, *at) != OPERATION_COPY &&
            !operation_is_growing(operation_of(slice, *at)))
            break;
    }
    return false;
}

/* Whether the access went on by as much as was taken from what is left. */
static bool moves_access(const struct slice *slice, value_id difference)
{
    AUTO(map_free) struct map used = {0};
    list_sources(slice, slice->fault.value, difference, &used);
    list_sources(slice, slice->fault.length, difference, &used);
    value_id taken = number_source(slice, value_at(slice, difference)->b);
    return taken && map_find(&used, taken);
}

static bool is_negative(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    return value_number(value) < 0 || value->bits >> 31 == 1;
}

/* Before they compare with a constant, compilers add another to test a range, or shift a narrow
 * number to the top of its register. Both wrap on purpose. */
static bool may_be_idiom(const struct slice *slice, value_id id)
{
    int64_t count = site_of(slice, id)->effect.constant;
    return !has_two_variables(slice, id) &&
           (value_is(slice, id, KIND(SUM)) ||
            (operation_of(slice, id) == OPERATION_SHIFT_LEFT && count >= 16 && count % 8 == 0));
}

/* Whether the test let the number pass because of what became of this operand. */
static bool misleads(const struct slice *slice, value_id test, value_id operand,
                     const trail_t *number, uint64_t room)
{
    const struct value *tested = value_at(slice, test);
    value_id source = number_source(slice, operand),
             other = operand == tested->a ? tested->b : tested->a;
    int64_t own = as_signed(value_at(slice, source)->bits, tested->size),
            bound = number_compared_with(slice, test, operand);
    bool is_signed = site_of(slice, test)->effect.order == ORDER_SIGNED,
         is_below = is_signed ? own <= bound : (uint64_t)own <= (uint64_t)bound,
         is_idiom = !value_has(slice, other, IS_VARIABLE) && may_be_idiom(slice, source);
    enum bit_loss loss = is_idiom || !bound ? LOSS_NONE : loss_of(slice, source);
    if (loss == LOSS_BORROW && !is_signed)
        return !is_below && (is_on_trail(slice, number, other) || moves_access(slice, source));
    if (loss && loss != LOSS_BORROW && is_below &&
        is_on_trail(slice, number, large_operand(slice, source)))
        return loss == LOSS_SIGN ? is_signed
                                 : !is_on_trail(slice, number, source) || loss == LOSS_OVERFLOW;
    /* A bound that the object does not meet is no check of this access. */
    return is_signed && as_signed(value_at(slice, operand)->bits, tested->size) < 0 && bound > 0 &&
           (uint64_t)bound <= room && is_on_trail(slice, number, operand) &&
           is_negative(slice, number->items[0]);
}

/* A cursor that has passed its end went wrong earlier. */
static value_id find_borrow(const struct slice *slice, const trail_t *number)
{
    vec_each (id, number) {
        const struct value *value = value_at(slice, *id);
        if (!is_arithmetic(slice, *id))
            break;
        if (loss_of(slice, *id) == LOSS_BORROW)
            return slice_is_pointer(slice, value_at(slice, value->a)->bits) ||
                           value_is(slice, number_source(slice, value->b), KIND(SUM))
                       ? 0
                       : *id;
    }
    return 0;
}

void wrap_examine_number(struct finder *finder, const trail_t *number, bool is_unsigned,
                         uint64_t room)
{
    const struct slice *slice = finder->slice;
    vec_each (test, &slice->odd_tests) {
        const struct value *value = value_at(slice, *test);
        for (int i = 0; i < 2; i++)
            if (misleads(slice, *test, i ? value->b : value->a, number, room))
                note_test(finder, *test, i ? value->b : value->a);
    }
    value_id borrow = is_unsigned && number->count && is_negative(slice, number->items[0])
                          ? find_borrow(slice, number)
                          : 0;
    if (borrow && !finder->cause->violation.kind)
        note_number(finder, borrow, borrow);
}

/* The earliest test that took the number for a large one, against another that varies; or 0. */
static value_id find_unsigned_test(const struct slice *slice, value_id id, unsigned size)
{
    value_id source = number_source(slice, id), found = 0;
    if (!source || as_signed(value_at(slice, source)->bits, size) >= 0)
        return 0;
    vec_each (test, &slice->odd_tests) {
        const struct value *value = value_at(slice, *test);
        if (site_of(slice, *test)->effect.order == ORDER_UNSIGNED &&
            has_two_variables(slice, *test) &&
            (number_source(slice, value->a) == source || number_source(slice, value->b) == source))
            found = *test;
    }
    return found;
}

/* What shows that a number which is now negative was positive before, or 0. A compiler may compare
 * two numbers by subtracting them. */
static value_id find_positive_form(const struct slice *slice, value_id id, unsigned size)
{
    const struct value *value = value_at(slice, id);
    bool subtracts = operation_of(slice, id) == OPERATION_SUBTRACT;
    value_id first = subtracts ? value->a : id, second = subtracts ? value->b : 0;
    return find_unsigned_test(slice, first, size)
               ?: find_unsigned_test(slice, second, size)
               ?: number_wider_form(slice, first, size) ?: number_wider_form(slice, second, size);
}

void wrap_examine_test(struct finder *finder, value_id test, value_id operand)
{
    const struct slice *slice = finder->slice;
    enum order order = site_of(slice, test)->effect.order;
    value_id source = number_source(slice, operand);
    enum bit_loss loss = may_be_idiom(slice, source) ? LOSS_NONE : loss_of(slice, source);
    value_id positive =
        order == ORDER_SIGNED ? find_positive_form(slice, operand, value_at(slice, test)->size) : 0;
    if (loss == LOSS_OVERFLOW || (loss == LOSS_SIGN && order == ORDER_SIGNED) ||
        (loss == LOSS_NARROWED && is_quantity(slice, large_operand(slice, source))))
        note_number(finder, source, source);
    else if (value_is(slice, positive, KIND(TEST)))
        note_test(finder, positive, operand);
    else if (positive)
        note_number(finder, positive, positive);
}
