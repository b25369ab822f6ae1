/* Tests that need no bound: a guard that is given, NULL, zero, and the depth of a recursion. */
#include "base/text.h"
#include "fix/drafts.h"
#include "fix/exits.h"

static bool is_any(const struct node *node)
{
    return true;
}

/* A function that writes `!p` gets no `p == NULL`. */
static bool spells_null(const struct function *function)
{
    int votes = 0;
    each_node (node, function, function->root)
        if (node_is_pointer(node_child(node, 0)))
            votes += (node_is(node, NODE_BINARY, "==") || node_is(node, NODE_BINARY, "!=")) -
                     node_is(node, NODE_UNARY, "!");
    return votes > 0;
}

static struct check check_null(const struct function *function, const char *pointer)
{
    return spells_null(function)
               ? (struct check){function, .bad = xformat("%s == NULL", pointer),
                                xformat("%s != NULL", pointer)}
               : (struct check){function, .bad = xformat("!%s", pointer), xstrdup(pointer)};
}

void propose_guard(struct drafter *drafter, const struct change *change)
{
    const char *condition = json_string_value(json_object_get(change->document, "condition")) ?: "",
               *null = strstr(condition, " == NULL");
    AUTO_FREE char *pointer = null && !null[8] ? xmemdup(condition, null - condition) : NULL;
    AUTO(checks_free) checks_t checks = {0};
    vec_push(&checks, pointer ? check_null(change->at.function, pointer)
                              : (struct check){change->at.function, .bad = xstrdup(condition)});
    struct check *check = checks.items;
    check->is_after = json_is_true(json_object_get(change->document, "after"));
    AUTO_VEC nodes_t nodes = {0};
    nodes_on_line(&change->at, is_any, &nodes);
    check->use = nodes.count ? nodes.items[0] : NULL;
    check->statement = nodes_statement_at(&change->at);
    if (*condition && check->statement && !(check->is_after && exits_leaves(check->statement)))
        drafts_add_checks(drafter, check, 1);
}

/* What may be NULL there: the pointer of an access, an argument, or an object that stands for one.
 */
static bool is_used_pointer(const struct node *node)
{
    const struct node *parent = node->parent, *bare = node_bare(node);
    if (!parent || node_is(bare, NODE_UNARY, "&") || bare->kind == NODE_STRING)
        return false;
    if (parent->kind == NODE_CALL)
        return node != node_child(parent, 0)
                   ? node->type.kind == TYPE_POINTER
                   : node->type.kind == TYPE_POINTER || node_is(parent, NODE_CALL, "operator->");
    return node->type.kind == TYPE_POINTER && node == node_child(parent, 0) &&
           (parent->kind == NODE_MEMBER || parent->kind == NODE_INDEX ||
            node_is(parent, NODE_UNARY, "*"));
}

/* Takes `check`. The one that the diagnosis names goes first. */
static void add_check(checks_t *checks, struct check check, const struct node *use, bool is_named)
{
    check.use = use;
    check.statement = node_statement(use);
    vec_each (other, checks)
        if (!strcmp(other->bad, check.bad)) {
            free(check.bad);
            return free(check.good);
        }
    vec_push(checks, check);
    if (is_named) {
        memmove(checks->items + 1, checks->items, (checks->count - 1) * sizeof check);
        checks->items[0] = check;
    }
}

/* A parameter that the function has already gone through cannot be NULL. */
static bool was_used(const struct function *function, const struct node *pointer, const char *text)
{
    const struct node *statement = node_statement(pointer);
    if (node_last_assignment(function, text, function->root->end).target)
        return false;
    each_node (node, function, function->root)
        if (node->end <= statement->start && node->kind == NODE_MEMBER &&
            node_reads(function, node_child(node, 0), text))
            return true;
    return false;
}

static void list_null_checks(const struct change *change, const struct position *site,
                             checks_t *ret)
{
    AUTO_VEC nodes_t pointers = {0};
    nodes_on_line(site, is_used_pointer, &pointers);
    vec_each (pointer, &pointers) {
        const struct node *bare = node_bare(*pointer);
        while (node_is(bare, NODE_BINARY, "+"))
            bare = node_bare(node_child(bare, 0));
        AUTO_FREE char *text = node_operand(site->function, bare);
        if (text && strcmp(text, "this") != 0 &&
            !(bare->declared_at && was_used(site->function, bare, text)) &&
            node_is_visible(site->function, bare, node_statement(bare)))
            add_check(ret, check_null(site->function, text), *pointer, !strcmp(text, change->name));
    }
}

void propose_null_check(struct drafter *drafter, const struct change *change)
{
    drafts_add_at_sites(drafter, change, list_null_checks);
}

/* In a caller, the divisor is one of the arguments. */
static bool is_divisor(const struct node *node)
{
    const struct node *parent = node->parent;
    return node_is_integer(node) && node_bare(node)->kind != NODE_NUMBER &&
           node != node_child(parent, 0) &&
           (node_is(parent, NODE_CALL, NULL) ||
            (node_is(parent, NODE_BINARY, NULL) && *parent->name && strchr("/%", *parent->name)));
}

static void list_zero_checks(const struct change *change, const struct position *site,
                             checks_t *ret)
{
    AUTO_VEC nodes_t divisors = {0};
    nodes_on_line(site, is_divisor, &divisors);
    for (int in_call = 0; in_call < 2 && !ret->count; in_call++)
        vec_each (divisor, &divisors) {
            AUTO_FREE char *text = node_operand(site->function, *divisor);
            if (text && ((*divisor)->parent->kind == NODE_CALL) == in_call)
                add_check(ret,
                          (struct check){site->function, .bad = xformat("%s == 0", text),
                                         xformat("%s != 0", text)},
                          *divisor, !strcmp(text, change->name));
        }
    /* A loop's limit is worked out anew in each round, but seldom changes. */
    vec_each (check, ret)
        check->use = check->statement->kind == NODE_LOOP ? NULL : check->use;
}

void propose_divisor_check(struct drafter *drafter, const struct change *change)
{
    drafts_add_at_sites(drafter, change, list_zero_checks);
}

/* What an input can make false is no matter for an assertion. */
void propose_refusal(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    const struct node *statement = nodes_statement_at(&change->at);
    AUTO_FREE char *source = statement ? node_source(function, statement) : NULL;
    const char *open = source ? strchr(source, '(') : NULL,
               *word = source ? strcasestr(source, "assert") : NULL;
    if (!open || !word || word > open || !text_ends(source, ")"))
        return;
    AUTO_FREE char *bad = xformat("!%s", open);
    drafts_add_checks(drafter, &(struct check){function, statement, bad}, 1);
}

/* A call within a larger statement moves out before it, so that the count always falls again. */
static void count_depth(struct proposal *proposal, const struct function *function,
                        const struct node *call, strings_t *before, strings_t *after)
{
    const struct node *statement = node_statement(call);
    vec_push(before, xstrdup("nesting++;"));
    if (statement->kind < NODE_BLOCK || statement->kind == NODE_DECLARATIONS) {
        vec_push(after, xstrdup("nesting--;"));
        return;
    }
    AUTO_FREE char *type = syntax_type_name(call->type), *text = node_source(function, call);
    vec_push(before, xformat("%s%snested = %s;", type, strchr(type, '*') ? "" : " ", text));
    vec_push(before, xstrdup("nesting--;"));
    edits_replace(proposal, function, call->start, call->end, xstrdup("nested"));
}

void propose_depth_limit(struct drafter *drafter, const struct change *change)
{
    enum { LIMIT = 200 };
    const struct function *function = change->at.function;
    AUTO_VEC nodes_t calls = {0};
    nodes_on_line(&change->at, node_is_call, &calls);
    const struct node *call = calls.count ? calls.items[0] : NULL,
                      *statement = node_statement(call),
                      *first = node_child(node_child(function->root, -1), 0);
    if (!call || !call->is_spelled || statement->kind == NODE_LOOP || !node_statement(first))
        return;
    AUTO(exits_free) exits_t exits = {0};
    AUTO_FREE char *condition = xformat("nesting >= %d", LIMIT),
                   *place = edits_name_place(function, call->start);
    exits_list(function, statement, false, &exits);
    vec_each (exit, &exits) {
        struct proposal proposal = {0};
        AUTO(strings_free) strings_t before = {0};
        AUTO(strings_free) strings_t after = {0};
        edits_surround(&proposal, function, first,
                       &(strings_t){(char *[]){"static __thread unsigned nesting;"}, 1}, NULL);
        edits_write_if(function, condition, exit, &before);
        count_depth(&proposal, function, call, &before, &after);
        edits_surround(&proposal, function, statement, &before, &after);
        drafts_add(drafter, proposal, xformat("nest the call at %s at most %d deep", place, LIMIT),
                   exit == exits.items);
    }
}
