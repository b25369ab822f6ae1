#include "fix/exits.h"

#include "base/text.h"

enum { MOST_MODELS = 2 };

struct place {
    const struct function *function;
    const struct node *statement;
    size_t offset; /* what ends before it has run */
};

void exits_free(exits_t *exits)
{
    vec_each (lines, exits)
        strings_free(lines);
    vec_free(exits);
}

static bool has_word(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

static bool sounds_like_failure(const char *text)
{
    return has_word(text, (const char *const[]){"false", "err", "fail", "invalid", "-", NULL});
}

/* libclang does not tell which functions never return. */
static bool ends_run(const struct node *call)
{
    return call->kind == NODE_CALL &&
           has_word(call->name, (const char *const[]){"abort", "exit", "raise", "fatal", "panic",
                                                      "throw", "longjmp", NULL});
}

bool exits_leaves(const struct node *statement)
{
    return statement && (statement->kind == NODE_RETURN || statement->kind == NODE_GOTO ||
                         statement->kind == NODE_THROW || ends_run(statement));
}

static const struct node *find_inside(const struct function *function, const struct node *top,
                                      enum node_kind kind)
{
    each_node (node, function, top)
        if (node->kind == kind)
            return node;
    return NULL;
}

static bool is_constant(const struct function *function, const struct node *value)
{
    each_node (node, function, value)
        if (node->declared_at || node->kind == NODE_MEMBER)
            return false;
    return true;
}

static bool fails_with_negative(const struct function *function)
{
    each_node (node, function, function->root) {
        AUTO_FREE char *text = node->kind == NODE_RETURN && is_constant(function, node)
                                   ? node_source(function, node)
                                   : NULL;
        if (text && text_starts(text, "return -"))
            return true;
    }
    return false;
}

/* The function's last return is taken to be its way to succeed, unless a label leads there. */
static bool reports_success(const struct function *function, const struct node *exit)
{
    const struct node *body = node_child(function->root, -1), *last = node_child(body, -1);
    if (exit->kind != NODE_RETURN || !exit->children.count)
        return false;
    vec_each (statement, &body->children)
        if ((*statement)->kind == NODE_LABEL && statement > body->children.items &&
            statement[-1]->kind == NODE_RETURN)
            last = statement[-1];
    AUTO_FREE char *own = node_source(function, exit), *usual = node_source(function, last);
    if (!is_constant(function, exit))
        return !has_word(own, (const char *const[]){"err", "fail", NULL});
    return has_word(own, (const char *const[]){"true", "success", "_ok", NULL}) ||
           (text_starts(own, "return 0") && fails_with_negative(function)) ||
           (!strcmp(own, usual) && function->root->type.kind != TYPE_POINTER &&
            !sounds_like_failure(own));
}

static const struct node *breakable_of(const struct node *node)
{
    do
        node = node->parent;
    while (node && node->kind != NODE_LOOP && node->kind != NODE_DO && node->kind != NODE_SWITCH);
    return node;
}

/* A `break` fails only if it leaves a status behind, as in `do { ... } while (0)`, and a `goto`
 * only if it leads to the function's end. */
static bool is_failure(const struct place *place, const struct node *branch)
{
    static const char *const labels[] = {"err",  "fail",  "out",     "clean", "done", "end", "bail",
                                         "exit", "raise", "corrupt", "bad",   "not",  NULL};
    const struct node *last = branch->kind == NODE_BLOCK ? node_child(branch, -1) : branch;
    if (!last || !last->is_spelled)
        return false;
    AUTO_FREE char *source = node_source(place->function, last->kind == NODE_BREAK ? branch : last);
    if (last->kind == NODE_BREAK)
        return branch->kind == NODE_BLOCK && node_assignment(node_child(branch, -2)).target &&
               has_word(source, (const char *const[]){"false", "err", "fail", NULL}) &&
               breakable_of(last) == breakable_of(place->statement);
    return last->kind == NODE_GOTO ? has_word(source + strlen("goto"), labels)
                                   : exits_leaves(last) && !reports_success(place->function, last);
}

/* The model's message would be about something else. */
static char *copy_statement(const struct function *function, const struct node *statement)
{
    const struct node *message = find_inside(function, statement, NODE_STRING);
    AUTO_FREE char *source = node_source(function, statement);
    if (!message)
        return xformat(text_ends(source, ";") ? "%s" : "%s;", source);
    if (!exits_leaves(statement) || function->text[message->start] != '"')
        return NULL;
    const char *quote = strchr(source, '"');
    int open = 0;
    for (const char *at = source; at < quote; at++)
        open += (*at == '(') - (*at == ')');
    return xformat("%.*s\"invalid input\"%.*s;", (int)(quote - source), source, open, "))))))))");
}

static bool is_set(const struct place *place, const struct node *top)
{
    each_node (node, place->function, top) {
        const struct node *variable =
            node->kind == NODE_NAME && node->declared_at
                ? node_find_variable(place->function, node->name, place->statement)
                : NULL;
        if (variable && variable->type.kind == TYPE_POINTER &&
            variable->parent->kind == NODE_DECLARATIONS &&
            !node_last_assignment(place->function, node->name, place->offset).target)
            return false;
    }
    return true;
}

static bool can_run(const struct place *place, const struct node *statement)
{
    const struct node *scope = place->statement;
    bool is_declared_here = place->offset > scope->start && scope->kind == NODE_DECLARATIONS;
    for (size_t i = 0; is_declared_here && i + 1 < scope->parent->children.count; i++)
        if (scope->parent->children.items[i] == place->statement)
            scope = scope->parent->children.items[i + 1];
    return statement->is_spelled && node_is_visible(place->function, statement, scope) &&
           is_set(place, statement);
}

/* False if its last statement cannot stand at the place. */
static bool copy_branch(const struct place *place, const struct node *branch, strings_t *ret)
{
    size_t count = branch->kind == NODE_BLOCK ? branch->children.count : 1;
    char *line = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct node *statement =
            branch->kind == NODE_BLOCK ? branch->children.items[i] : branch;
        const struct node *value = node_assignment(statement).value;
        bool is_simple =
            i + 1 == count || statement->kind == NODE_CALL || node_is_release(statement) || value;
        line = is_simple && can_run(place, statement) ? copy_statement(place->function, statement)
                                                      : NULL;
        if (line)
            vec_push(ret, line);
    }
    return line;
}

static bool is_acquired(const struct place *place, const struct node *release)
{
    const struct node *object = node_bare(node_child(release, -1));
    AUTO_FREE char *name = node_value(place->function, object);
    const struct node *value =
        name ? node_bare(node_last_assignment(place->function, name, place->offset).value) : NULL;
    return value && (value->kind == NODE_CALL || value->kind == NODE_NEW);
}

/* Whether one of the lines ends with the release's object, however it lets go of that. */
static bool releases(const struct place *place, const strings_t *lines, const struct node *release)
{
    AUTO_FREE char *object = node_source(place->function, node_child(release, -1));
    vec_each (line, lines)
        for (const char *at = *line; (at = strstr(at, object)); at++)
            if (at > *line && strchr("( ", at[-1]) && strchr(");", at[strlen(object)]))
                return true;
    return false;
}

/* What the blocks around the place go on to release, of all that the function has acquired. */
static void list_clean_up(const struct place *place, const strings_t *model, strings_t *ret)
{
    for (const struct node *block = place->statement->parent; block; block = block->parent)
        vec_each (at, &block->children) {
            const struct node *statement = *at;
            while (statement->kind == NODE_LABEL && statement->children.count)
                statement = node_child(statement, -1);
            if (block->kind != NODE_BLOCK || statement->start < place->offset ||
                !node_is_release(statement) || !can_run(place, statement) ||
                !is_acquired(place, statement))
                continue;
            AUTO_FREE char *line = copy_statement(place->function, statement);
            if (line && !releases(place, ret, statement) && !releases(place, model, statement))
                vec_push(ret, TAKE(line));
        }
}

/* Takes `lines`. */
static void add_exit(exits_t *exits, strings_t lines)
{
    vec_each (other, exits) {
        bool is_same = other->count == lines.count;
        for (size_t i = 0; is_same && i < lines.count; i++)
            is_same = !strcmp(other->items[i], lines.items[i]);
        if (is_same)
            return strings_free(&lines);
    }
    vec_push(exits, lines);
}

/* A `goto` and a `break` lead to a clean-up of their own. Takes `lines`. */
static void add_with_clean_up(const struct place *place, strings_t lines, exits_t *ret)
{
    strings_t whole = {0};
    if (!text_starts_any(*vec_last(&lines), (const char *const[]){"goto", "break", NULL}))
        list_clean_up(place, &lines, &whole);
    vec_each (line, &lines)
        vec_push(&whole, xstrdup(*line));
    add_exit(ret, whole);
    add_exit(ret, lines);
}

/* A constant of the function's result type that is named as a failure, or NULL. */
static const struct node *find_failure_code(const struct function *function)
{
    each_node (node, function, function->root)
        if (node->kind == NODE_NAME && node->is_spelled && !node->declared_at &&
            node_is_integer(node) && node->type.size == function->root->type.size &&
            !node_is(node->parent, NODE_CALL, NULL) && sounds_like_failure(node->name))
            return node;
    return NULL;
}

static char *plain_return(const struct function *function)
{
    const struct node *last = node_child(node_child(function->root, -1), -1),
                      *code = node_is_integer(function->root) ? find_failure_code(function) : NULL;
    AUTO_FREE char *usual =
                       node_is(last, NODE_RETURN, NULL) ? node_source(function, last) : xstrdup(""),
                   *name =
                       code ? node_source(function, code) : syntax_type_name(function->root->type);
    const char *truth = strcasestr(usual, "true");
    switch (function->root->type.kind) {
    case TYPE_VOID:
        return xstrdup("return;");
    case TYPE_POINTER:
        return xstrdup("return NULL;");
    case TYPE_RECORD:
        return xformat("return (%s){0};", name);
    case TYPE_OTHER:
        return strstr(usual, "*this") ? xformat("%s;", usual) : xstrdup("return 0;");
    default:
        break;
    }
    if (truth)
        return xformat("%.*s%s%s;", (int)(truth - usual), usual, *truth == 'T' ? "FALSE" : "false",
                       truth + 4);
    if (code)
        return xformat("return %s;", name);
    bool succeeds_with_zero = !strcmp(usual, "return 0") || strstr(usual, "_OK");
    return xstrdup(function->root->type.kind == TYPE_SIGNED && strcmp(usual, "return 1") != 0
                       ? "return -1;"
                   : succeeds_with_zero ? "return 1;"
                                        : "return 0;");
}

/* The last model before the place has most of its clean-up, and the first after it all. */
void exits_list(const struct function *function, const struct node *statement, bool is_after,
                exits_t *ret)
{
    struct place place = {function, statement, is_after ? statement->end : statement->start};
    strings_t models[MOST_MODELS] = {0};
    each_node (node, function, function->root) {
        const struct node *branch = node->kind == NODE_IF ? node_child(node, 1) : NULL;
        strings_t *model = &models[node->end > place.offset], lines = {0};
        if (branch && (model == models || !model->count) && is_failure(&place, branch) &&
            copy_branch(&place, branch, &lines)) {
            strings_free(model);
            *model = lines;
        } else {
            strings_free(&lines);
        }
    }
    if (!models[0].count && !models[1].count)
        vec_push(&models[0], plain_return(function));
    for (size_t i = 0; i < MOST_MODELS; i++)
        if (models[i].count)
            add_with_clean_up(&place, models[i], ret);
}
