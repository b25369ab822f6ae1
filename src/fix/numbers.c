/* Mends the arithmetic that is there: a comparison, a type that is too narrow, a size. */
#include "base/text.h"
#include "fix/drafts.h"
#include "fix/sizes.h"

#include <inttypes.h>

static bool is_comparison(const struct node *node)
{
    return node->kind == NODE_BINARY && node->is_spelled &&
           (!strcmp(node->name, "<") || !strcmp(node->name, "<=") || !strcmp(node->name, ">") ||
            !strcmp(node->name, ">="));
}

/* Takes `text`. */
static void propose_text(struct drafter *drafter, const struct function *function,
                         const struct node *node, char *text)
{
    struct proposal proposal = {0};
    AUTO_FREE char *old = node_source(function, node),
                   *place = edits_name_place(function, node->start);
    edits_replace(&proposal, function, node->start, node->end, text);
    drafts_add(drafter, proposal, xformat("change `%s` to `%s` at %s", old, text, place), true);
}

static void propose_strictness(struct drafter *drafter, const struct function *function,
                               const struct node *test)
{
    const struct node *left = node_child(test, 0);
    const char *text = function->text, *sign = strchr(text + left->end, *test->name);
    const struct node *statement = node_statement(test);
    if (!test->name[1] && (statement->kind == NODE_LOOP || statement->kind == NODE_DO))
        return; /* that would add a round */
    propose_text(drafter, function, test,
                 xformat("%.*s%s%.*s", (int)(sign + 1 - text - test->start), text + test->start,
                         test->name[1] ? "" : "=",
                         (int)(text + test->end - sign - strlen(test->name)),
                         sign + strlen(test->name)));
}

/* `x < limit` lets the small ones pass, and `x > limit` stops the large ones. */
static void propose_sign(struct drafter *drafter, const struct function *function,
                         const struct node *test, int side)
{
    const struct node *number = node_child(test, side), *parent = test->parent;
    AUTO_FREE char *name = node_operand(function, number), *old = node_source(function, test);
    if (!name || number->type.kind != TYPE_SIGNED || number != node_bare(number) ||
        number->kind == NODE_NUMBER)
        return;
    bool passes = (*test->name == '<') == !side;
    bool is_mixed = parent->kind == NODE_BINARY && strcmp(parent->name, passes ? "&&" : "||") != 0;
    AUTO_FREE char *both = xformat(passes ? "%s >= 0 && %s" : "%s < 0 || %s", name, old);
    propose_text(drafter, function, test, xformat(is_mixed ? "(%s)" : "%s", both));
}

/* `a + b > limit` is worked out in more bits, or else so that nothing is added. */
static void propose_sum(struct drafter *drafter, const struct function *function,
                        const struct node *test)
{
    const struct node *sum = node_bare(node_child(test, 0));
    if (!node_is(sum, NODE_BINARY, "+") && !node_is(sum, NODE_BINARY, "*"))
        return;
    AUTO_FREE char *a = node_operand(function, node_child(sum, 0)),
                   *b = node_operand(function, node_child(sum, 1)),
                   *limit = node_operand(function, node_child(test, 1));
    if (!a || !b || !limit)
        return;
    if (node_is_integer(sum) && sum->type.size < 8)
        propose_text(drafter, function, test,
                     xformat("(long long)%s %s %s %s %s", a, sum->name, b, test->name, limit));
    else if (*sum->name == '+')
        propose_text(drafter, function, test,
                     xformat(*test->name == '>' ? "(%s > %s || %s %s %s - %s)"
                                                : "(%s <= %s && %s %s %s - %s)",
                             a, limit, b, test->name, limit, a));
}

/* A count of what is left misleads its test once more has been taken from it than it had. */
static void propose_borrow_checks(struct drafter *drafter, const struct function *function,
                                  const struct node *count)
{
    AUTO_FREE char *name = node_operand(function, count);
    AUTO(checks_free) checks_t checks = {0};
    each_node (node, function, function->root) {
        if (count->type.kind != TYPE_UNSIGNED || !node_is(node, NODE_BINARY, "-=") ||
            !node_reads(function, node_child(node, 0), name) || !node_statement(node))
            continue;
        AUTO_FREE char *taken = node_operand(function, node_child(node, 1));
        if (taken)
            vec_push(&checks, {function, node_statement(node), xformat("%s < %s", name, taken)});
    }
    if (checks.count)
        drafts_add_checks(drafter, checks.items, checks.count);
}

void propose_comparison(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    bool is_below = json_is_true(json_object_get(change->document, "below"));
    AUTO_VEC nodes_t tests = {0};
    nodes_on_line(&change->at, is_comparison, &tests);
    for (size_t i = 0; i < MIN(tests.count, 2); i++) {
        if (!is_below) {
            propose_strictness(drafter, function, tests.items[i]);
            continue;
        }
        propose_sum(drafter, function, tests.items[i]);
        for (int side = 0; side < 2; side++) {
            propose_sign(drafter, function, tests.items[i], side);
            propose_borrow_checks(drafter, function, node_child(tests.items[i], side));
        }
    }
}

static bool is_arithmetic(const struct node *node)
{
    return node_is_integer(node) &&
           (node_is(node, NODE_BINARY, "*") || node_is(node, NODE_BINARY, "+") ||
            node_is(node, NODE_BINARY, "<<"));
}

static bool is_outermost(const struct node *node)
{
    const struct node *parent = node->parent;
    while (node_is(parent, NODE_WRAPPER, NULL))
        parent = parent->parent;
    return is_arithmetic(node) && node->is_spelled && !is_arithmetic(parent);
}

static bool is_local(const struct node *node)
{
    return node->kind == NODE_NAME && node->declared_at && node_is_integer(node);
}

/* The arithmetic on the line; or, as an optimizer may cut a number only where it is used, that
 * which set one of the line's variables. */
static const struct node *find_arithmetic(const struct position *position)
{
    AUTO_VEC nodes_t nodes = {0};
    nodes_on_line(position, is_outermost, &nodes);
    if (nodes.count)
        return nodes.items[0];
    nodes_on_line(position, is_local, &nodes);
    vec_each (name, &nodes) {
        const struct node *value = node_bare(
            node_last_assignment(position->function, (*name)->name, (*name)->start).value);
        if (value && is_outermost(value))
            return value;
    }
    return NULL;
}

/* The variable or member that keeps the result, or NULL. */
static const struct node *find_keeper(const struct node *arithmetic)
{
    const struct node *parent = arithmetic->parent;
    while (parent->kind == NODE_WRAPPER)
        parent = parent->parent;
    return node_assignment(parent).target;
}

/* Only a variable that is declared alone, with a plain type, can have that replaced. */
static void propose_size_type(struct drafter *drafter, const struct function *function,
                              const struct node *arithmetic, const struct node *variable)
{
    const struct node *declaration = variable->parent;
    if (variable->kind != NODE_VARIABLE || declaration->children.count != 1 ||
        arithmetic->parent != variable || variable->type.size >= 8)
        return;
    struct proposal proposal = {0};
    AUTO_FREE char *place = edits_name_place(function, variable->start);
    bool is_const = text_starts(function->text + declaration->start, "const ");
    edits_replace(&proposal, function, declaration->start, variable->declared_at,
                  xstrdup(is_const ? "const size_t " : "size_t "));
    edits_replace(&proposal, function, arithmetic->start, arithmetic->start, xstrdup("(size_t)"));
    drafts_add(drafter, proposal, xformat("make `%s` a size_t at %s", variable->name, place), true);
}

/* The arithmetic once more, in a type that cannot wrap. */
static char *write_widely(const struct function *function, const struct node *node,
                          const char *type)
{
    const struct node *bare = node_bare(node);
    if (!is_arithmetic(bare) || *bare->name == '<') {
        AUTO_FREE char *operand = node_operand(function, bare);
        return operand ? xformat("%s%s", type, operand) : NULL;
    }
    const struct node *first = node_bare(node_child(bare, 0)),
                      *second = node_bare(node_child(bare, 1));
    AUTO_FREE char *left = write_widely(function, first, type),
                   *right = write_widely(function, second, is_arithmetic(second) ? type : "");
    bool multiplies = *bare->name == '*',
         left_is_sum = multiplies && node_is(first, NODE_BINARY, "+"),
         right_is_sum = multiplies && node_is(second, NODE_BINARY, "+");
    return left && right
               ? xformat("%s%s%s %s %s%s%s", left_is_sum ? "(" : "", left, left_is_sum ? ")" : "",
                         bare->name, right_is_sum ? "(" : "", right, right_is_sum ? ")" : "")
               : NULL;
}

/* A wider type may only turn the overrun into a huge allocation, so refusing comes first unless the
 * number was cut to 16 bits or fewer. */
void propose_wider_type(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    const struct node *arithmetic = find_arithmetic(&change->at);
    if (!arithmetic)
        return;
    const struct node *keeper = find_keeper(arithmetic);
    const struct type *type = node_is_integer(keeper) && keeper->type.size <= arithmetic->type.size
                                  ? &keeper->type
                                  : &arithmetic->type;
    if (keeper && type->size < 4)
        propose_size_type(drafter, function, arithmetic, keeper);
    AUTO_FREE char *wide = write_widely(function, arithmetic, "(double)");
    unsigned bits = MIN(8 * type->size - (type->kind == TYPE_SIGNED), 32);
    AUTO_FREE char *bad = xformat("%s > %#" PRIx64, wide ?: "", (1UL << bits) - 1);
    if (wide)
        drafts_add_checks(drafter, &(struct check){function, node_statement(arithmetic), bad}, 1);
    if (keeper)
        propose_size_type(drafter, function, arithmetic, keeper);
}

/* One more byte, which is 0, ends a string. */
void propose_larger_block(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    AUTO_VEC nodes_t calls = {0};
    nodes_on_line(&change->at, sizes_is_allocation, &calls);
    const struct node *call = calls.count ? calls.items[0] : NULL, *size = node_child(call, -1);
    AUTO_FREE char *text = node_is_integer(size) ? node_value(function, size) : NULL;
    if (!call || !text || !call->is_spelled)
        return;
    AUTO_FREE char *larger = xformat(strpbrk(text, "?&|^<") ? "(%s) + 1" : "%s + 1", text);
    if (node_is(call, NODE_CALL, "malloc"))
        propose_text(drafter, function, call, xformat("calloc(%s, 1)", larger));
    else
        propose_text(drafter, function, size, TAKE(larger));
}
