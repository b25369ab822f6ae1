#include "history/numbers.h"

enum { MOVES = KIND(RETURN) | KIND(LOAD) | KIND(STORE) | KIND(CAST) };

/* An operand in memory shows no bits of its own. */
const struct value *number_with_bits(const struct slice *slice, value_id id)
{
    while (value_is(slice, id, MOVES) && !value_has(slice, id, HAS_BITS))
        id = value_at(slice, id)->a;
    return value_has(slice, id, HAS_BITS) ? value_at(slice, id) : NULL;
}

static bool fits(__int128 number, unsigned size)
{
    return number >> 8 * size <= 0 && number >> (8 * size - 1) >= -1;
}

static bool is_lower_part(const struct value *value, const struct value *wide, unsigned size)
{
    uint64_t kept = low_bytes(wide->bits, size);
    return size <= value->size &&
           (value->bits == kept || value->bits == low_bytes(as_signed(kept, size), value->size));
}

/* How many bytes of its first operand the value keeps. Compilers also cut by a mask, whose lowest
 * bits they may know to be zero. */
static unsigned kept_size(const struct slice *slice, value_id id, const struct value *wide)
{
    const struct value *value = value_at(slice, id);
    const struct effect *effect = &site_of(slice, id)->effect;
    uint64_t mask = effect->constant;
    for (unsigned size = sizeof(uint32_t); size; size /= 2)
        if (value_is(slice, id, MOVES) ? is_lower_part(value, wide, size)
                                       : effect->operation == OPERATION_AND && !value->b &&
                                             (mask | (mask - 1)) == low_bytes(UINT64_MAX, size))
            return size;
    return value->kind >= VALUE_SUM && operation_is_growing(effect->operation) ? value->size
                                                                               : sizeof value->bits;
}

/* A constant is always taken with its sign. */
static __int128 operand(const struct value *value, unsigned size, bool is_signed)
{
    return is_signed || !(value->flags & IS_VARIABLE) ? (__int128)as_signed(value->bits, size)
                                                      : (__int128)low_bytes(value->bits, size);
}

/* The true result of a sum or a product. False for any other value. */
static bool work_out(const struct slice *slice, value_id id, bool is_signed, __int128 *ret)
{
    const struct value *value = value_at(slice, id), *a = number_with_bits(slice, value->a),
                       *b = number_with_bits(slice, value->b);
    const struct effect *effect = &site_of(slice, id)->effect;
    if (!a || (value->b && !b))
        return false;
    __int128 x = operand(a, value->size, is_signed),
             y = b                                             ? operand(b, value->size, is_signed)
                 : effect->sources[1].kind == OPERAND_CONSTANT ? effect->constant
                                                               : x;
    switch (effect->operation) {
    case OPERATION_ADD:
        *ret = x + y;
        break;
    case OPERATION_SUBTRACT:
        *ret = x - y;
        break;
    case OPERATION_ADDRESS:
        *ret = effect->displacement + (effect->base == NO_REGISTER ? 0 : x) +
               (effect->index == NO_REGISTER ? 0 : y * effect->scale);
        break;
    case OPERATION_SHIFT_LEFT:
        *ret = x * ((__int128)1 << (y & (8 * value->size - 1)));
        break;
    case OPERATION_MULTIPLY:
        if (__builtin_mul_overflow(x, y, ret))
            *ret = (__int128)1 << 64 | (uint64_t)*ret;
        break;
    default:
        return false;
    }
    /* One instruction also makes an address, or the upper half of a product. */
    return low_bytes((uint64_t)*ret, value->size) == value->bits;
}

unsigned number_kept_size(const struct slice *slice, value_id id)
{
    return kept_size(slice, id, number_with_bits(slice, value_at(slice, id)->a));
}

enum bit_loss number_loss(const struct slice *slice, value_id id)
{
    const struct value *value = value_at(slice, id);
    if (!value_is(slice, id, MOVES | KIND(SUM) | KIND(COMPUTED)) || !value->size ||
        (value->flags & (HAS_BITS | IS_VARIABLE | IS_REPEATED)) != (HAS_BITS | IS_VARIABLE))
        return LOSS_NONE;
    /* The lower halves of two pointers are enough for their distance. */
    const struct value *wide = number_with_bits(slice, value->a);
    if (!wide || (wide->bits >> 32 && slice_is_pointer(slice, wide->bits)))
        return LOSS_NONE;
    unsigned kept = kept_size(slice, id, wide);
    if (kept < wide->size && !fits(value_number(wide), kept))
        return LOSS_NARROWED;
    __int128 with_sign, without;
    if (value->kind < VALUE_SUM || value->size < 2 || !work_out(slice, id, true, &with_sign) ||
        !work_out(slice, id, false, &without))
        return LOSS_NONE;
    bool fits_without = without == value->bits;
    if (with_sign != as_signed(value->bits, value->size))
        return fits_without ? LOSS_SIGN : LOSS_OVERFLOW;
    return fits_without ? LOSS_NONE : without < 0 ? LOSS_BORROW : LOSS_CARRY;
}

value_id number_source(const struct slice *slice, value_id id)
{
    while (value_is(slice, id, MOVES) && value_at(slice, id)->a && !number_loss(slice, id))
        id = value_at(slice, id)->a;
    return id;
}

value_id number_wider_form(const struct slice *slice, value_id id, unsigned size)
{
    const struct value *narrow = number_with_bits(slice, id);
    if (!narrow || as_signed(narrow->bits, size) >= 0 || !(narrow->flags & IS_VARIABLE))
        return 0;
    for (; value_is(slice, id, MOVES | KIND(SUM) | KIND(COMPUTED)); id = value_at(slice, id)->a) {
        const struct value *value = value_at(slice, id);
        const struct site *site = site_of(slice, id);
        /* A copy of a structure moves more than one field. */
        bool is_scalar =
            site->kind == INSTRUCTION_PLAIN && (operand_is_general(site->effect.target) ||
                                                operand_is_general(site->effect.sources[0]));
        unsigned width = value_is(slice, id, KIND(LOAD) | KIND(STORE)) ? site->effect.size
                         : value->kind >= VALUE_SUM                    ? value->size
                                                                       : 0;
        if (is_scalar && width > size && value->bits == low_bytes(narrow->bits, size))
            return id;
        if (value->kind >= VALUE_SUM)
            break;
    }
    return 0;
}

int64_t number_compared_with(const struct slice *slice, value_id test, value_id operand)
{
    const struct value *value = value_at(slice, test),
                       *other = number_with_bits(slice, operand == value->a ? value->b : value->a);
    return as_signed(other && value->a != value->b ? other->bits : value->bits, value->size);
}

bool number_may_mislead(const struct slice *slice, value_id test)
{
    const struct value *value = value_at(slice, test);
    enum order order = site_of(slice, test)->effect.order;
    for (int i = 0; (order == ORDER_SIGNED || order == ORDER_UNSIGNED) && i < 2; i++) {
        value_id id = i ? value->b : value->a;
        const struct value *known = number_with_bits(slice, id);
        if (known && known->flags & IS_VARIABLE &&
            (number_loss(slice, number_source(slice, id)) ||
             (as_signed(known->bits, value->size) < 0 && (order == ORDER_SIGNED || value->b))))
            return true;
    }
    return false;
}
