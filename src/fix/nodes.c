#include "fix/nodes.h"

#include "base/text.h"

#include <ctype.h>

const struct node *node_child(const struct node *node, int index)
{
    size_t at = node ? (index < 0 ? node->children.count : 0) + index : 0;
    return node && at < node->children.count ? node->children.items[at] : NULL;
}

const struct node *node_bare(const struct node *node)
{
    while (node && node->kind == NODE_WRAPPER && node->children.count)
        node = node_child(node, -1);
    return node;
}

bool node_is(const struct node *node, enum node_kind kind, const char *name)
{
    return node && node->kind == kind && (!name || !strcmp(node->name, name));
}

bool node_is_call(const struct node *node)
{
    return node->kind == NODE_CALL;
}

bool node_is_integer(const struct node *node)
{
    return node && (node->type.kind == TYPE_SIGNED || node->type.kind == TYPE_UNSIGNED);
}

bool node_is_pointer(const struct node *node)
{
    return node && (node->type.kind == TYPE_POINTER || node->type.kind == TYPE_ARRAY);
}

bool node_holds(const struct node *outer, const struct node *inner)
{
    return outer && inner->number >= outer->number && inner->number < outer->next;
}

char *node_source(const struct function *function, const struct node *node)
{
    bytes_t text = {0};
    for (const char *at = function->text + node->start; at < function->text + node->end; at++)
        if (!isspace((uint8_t)*at) || (text.count && *vec_last(&text) != ' '))
            vec_push(&text, isspace((uint8_t)*at) ? ' ' : *at);
    return text_finish(&text);
}

static bool is_step(const struct node *node)
{
    return node_is(node, NODE_UNARY, "++") || node_is(node, NODE_UNARY, "--");
}

static bool has_effect(const struct function *function, const struct node *top)
{
    each_node (node, function, top) {
        size_t length = strlen(node->name);
        bool assigns = node->kind == NODE_BINARY && length && node->name[length - 1] == '=' &&
                       (length != 2 || !strchr("=!<>", *node->name));
        if (assigns || is_step(node) || node->kind == NODE_NEW ||
            (node->kind == NODE_CALL && !node_is(node, NODE_CALL, "strlen") &&
             !node_is(node, NODE_CALL, "size")))
            return true;
    }
    return false;
}

char *node_owner(const struct function *function, const struct node *member)
{
    const struct node *base = node_child(member, 0);
    AUTO_FREE char *text = base ? node_operand(function, base) : NULL;
    return !base  ? xstrdup("")
           : text ? xformat("%s%s", text, node_is_pointer(base) ? "->" : ".")
                  : NULL;
}

char *node_value(const struct function *function, const struct node *node)
{
    if (!node)
        return NULL;
    if (node->kind == NODE_VARIABLE || (node->kind == NODE_NAME && !node->is_spelled))
        return xstrdup(node->name);
    if (is_step(node) && node_child(node, 0)->start == node->start)
        return node_value(function, node_child(node, 0));
    AUTO_FREE char *source = node_source(function, node);
    if (node->is_spelled && !has_effect(function, node) && !strstr(source, "//"))
        return TAKE(source);
    AUTO_FREE char *owner = node->kind == NODE_MEMBER ? node_owner(function, node) : NULL;
    if (owner)
        return xformat("%s%s", owner, node->name);
    /* Brackets keep their operand's type, and a cast does not. */
    bool is_bracket = node->kind == NODE_WRAPPER && node_child(node, -1) &&
                      node_child(node, -1)->type.size == node->type.size &&
                      node_child(node, -1)->type.element_size == node->type.element_size;
    return is_bracket ? node_value(function, node_child(node, -1)) : NULL;
}

char *node_operand(const struct function *function, const struct node *node)
{
    AUTO_FREE char *text = node_value(function, node);
    const struct node *bare = node_bare(node);
    bool is_whole =
        text && *text == '(' && node->kind == NODE_WRAPPER && node_child(node, -1)->end < node->end;
    bool is_loose = text && !is_whole &&
                    ((bare->kind == NODE_UNARY && !is_step(bare)) || bare->kind == NODE_BINARY ||
                     bare->kind == NODE_CHOICE || *text == '(');
    return is_loose ? xformat("(%s)", text) : TAKE(text);
}

bool node_reads(const struct function *function, const struct node *node, const char *text)
{
    AUTO_FREE char *own = node_value(function, node);
    return own && text && !strcmp(own, text);
}

static bool is_statement(const struct node *node)
{
    const struct node *parent = node->parent;
    if (!parent || !node->is_spelled || node->is_in_argument)
        return false;
    switch (parent->kind) {
    case NODE_BLOCK:
        return parent->is_spelled;
    case NODE_IF:
        return parent->is_spelled && node != node_child(parent, 0);
    case NODE_DO:
        return node == node_child(parent, 0);
    default:
        return (parent->kind == NODE_LABEL || parent->kind == NODE_LOOP) &&
               node == node_child(parent, -1);
    }
}

const struct node *node_statement(const struct node *node)
{
    while (node && !is_statement(node))
        node = node->parent;
    return node;
}

static bool is_in_sight(const struct node *variable, const struct node *statement)
{
    const struct node *scope = variable->parent;
    scope = scope->kind == NODE_DECLARATIONS ? scope->parent : scope;
    return variable->next <= statement->number && node_holds(scope, statement);
}

const struct node *node_find_variable(const struct function *function, const char *name,
                                      const struct node *statement)
{
    const struct node *found = NULL;
    each_node (node, function, function->root)
        if (node_is(node, NODE_VARIABLE, name) && is_in_sight(node, statement))
            found = node;
    return found;
}

bool node_is_visible(const struct function *function, const struct node *top,
                     const struct node *statement)
{
    each_node (node, function, top) {
        if (!node->declared_at || (node->kind == NODE_VARIABLE && node != top))
            continue;
        const struct node *variable = node_find_variable(function, node->name, statement);
        bool is_own =
            node->declared_at >= top->start && node->declared_at < top->end && node != top;
        if (!is_own && (!variable || variable->declared_at != node->declared_at))
            return false;
        if (node->kind == NODE_VARIABLE)
            break;
    }
    return true;
}

struct assignment node_assignment(const struct node *node)
{
    if (node_is(node, NODE_BINARY, "="))
        return (struct assignment){node_child(node, 0), node_child(node, 1)};
    return node && node->kind == NODE_VARIABLE && node->type.kind != TYPE_ARRAY &&
                   node->children.count
               ? (struct assignment){node, node_child(node, -1)}
               : (struct assignment){0};
}

struct assignment node_last_assignment(const struct function *function, const char *text,
                                       size_t offset)
{
    struct assignment last = {0};
    each_node (node, function, function->root) {
        struct assignment found = node_assignment(node);
        if (found.target && node->end <= offset && node_reads(function, found.target, text))
            last = found;
    }
    return last;
}

bool node_is_release(const struct node *node)
{
    static const char *const words[] = {"free",   "close", "destroy", "release",
                                        "delete", "unref", "decref"};
    for (size_t i = 0; node->kind == NODE_CALL && i < COUNT_OF(words); i++)
        if (strcasestr(node->name, words[i]))
            return true;
    return node->kind == NODE_DELETE;
}

/* Those that hold the column come first, and of these the smallest. */
static size_t distance(const struct position *position, const struct node *node)
{
    size_t column = position->column, size = node->end - node->start;
    return column >= node->start && column < node->end
               ? size
               : (1UL << 20) + (column < node->start ? node->start - column : column - node->end);
}

void nodes_on_line(const struct position *position, bool (*suits)(const struct node *),
                   nodes_t *ret)
{
    size_t first = ret->count;
    each_node (node, position->function, position->function->root) {
        if (node->start > position->end || node->end <= position->start || !suits(node) ||
            !node_statement(node))
            continue;
        vec_push(ret, node);
        for (size_t i = ret->count - 1;
             i > first && distance(position, ret->items[i - 1]) > distance(position, node); i--) {
            ret->items[i] = ret->items[i - 1];
            ret->items[i - 1] = node;
        }
    }
}

static bool is_any(const struct node *node)
{
    return node->kind != NODE_BLOCK && node->kind != NODE_LABEL;
}

const struct node *nodes_statement_at(const struct position *position)
{
    AUTO_VEC nodes_t nodes = {0};
    nodes_on_line(position, is_any, &nodes);
    return nodes.count ? node_statement(nodes.items[0]) : NULL;
}
