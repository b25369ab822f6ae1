/* Compares an access with each size that the source has for its object. */
#include "base/text.h"
#include "explain/documents.h"
#include "fix/drafts.h"
#include "fix/sizes.h"

/* `length` bytes, or else one element, at `pointer + offset`. */
struct reach {
    const struct node *use, *pointer;
    const struct node *offset, *length; /* each may be NULL */
};

static bool is_use(const struct node *node)
{
    const struct node *parent = node->parent, *bare = node_bare(node);
    if (node->kind == NODE_INDEX || node_is(node, NODE_UNARY, "*"))
        return node_is_pointer(node_child(node, 0)) && !node_is(parent, NODE_SIZEOF, NULL);
    return node_is(parent, NODE_CALL, NULL) && node != node_child(parent, 0) &&
           node_is_pointer(node) && bare->kind != NODE_STRING;
}

/* The call's last number that varies, or else its last. A character is no length. */
static const struct node *find_length(const struct node *call)
{
    const struct node *length = NULL;
    vec_each (argument, &call->children)
        if (node_is_integer(*argument) && (*argument)->kind != NODE_OTHER &&
            (!length || node_bare(*argument)->kind != NODE_NUMBER))
            length = *argument;
    return length;
}

static struct reach reach_of(const struct node *use)
{
    struct reach reach = {use};
    const struct node *address = node_bare(use);
    if (use->parent->kind == NODE_CALL && node_is_pointer(use) && use->kind != NODE_INDEX) {
        reach.length = find_length(use->parent);
        address = node_is(address, NODE_UNARY, "&") ? node_bare(node_child(address, 0)) : address;
    } else if (use->kind == NODE_UNARY) {
        address = node_bare(node_child(use, 0));
    }
    bool is_sum = address->kind == NODE_INDEX || node_is(address, NODE_BINARY, "+");
    reach.pointer = is_sum ? node_bare(node_child(address, 0)) : address;
    reach.offset = is_sum ? node_bare(node_child(address, 1)) : NULL;
    if (node_is(reach.pointer, NODE_UNARY, "++") || node_is(reach.pointer, NODE_UNARY, "--"))
        reach.pointer = node_bare(node_child(reach.pointer, 0));
    return reach;
}

/* The `i` of `2 * i`, which a count of larger items bounds; or NULL. */
static const struct node *unscaled(const struct node *offset)
{
    for (int i = 0; node_is(offset, NODE_BINARY, "*") && i < 2; i++) {
        enum node_kind kind = node_bare(node_child(offset, i))->kind;
        if (kind == NODE_NUMBER || kind == NODE_SIZEOF)
            return node_bare(node_child(offset, !i));
    }
    return NULL;
}

static char *write_index(const struct function *function, const struct node *index,
                         const char *bound, bool is_below, struct check *check)
{
    AUTO_FREE char *text = node_value(function, index);
    if (!text || !strcmp(bound, text))
        return NULL;
    AUTO_FREE char *operand = strpbrk(text, "&|^?<=") ? xformat("(%s)", text) : xstrdup(text);
    bool has_sign = is_below && index->type.kind == TYPE_SIGNED;
    check->good = has_sign ? xformat("%s >= 0 && %s < %s", operand, operand, bound)
                           : xformat("%s < %s", operand, bound);
    return has_sign ? xformat("%s < 0 || %s >= %s", operand, operand, bound)
                    : xformat("%s >= %s", operand, bound);
}

/* Written so that no sum can wrap. */
static char *write_length(const struct function *function, const struct reach *reach,
                          const char *bound)
{
    AUTO_FREE char *length = node_operand(function, reach->length),
                   *offset = node_operand(function, reach->offset);
    if (!length || !strcmp(length, bound) || (reach->offset && !offset))
        return NULL;
    return offset ? xformat("%s > %s || %s > %s - %s", offset, bound, length, bound, offset)
                  : xformat("%s > %s", length, bound);
}

static char *write_end(const struct function *function, const struct reach *reach, const char *end,
                       struct check *check)
{
    AUTO_FREE char *pointer = node_operand(function, reach->pointer),
                   *offset = node_operand(function, reach->offset),
                   *length = node_operand(function, reach->length);
    if ((reach->offset && !offset) || (reach->length && !length) || !strcmp(pointer, end))
        return NULL;
    AUTO_FREE char *address = offset ? xformat("%s + %s", pointer, offset) : xstrdup(pointer);
    if (length)
        return xformat("%s + %s > %s", address, length, end);
    check->good = xformat("%s < %s", address, end);
    return xformat("%s >= %s", address, end);
}

/* A macro may hide the index, and still give the element. */
static char *write_element(const struct function *function, const struct reach *reach,
                           const char *bound, bool is_below)
{
    AUTO_FREE char *pointer = node_operand(function, reach->pointer),
                   *element = node_value(function, reach->use);
    const struct node *outer = reach->use;
    while (!element && node_is(outer->parent, NODE_WRAPPER, NULL) && !outer->is_spelled)
        element = node_value(function, outer = outer->parent);
    if (!element || reach->use->kind != NODE_INDEX)
        return NULL;
    return is_below
               ? xformat("&%s < %s || &%s >= %s + %s", element, pointer, element, pointer, bound)
               : xformat("&%s >= %s + %s", element, pointer, bound);
}

static struct check check_against(const struct function *function, const struct reach *reach,
                                  const struct size *size, bool is_below)
{
    struct check check = {function, node_statement(reach->use), .use = reach->use};
    AUTO_FREE char *pointer = node_operand(function, reach->pointer);
    bool is_wide = reach->pointer->type.element_size > 1;
    AUTO_FREE char *bound =
        is_wide && size->unit == UNIT_BYTES && (!reach->length || reach->offset)
            ? xformat("%s / sizeof(*%s)", size->text, pointer)
        : is_wide && size->unit == UNIT_ELEMENTS && reach->length && !reach->offset
            ? xformat("%s * sizeof(*%s)", size->text, pointer)
            : xstrdup(size->text);
    if (size->unit == UNIT_END)
        check.bad = write_end(function, reach, bound, &check);
    else if (reach->length)
        check.bad = write_length(function, reach, bound);
    else if (reach->offset)
        check.bad = write_index(function,
                                (size->unit == UNIT_UNKNOWN ? unscaled(reach->offset) : NULL)
                                    ?: reach->offset,
                                bound, is_below, &check);
    if (!check.bad && size->unit != UNIT_END && reach->offset && !reach->offset->is_spelled)
        check.bad = write_element(function, reach, bound, is_below);
    return check;
}

/* Whether the use could be the one that the run saw. */
static bool could_overrun(const struct change *change, const struct reach *reach)
{
    json_int_t width = document_integer(change->document, "width");
    const struct node *pointer = reach->pointer;
    bool is_variable = pointer->type.kind == TYPE_ARRAY && pointer->kind != NODE_MEMBER;
    if (!node_is_pointer(pointer) || (!reach->length && node_is(reach->offset, NODE_NUMBER, NULL) &&
                                      pointer->kind != NODE_MEMBER))
        return false;
    return !(is_variable && json_is_true(json_object_get(change->document, "on_heap"))) &&
           pointer->type.element_size >= (reach->length ? 0 : MIN(width, 8));
}

static void add_checks(const struct change *change, const struct function *function,
                       const struct reach *reach, checks_t *ret)
{
    enum { MOST_SIZES = 3 };
    bool is_below = json_is_true(json_object_get(change->document, "below"));
    size_t first = ret->count;
    AUTO(sizes_free) sizes_known_t sizes = {0};
    sizes_list(function, reach->pointer, &change->other, &sizes);
    for (size_t i = 0; i < sizes.count && ret->count < first + MOST_SIZES; i++) {
        struct check check = check_against(function, reach, &sizes.items[i], is_below);
        if (check.bad)
            vec_push(ret, check);
    }
    AUTO_FREE char *index = node_operand(function, reach->offset);
    if (is_below && index && ret->count == first && reach->offset->type.kind == TYPE_SIGNED)
        vec_push(ret, {function, node_statement(reach->use), xformat("%s < 0", index),
                       xformat("%s >= 0", index), reach->use});
}

/* Of several uses on a line, that of the named pointer counts, or else the nearest. */
static void list_checks(const struct change *change, const struct position *site, checks_t *ret)
{
    const struct function *function = site->function;
    AUTO_VEC nodes_t uses = {0};
    nodes_on_line(site, is_use, &uses);
    for (int is_named = 1; is_named >= 0; is_named--)
        vec_each (use, &uses) {
            struct reach reach = reach_of(*use);
            if (could_overrun(change, &reach) &&
                node_reads(function, reach.pointer, change->name) == is_named)
                add_checks(change, function, &reach, ret);
        }
}

static bool writes_text(const struct node *node)
{
    const struct node *target = node_bare(node_child(node, 1));
    return node->kind == NODE_CALL && node->is_spelled && target &&
           target->type.kind == TYPE_ARRAY &&
           (!strcmp(node->name, "sprintf") || !strcmp(node->name, "vsprintf") ||
            !strcmp(node->name, "strcpy"));
}

/* Each of these has a sibling that is told how much room there is. */
static void propose_bounded_text(struct drafter *drafter, const struct position *at)
{
    AUTO_VEC nodes_t calls = {0};
    nodes_on_line(at, writes_text, &calls);
    const struct node *call = calls.count ? calls.items[0] : NULL, *target = node_child(call, 1);
    AUTO_FREE char *array = node_value(at->function, target);
    if (!call || !array || !text_starts(at->function->text + call->start, call->name))
        return;
    const char *bounded = *call->name == 'v' ? "vsnprintf" : "snprintf";
    AUTO_FREE char *place = edits_name_place(at->function, call->start);
    struct proposal proposal = {0};
    edits_replace(&proposal, at->function, call->start, call->start + strlen(call->name),
                  xstrdup(bounded));
    edits_replace(&proposal, at->function, target->end, target->end,
                  xformat(", sizeof(%s)%s", array, strcmp(call->name, "strcpy") ? "" : ", \"%s\""));
    drafts_add(drafter, proposal, xformat("use %s at %s", bounded, place), true);
}

void propose_bounds_check(struct drafter *drafter, const struct change *change)
{
    propose_bounded_text(drafter, &change->at);
    drafts_add_at_sites(drafter, change, list_checks);
}
