#include "fix/sizes.h"

#include "base/text.h"

struct search {
    const struct function *function;
    const struct node *pointer, *statement;
    char *owner; /* as from node_owner(), if the pointer is a member; else NULL */
    fields_t siblings;
    sizes_known_t *sizes;
};

void sizes_free(sizes_known_t *sizes)
{
    vec_each (size, sizes)
        free(size->text);
    vec_free(sizes);
}

/* Takes `text`, which may be NULL. */
static void add(struct search *search, char *text, enum size_unit unit)
{
    vec_each (size, search->sizes)
        if (text && !strcmp(size->text, text))
            free(TAKE(text));
    if (text)
        vec_push(search->sizes, {text, unit});
}

bool sizes_is_allocation(const struct node *node)
{
    return node && (node->kind == NODE_NEW ||
                    (node->kind == NODE_CALL && node->type.kind == TYPE_POINTER &&
                     (strcasestr(node->name, "alloc") || strcasestr(node->name, "new"))));
}

static bool has_sibling(const struct search *search, const char *name)
{
    vec_each (field, &search->siblings)
        if (!strcmp(field->name, name))
            return true;
    return false;
}

/* The member of the pointer's structure that the allocating function sets to the value. */
static char *find_kept_copy(const struct search *search, const struct function *maker,
                            const struct node *value)
{
    AUTO_FREE char *text = node_value(maker, value);
    each_node (node, maker, maker->root) {
        struct assignment set = node_assignment(node);
        if (node_is(set.target, NODE_MEMBER, NULL) && has_sibling(search, set.target->name) &&
            node_reads(maker, node_bare(set.value), text))
            return xformat("%s%s", search->owner, set.target->name);
    }
    return NULL;
}

/* An expression of the allocating function, in the names of the one that overruns; or NULL. */
static char *translate(const struct search *search, const struct function *maker,
                       const struct node *node)
{
    const struct node *bare = node_bare(node);
    bool is_local = false;
    each_node (part, maker, bare)
        is_local |= part->declared_at || (part->kind == NODE_MEMBER && !part->children.count);
    if (!is_local || (maker == search->function && node_is_visible(maker, bare, search->statement)))
        return node_operand(maker, bare);
    if (bare->kind == NODE_MEMBER && has_sibling(search, bare->name))
        return xformat("%s%s", search->owner, bare->name);
    char *kept = find_kept_copy(search, maker, bare);
    if (kept || bare->kind != NODE_BINARY || !*bare->name)
        return kept;
    AUTO_FREE char *left = translate(search, maker, node_child(bare, 0)),
                   *right = translate(search, maker, node_child(bare, 1));
    return left && right
               ? xformat(*bare->name == '*' ? "%s %s %s" : "(%s %s %s)", left, bare->name, right)
               : NULL;
}

/* The operand beside a `sizeof`, or NULL. */
static const struct node *beside_sizeof(const struct node *node, const char *sign)
{
    for (int i = 0; node_is(node, NODE_BINARY, sign) && i < 2; i++)
        if (node_bare(node_child(node, i))->kind == NODE_SIZEOF)
            return node_bare(node_child(node, !i));
    return NULL;
}

static void add_allocated(struct search *search, const struct function *maker,
                          const struct node *call)
{
    const struct node *last = node_bare(node_child(call, -1)),
                      *first = node_bare(node_child(call, -2));
    if (!node_is_integer(last))
        return;
    if (call->kind == NODE_NEW)
        return add(search, translate(search, maker, last), UNIT_ELEMENTS);
    bool has_count = node_is_integer(first) && call->children.count > 2 &&
                     !(first->kind == NODE_NUMBER && node_reads(maker, first, "1"));
    if (has_count && (first->kind == NODE_SIZEOF || last->kind == NODE_SIZEOF))
        return add(search, translate(search, maker, last->kind == NODE_SIZEOF ? first : last),
                   UNIT_ELEMENTS);
    /* An array at the end of a structure has what lies beyond that. */
    if (search->pointer->type.kind == TYPE_ARRAY)
        last = beside_sizeof(last, "+") ?: last;
    const struct node *count = has_count ? NULL : beside_sizeof(last, "*");
    AUTO_FREE char *size = translate(search, maker, count ?: last),
                   *times = has_count ? translate(search, maker, first) : NULL;
    if (size && has_count == (times != NULL))
        add(search,
            times && strcmp(size, "1") != 0 ? xformat("%s * %s", times, size)
            : times                         ? TAKE(times)
                                            : TAKE(size),
            count ? UNIT_ELEMENTS : UNIT_BYTES);
}

static bool sounds_like_size(const char *name)
{
    static const char *const words[] = {"count", "len", "size",  "num", "cap",
                                        "max",   "cnt", "total", "left"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return *name == 'n' && (!name[1] || name[1] == '_');
}

static bool sounds_like_end(const char *name)
{
    return strcasestr(name, "end") || strcasestr(name, "limit");
}

static bool shares_stem(const char *pointer, const char *name)
{
    AUTO_FREE char *stem = xmemdup(pointer, MAX(strlen(pointer), 4) - 1);
    return strcasestr(name, stem);
}

/* Those that are named after the pointer, then those that are named as sizes, or else the rest. */
static void add_siblings(struct search *search)
{
    for (int wanted = 2; wanted >= 0 && !(!wanted && search->sizes->count); wanted--)
        vec_each (field, &search->siblings) {
            bool is_end = field->type.kind == TYPE_POINTER && sounds_like_end(field->name),
                 is_number = field->type.kind == TYPE_SIGNED || field->type.kind == TYPE_UNSIGNED,
                 sounds = is_end || sounds_like_size(field->name);
            if ((is_end || is_number) &&
                wanted == sounds + shares_stem(search->pointer->name, field->name))
                add(search, xformat("%s%s", search->owner, field->name),
                    is_end ? UNIT_END : UNIT_UNKNOWN);
        }
}

/* A length mostly follows its buffer among the parameters. */
static void add_variables(struct search *search, bool is_loose)
{
    const struct function *function = search->function;
    each_node (node, function, function->root) {
        const struct node *before = node->number ? function->nodes.items[node->number - 1] : NULL;
        if (node->kind != NODE_VARIABLE ||
            node_find_variable(function, node->name, search->statement) != node)
            continue;
        bool follows = node_is(before, NODE_VARIABLE, search->pointer->name);
        if (node_is_integer(node) && node->parent == function->root && (follows || is_loose) &&
            sounds_like_size(node->name))
            add(search, xstrdup(node->name), UNIT_UNKNOWN);
        else if (node->type.kind == TYPE_POINTER && sounds_like_end(node->name))
            add(search, xstrdup(node->name), UNIT_END);
    }
}

static void add_array(struct search *search, const char *name)
{
    bool is_bytes = search->pointer->type.element_size == 1;
    add(search, xformat(is_bytes ? "sizeof(%s)" : "sizeof(%s) / sizeof(%s[0])", name, name),
        UNIT_ELEMENTS);
}

static bool is_stepped(const struct function *function, const char *name)
{
    each_node (node, function, function->root)
        if ((node->kind == NODE_UNARY || node->kind == NODE_BINARY) && strlen(node->name) == 2 &&
            strchr("+-", *node->name) && node_reads(function, node_child(node, 0), name))
            return true;
    return false;
}

static bool is_kept_in(const struct node *call, const struct node *pointer)
{
    const struct node *parent = call->parent;
    while (parent->kind == NODE_WRAPPER)
        parent = parent->parent;
    const struct node *target = node_assignment(parent).target;
    return target && *target->name && !strcmp(target->name, pointer->name);
}

/* For a pointer that walks, each size of the object where it started gives an end. */
static void add_ends(struct search *search, const struct node *start,
                     const struct position *allocation)
{
    AUTO(sizes_free) sizes_known_t sizes = {0};
    AUTO_FREE char *base = node_operand(search->function, start);
    if (!base || !node_is_visible(search->function, start, search->statement))
        return;
    sizes_list(search->function, start, allocation, &sizes);
    vec_each (size, &sizes)
        if (start->type.element_size == search->pointer->type.element_size)
            add(search,
                size->unit == UNIT_END ? xstrdup(size->text)
                : size->unit == UNIT_BYTES && start->type.element_size > 1
                    ? xformat("%s + %s / sizeof(*%s)", base, size->text, base)
                    : xformat("%s + %s", base, size->text),
                UNIT_END);
}

void sizes_list(const struct function *function, const struct node *pointer,
                const struct position *allocation, sizes_known_t *ret)
{
    struct search search = {function, pointer, node_statement(pointer), .sizes = ret};
    AUTO_FREE char *name = node_operand(function, pointer);
    if (!name || !search.statement)
        return;
    if (pointer->type.kind == TYPE_ARRAY && pointer->type.size > pointer->type.element_size)
        return add_array(&search, name);
    if (pointer->kind == NODE_MEMBER && (search.owner = node_owner(function, pointer)))
        syntax_list_siblings(pointer, &search.siblings);
    const struct node *value =
        node_bare(node_last_assignment(function, name, pointer->start).value);
    while (node_is(value, NODE_BINARY, "+") || node_is(value, NODE_BINARY, "="))
        value = node_bare(node_child(value, 0));
    AUTO_VEC nodes_t calls = {0};
    bool walks = is_stepped(function, name);
    if (sizes_is_allocation(value) && !walks)
        add_allocated(&search, function, value);
    else if (node_is_pointer(value) && !node_reads(function, value, name))
        add_ends(&search, value, allocation);
    if (allocation->function && !walks)
        nodes_on_line(allocation, sizes_is_allocation, &calls);
    if (calls.count && (pointer->type.kind == TYPE_ARRAY || is_kept_in(calls.items[0], pointer)))
        add_allocated(&search, allocation->function, calls.items[0]);
    add_siblings(&search);
    add_variables(&search, false);
    add_variables(&search, true);
    fields_free(&search.siblings);
    free(search.owner);
}
