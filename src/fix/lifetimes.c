/* Changes to how long a pointer or its block lives. */
#include "base/text.h"
#include "fix/drafts.h"
#include "fix/exits.h"
#include "fix/sizes.h"

/* Takes the lines, each of which may be NULL, and `verb`. */
static void propose_lines(struct drafter *drafter, const struct function *function,
                          const struct node *statement, char *before, char *after, char *verb)
{
    struct proposal proposal = {0};
    AUTO_FREE char *place = edits_name_place(function, statement->start);
    edits_surround(&proposal, function, statement, &(strings_t){&before, before != NULL},
                   &(strings_t){&after, after != NULL});
    drafts_add(drafter, proposal, xformat("%s at %s", verb, place), true);
    free(before);
    free(after);
    free(verb);
}

static bool is_local_pointer(const struct node *node)
{
    return node->declared_at && node->type.kind == TYPE_POINTER;
}

static bool mentions(const struct function *function, const struct node *top, const char *name)
{
    each_node (node, function, top)
        if (node_is(node, NODE_NAME, name))
            return true;
    return false;
}

/* In `table[i] = grow()`, the address may be worked out before the call. */
static void propose_in_two_steps(struct drafter *drafter, const struct function *function,
                                 const struct node *statement, const char *renewal)
{
    const struct node *value = node_child(statement, 1);
    AUTO_FREE char *type = syntax_type_name(value->type), *text = node_source(function, value),
                   *call = xformat("%s%sfresh = %s;", type, strchr(type, '*') ? "" : " ", text),
                   *place = edits_name_place(function, statement->start);
    struct proposal proposal = {0};
    edits_surround(&proposal, function, statement,
                   &(strings_t){(char *[]){call, (char *)renewal}, 2}, NULL);
    edits_replace(&proposal, function, value->start, value->end, xstrdup("fresh"));
    drafts_add(drafter, proposal, xformat("add `%s` after the call at %s", renewal, place), true);
}

/* A pointer that has moved along its block keeps its distance from the start. */
static void propose_offset(struct drafter *drafter, const struct function *function,
                           const struct node *statement, const char *name,
                           const struct node *origin)
{
    while (node_is(origin, NODE_BINARY, "+") || node_is(origin, NODE_UNARY, "&") ||
           node_is(origin, NODE_INDEX, NULL))
        origin = node_bare(node_child(origin, 0));
    AUTO_FREE char *start = node_operand(function, origin);
    if (start && node_is_visible(function, origin, statement))
        propose_lines(drafter, function, statement,
                      xformat("size_t %s_offset = %s - %s;", name, name, start),
                      xformat("%s = %s + %s_offset;", name, start, name),
                      xformat("move `%s` with its block", name));
}

static void renew(struct drafter *drafter, const struct function *function,
                  const struct node *statement, const char *name, const struct node *value)
{
    value = node_is(value, NODE_BINARY, "=") ? node_child(value, 0) : value;
    bool is_fetch = node_bare(value)->kind == NODE_CALL && !sizes_is_allocation(node_bare(value));
    AUTO_FREE char *source = is_fetch ? node_source(function, value) : node_value(function, value);
    if (!source || node_bare(value)->kind == NODE_NUMBER || mentions(function, value, name))
        return;
    AUTO_FREE char *renewal = xformat("%s = %s;", name, source);
    bool is_walking = false;
    each_node (node, function, function->root)
        is_walking |= strlen(node->name) == 2 && strchr("+-", *node->name) &&
                      node_is(node_child(node, 0), NODE_NAME, name);
    if (is_walking || !node_is_visible(function, value, statement))
        return propose_offset(drafter, function, statement, name, node_bare(value));
    if (node_assignment(statement).target && mentions(function, node_child(statement, 0), name))
        propose_in_two_steps(drafter, function, statement, renewal);
    else
        propose_lines(drafter, function, statement, NULL, xstrdup(renewal),
                      xformat("add `%s` after the call", renewal));
}

/* `at` is the call that moves the block, and `other` the later use of the pointer. */
void propose_renewal(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    AUTO_VEC nodes_t calls = {0};
    AUTO_VEC nodes_t pointers = {0};
    nodes_on_line(&change->at, node_is_call, &calls);
    const struct node *statement = calls.count ? node_statement(calls.items[0]) : NULL;
    if (!statement || exits_leaves(statement) || change->other.function != function)
        return;
    nodes_on_line(&change->other, is_local_pointer, &pointers);
    vec_each (pointer, &pointers) {
        const char *name = (*pointer)->name;
        const struct node *value = node_last_assignment(function, name, statement->start).value;
        if (value && node_find_variable(function, name, statement))
            renew(drafter, function, statement, name, value);
    }
}

/* The members and globals that the line assigns, or that it sets its local pointers from. */
static void list_holders(const struct position *position, nodes_t *ret)
{
    AUTO_VEC nodes_t pointers = {0};
    nodes_on_line(position, node_is_pointer, &pointers);
    vec_each (at, &pointers) {
        const struct node *node = *at;
        if (node->declared_at)
            node =
                node_bare(node_last_assignment(position->function, node->name, node->start).value);
        if (node && node->type.kind == TYPE_POINTER && !node->declared_at &&
            !node_is(node->parent, NODE_CALL, node->name) &&
            (node->kind == NODE_MEMBER || node->kind == NODE_NAME))
            vec_push(ret, node);
    }
}

/* The holder as the freeing function would write it, or NULL. Its structure may go by another name
 * there. */
static char *name_holder(const struct function *own, const struct node *holder,
                         const struct function *function, const struct node *statement)
{
    const struct node *base = node_bare(node_child(holder, 0));
    if (!base || (own == function && node_is_visible(own, holder, statement)))
        return node_value(own, holder);
    if (!base->declared_at)
        return NULL;
    AUTO_FREE char *wanted = syntax_type_name(base->type);
    each_node (node, function, function->root) {
        AUTO_FREE char *type = node->kind == NODE_VARIABLE ? syntax_type_name(node->type) : NULL;
        if (type && !strcmp(type, wanted + (text_starts(wanted, "const ") ? 6 : 0)) &&
            node_find_variable(function, node->name, statement) == node)
            return xformat("%s%s%s", node->name, node_is_pointer(node) ? "->" : ".", holder->name);
    }
    return NULL;
}

static void propose_forgetting(struct drafter *drafter, const struct function *function,
                               const struct node *statement, const char *holder, const char *freed)
{
    AUTO_FREE char *reset = xformat("%s = NULL;", holder),
                   *test = xformat("%s == %s", holder, freed),
                   *place = edits_name_place(function, statement->start);
    AUTO(strings_free) strings_t lines = {0};
    struct proposal proposal = {0};
    edits_write_if(function, test, &(strings_t){&reset, 1}, &lines);
    edits_surround(&proposal, function, statement, &lines, NULL);
    drafts_add(drafter, proposal,
               xformat("clear `%s` when its block is freed at %s", holder, place), true);
}

/* `at` frees the block, and `other` stores or uses a pointer to it. */
void propose_clearing(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    AUTO_VEC nodes_t releases = {0};
    AUTO_VEC nodes_t holders = {0};
    nodes_on_line(&change->at, node_is_release, &releases);
    const struct node *release = releases.count ? releases.items[0] : NULL,
                      *statement = node_statement(release),
                      *pointer = node_bare(node_child(release, -1));
    AUTO_FREE char *freed = node_is_pointer(pointer) ? node_operand(function, pointer) : NULL;
    if (!freed)
        return;
    if (change->other.function)
        list_holders(&change->other, &holders);
    for (size_t i = 0; i < MIN(holders.count, 2); i++) {
        if (holders.items[i]->type.element_size != pointer->type.element_size)
            continue;
        AUTO_FREE char *holder =
            name_holder(change->other.function, holders.items[i], function, statement);
        if (holder && strcmp(holder, freed) != 0)
            propose_forgetting(drafter, function, statement, holder, freed);
    }
    if (!exits_leaves(statement) && (!pointer->declared_at || change->other.function == function))
        propose_lines(drafter, function, statement, NULL, xformat("%s = NULL;", freed),
                      xformat("clear `%s` once it is freed", freed));
}

/* As the function releases the pointer elsewhere; or else as suits how it was allocated. */
static char *write_release(const struct function *function, const char *name,
                           const struct node *value)
{
    each_node (node, function, function->root)
        if (node_is_release(node) && node_reads(function, node_bare(node_child(node, -1)), name)) {
            AUTO_FREE char *text = node_source(function, node);
            return xformat("%s;", text);
        }
    if (node_is(value, NODE_NEW, NULL))
        return xformat("delete%s %s;",
                       memchr(function->text + value->start, '[', value->end - value->start) ? "[]"
                                                                                             : "",
                       name);
    return xformat(node_is(value, NODE_CALL, "fopen") ? "fclose(%s);" : "free(%s);", name);
}

/* The statement that leaves: the line's own, or the end of the branch that it chooses. */
static const struct node *find_way_out(const struct node *statement)
{
    const struct node *branch =
        node_is(statement, NODE_IF, NULL) ? node_child(statement, 1) : statement;
    branch = node_is(branch, NODE_BLOCK, NULL) ? node_child(branch, -1) : branch;
    return exits_leaves(branch) ? branch : NULL;
}

/* `at` is where the last reference is lost: on a way out, or by a new value. */
void propose_release(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    const struct node *statement = nodes_statement_at(&change->at),
                      *way_out = find_way_out(statement),
                      *target = node_assignment(statement).target;
    AUTO_FREE char *overwritten = node_is_pointer(target) ? node_value(function, target) : NULL;
    if (overwritten)
        propose_lines(drafter, function, statement,
                      write_release(function, overwritten, node_bare(node_child(statement, 1))),
                      NULL, xformat("free the old `%s`", overwritten));
    const struct node *end = way_out ?: node_child(node_child(function->root, -1), -1);
    for (size_t i = end ? end->number : 0; i-- > 0;) {
        struct assignment set = node_assignment(function->nodes.items[i]);
        const struct node *value = node_bare(set.value);
        if (!value || !is_local_pointer(set.target) || !node_statement(end) ||
            (value->kind != NODE_CALL && value->kind != NODE_NEW) ||
            !node_find_variable(function, set.target->name, end))
            continue;
        char *line = write_release(function, set.target->name, value);
        propose_lines(drafter, function, end, exits_leaves(end) ? line : NULL,
                      exits_leaves(end) ? NULL : line,
                      xformat("free `%s` on the way out", set.target->name));
    }
}

static bool is_variable(const struct node *node)
{
    return node->declared_at;
}

/* `at` declares the variable, hands it to a call that should set it, or allocates the object. */
void propose_initial_value(struct drafter *drafter, const struct change *change)
{
    const struct function *function = change->at.function;
    AUTO_VEC nodes_t nodes = {0};
    nodes_on_line(&change->at, is_variable, &nodes);
    vec_each (name, &nodes)
        each_node (variable, function, function->root) {
            if (variable->kind != NODE_VARIABLE || variable->declared_at != (*name)->declared_at ||
                variable->parent->kind != NODE_DECLARATIONS || node_assignment(variable).value)
                continue;
            struct proposal proposal = {0};
            enum type_kind kind = variable->type.kind;
            edits_replace(&proposal, function, variable->end, variable->end,
                          xstrdup(kind == TYPE_POINTER ? " = NULL"
                                  : kind >= TYPE_ARRAY ? " = {0}"
                                                       : " = 0"));
            drafts_add(drafter, proposal, xformat("give `%s` a first value", variable->name), true);
        }
    nodes.count = 0;
    nodes_on_line(&change->at, sizes_is_allocation, &nodes);
    const struct node *call = nodes.count ? nodes.items[0] : NULL;
    if (!call || !node_is(call, NODE_CALL, "malloc") ||
        !text_starts(function->text + call->start, "malloc("))
        return;
    struct proposal proposal = {0};
    AUTO_FREE char *place = edits_name_place(function, call->start);
    edits_replace(&proposal, function, call->start, call->start + strlen("malloc("),
                  xstrdup("calloc(1, "));
    drafts_add(drafter, proposal, xformat("clear the block that is allocated at %s", place), true);
}
