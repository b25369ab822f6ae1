#include "fix/edits.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>

void edits_replace(struct proposal *proposal, const struct function *function, size_t start,
                   size_t end, char *text)
{
    vec_push(&proposal->edits, {xstrdup(function->file), start, end, text});
    for (struct edit *at = vec_last(&proposal->edits);
         at > proposal->edits.items && at[-1].start > at->start; at--) {
        struct edit later = at[-1];
        at[-1] = *at;
        *at = later;
    }
}

static size_t line_start(const struct function *function, size_t offset)
{
    while (offset && function->text[offset - 1] != '\n')
        offset--;
    return offset;
}

static char *indent_at(const struct function *function, size_t offset)
{
    const char *line = function->text + line_start(function, offset);
    return xmemdup(line, strspn(line, " \t"));
}

static const char *newline_of(const struct function *function)
{
    const char *end = strchr(function->text + function->root->start, '\n');
    return end && end[-1] == '\r' ? "\r\n" : "\n";
}

/* One level of indentation: that of the function's first statement, beyond its own. */
static char *step_of(const struct function *function)
{
    const struct node *first = node_child(node_child(function->root, -1), 0);
    AUTO_FREE char *outer = indent_at(function, function->root->start),
                   *inner = indent_at(function, first ? first->start : function->root->start);
    return xstrdup(strlen(inner) > strlen(outer) ? inner + strlen(outer) : "    ");
}

size_t edits_end_of(const struct function *function, const struct node *statement)
{
    const char *text = function->text;
    size_t next = statement->end + strspn(text + statement->end, " \t\r\n");
    bool is_closed = text[statement->end - 1] == ';' ||
                     (text[statement->end - 1] == '}' && statement->kind >= NODE_BLOCK);
    return !is_closed && text[next] == ';' ? next + 1 : statement->end;
}

/* What is added after a statement goes after the comment on its line too. */
static size_t skip_comment(const char *text, size_t end)
{
    size_t next = end + strspn(text + end, " \t"), line_end = end + strcspn(text + end, "\r\n");
    const char *close = text_starts(text + next, "/*") ? strstr(text + next, "*/") : NULL;
    return text_starts(text + next, "//") || (close && close + 2 == text + line_end) ? line_end
                                                                                     : end;
}

static void append_lines(bytes_t *text, const strings_t *lines, const char *before,
                         const char *after)
{
    for (size_t i = 0; lines && i < lines->count; i++)
        text_append(text, "%s%s%s", before, lines->items[i], after);
}

void edits_surround(struct proposal *proposal, const struct function *function,
                    const struct node *statement, const strings_t *before, const strings_t *after)
{
    const char *text = function->text, *newline = newline_of(function);
    const struct node *parent = statement->parent;
    bool needs_braces = parent->kind != NODE_BLOCK && parent->kind != NODE_LABEL;
    size_t head = statement->start;
    while (needs_braces && isspace((uint8_t)text[head - 1]))
        head--;
    size_t head_line = line_start(function, head);
    bool is_commented =
        memmem(text + head_line, head - head_line, "//", 2) || text[head_line] == '#';
    AUTO_FREE char *step = step_of(function), *own = indent_at(function, statement->start),
                   *outer = indent_at(function, head);
    bool shares_line = needs_braces && head_line == line_start(function, statement->start);
    AUTO_FREE char *next_line = xformat("%s%s%s", newline, own, shares_line ? step : "");
    bytes_t opening = {0}, closing = {0};
    if (needs_braces)
        text_append(&opening, "%s{%s", is_commented ? "" : " ", next_line);
    append_lines(&opening, before, "", next_line);
    append_lines(&closing, after, next_line, "");
    if (needs_braces)
        text_append(&closing, "%s%s}", newline, outer);
    size_t end = skip_comment(text, edits_end_of(function, statement));
    edits_replace(proposal, function, is_commented ? statement->start : head, statement->start,
                  text_finish(&opening));
    edits_replace(proposal, function, end, end, text_finish(&closing));
}

struct habits {
    int spaced, braced, brace_below; /* each is positive if most `if`s are so */
};

static struct habits habits_of(const struct function *function)
{
    struct habits habits = {0};
    each_node (node, function, function->root) {
        const struct node *body = node_child(node, 1);
        if (node->kind != NODE_IF || !body || !text_starts(function->text + node->start, "if"))
            continue;
        habits.spaced += function->text[node->start + 2] == '(' ? -1 : 1;
        if (body->kind != NODE_BLOCK || body->children.count == 1)
            habits.braced += body->kind == NODE_BLOCK ? 1 : -1;
        size_t line = line_start(function, body->start);
        if (body->kind == NODE_BLOCK)
            habits.brace_below +=
                line + strspn(function->text + line, " \t") == body->start ? 1 : -1;
    }
    return habits;
}

void edits_write_if(const struct function *function, const char *condition, const strings_t *body,
                    strings_t *ret)
{
    struct habits habits = habits_of(function);
    bool has_braces = body->count > 1 || habits.braced > 0;
    AUTO_FREE char *step = step_of(function);
    vec_push(ret, xformat("if%s(%s)%s", habits.spaced >= 0 ? " " : "", condition,
                          has_braces && habits.brace_below <= 0 ? " {" : ""));
    if (has_braces && habits.brace_below > 0)
        vec_push(ret, xstrdup("{"));
    vec_each (line, body)
        vec_push(ret, xformat("%s%s", step, *line));
    if (has_braces)
        vec_push(ret, xstrdup("}"));
}

void edits_make_conditional(struct proposal *proposal, const struct function *function,
                            const struct node *statement, const char *condition)
{
    AUTO_FREE char *indent = indent_at(function, statement->start), *step = step_of(function);
    bool could_take_else = statement->parent->kind == NODE_IF;
    if (could_take_else)
        edits_surround(proposal, function, statement, NULL, NULL);
    edits_replace(proposal, function, statement->start, statement->start,
                  xformat("if%s(%s)%s%s%s", habits_of(function).spaced >= 0 ? " " : "", condition,
                          newline_of(function), indent, step));
}

char *edits_name_place(const struct function *function, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += function->text[i] == '\n';
    return xformat("%s:%d", path_name(function->file), line);
}
