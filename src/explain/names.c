#include "explain/names.h"

#include "base/text.h"

enum { LOOP_LINES = 30, RETURN_LINES = 20, EXIT_LINES = 6, FARTHEST = 400 };

void namer_free(struct namer *namer)
{
    source_files_free(&namer->files);
}

void name_free(struct name *name)
{
    free(name->text);
}

void names_read_line(struct namer *namer, struct spot spot, int lines_after, struct spelling *ret)
{
    const struct source_frame *frame = program_frame(namer->program, spot);
    size_t size = 0;
    const char *text =
        frame && frame->file && frame->line && frame->line + lines_after > 0
            ? sources_text(&namer->files, frame->file, frame->line + lines_after, &size)
            : "";
    spelling_read(text, size, ret);
}

int names_column(struct namer *namer, struct spot spot)
{
    const struct source_frame *frame = program_frame(namer->program, spot);
    return frame ? frame->column : 0;
}

static bool is_global(struct namer *namer, struct spot spot, const char *name)
{
    AUTO(strings_free) strings_t roots = {0};
    spelling_list_roots(name, &roots);
    vec_each (root, &roots)
        if (!strcmp(*root, "this") || program_declared_at(namer->program, spot, *root))
            return false;
    return true;
}

/* A macro may hide a global, which the reader knows, or a local of its own, which means nothing. */
struct name names_find_at(struct namer *namer, place_t place, enum variable_role role, uint8_t reg)
{
    const source_frames_t *frames = program_source(namer->program, place);
    struct name name = {.spot = {place}};
    if (!frames->count || frames->items->is_standard)
        return name;
    name.variable = program_find_variable(namer->program, place, role, reg);
    AUTO_FREE char *known = TAKE(name.variable.name);
    if (!known)
        return name;
    AUTO(spelling_free) struct spelling line;
    names_read_line(namer, name.spot, 0, &line);
    name.text = spelling_text(&line, spelling_find(&line, known));
    if (!name.text && !strstr(known, "...") &&
        (!*line.text || role == VARIABLE_OBJECT || is_global(namer, name.spot, known)))
        name.text = TAKE(known);
    return name;
}

/* Where a debugger sees what a store wrote: just after it, unless other paths join there and add
 * their passes, or the head of a loop has moved the name's index on. */
static place_t find_stop(struct namer *namer, place_t store, const char *name)
{
    place_t after = program_after(namer->program, store);
    const struct instruction *next = program_instruction_at(namer->program, after);
    const struct source_frame *own = program_own_frame(namer->program, store),
                              *following = program_own_frame(namer->program, after);
    bool has_moved = name && strchr(name, '[') && own && following && following->line < own->line;
    return !next || next->flags & STARTS_BLOCK || has_moved ? store : after;
}

static struct name find_own(struct namer *namer, const struct link *link)
{
    bool has_register = link->point.reg != NO_REGISTER,
         is_memory = link->kind == LINK_STORED || (link->kind == LINK_LOADED && !has_register);
    if (!is_memory && (!has_register || !link->point.is_after))
        return (struct name){0};
    struct name name = names_find_at(
        namer, link->point.place, is_memory ? VARIABLE_MEMORY : VARIABLE_RESULT, link->point.reg);
    name.is_assigned =
        link->kind == LINK_STORED || name.variable.held_at != place_address(link->point.place);
    if (link->kind == LINK_STORED)
        name.variable.held_at = place_address(find_stop(namer, link->point.place, name.text));
    return name;
}

/* An optimizer that only moves a variable to another register has not assigned it. And after
 * `*to++ = c`, the name `*to` is that of the next place. */
static void check_assigned(struct namer *namer, struct name *name)
{
    AUTO(spelling_free) struct spelling line;
    names_read_line(namer, name->spot, 0, &line);
    if (!name->text || !name->is_assigned || !*line.text)
        return;
    AUTO(strings_free) strings_t roots = {0};
    spelling_list_roots(name->text, &roots);
    bool is_sure = strpbrk(name->text, "*[") || spelling_change(&line, name->text);
    vec_each (root, &roots)
        is_sure &= !strcmp(*root, name->text) || !spelling_change(&line, *root);
    if (!is_sure)
        free(TAKE(name->text));
}

static bool is_for_caller(struct namer *namer, const struct link *link)
{
    return link->told.place && program_frame(namer->program, link->told) !=
                                   program_own_frame(namer->program, link->point.place);
}

/* An optimizer may have dropped the store of a line such as `*result = *in->at++`. */
static bool is_output(struct namer *namer, const struct link *link)
{
    AUTO(spelling_free) struct spelling line;
    names_read_line(namer, (struct spot){link->point.place}, 0, &line);
    return line.tokens.count && line.text[line.tokens.items->start] == '*' &&
           link->told.place == link->point.place && link->told.level == 1;
}

/* Whether the spot's line returns its value, or a later one returns the variable that holds it. */
static bool is_returned(struct namer *namer, struct spot spot, const char *variable)
{
    for (int i = 0; i <= (variable ? RETURN_LINES : 0); i++) {
        AUTO(spelling_free) struct spelling line;
        names_read_line(namer, spot, i, &line);
        if (i ? spelling_returns(&line, variable)
              : spelling_is_returned(&line, names_column(namer, spot)))
            return true;
        if (*line.text == '}')
            break;
    }
    return false;
}

/* A value that is told at a call may be any that the call worked with, such as a block's size. */
static bool is_result(struct namer *namer, const struct link *link, const char *variable,
                      bool is_pointer)
{
    if (link->kind == LINK_ALLOCATED)
        return true;
    place_t place = link->point.place;
    const source_frames_t *frames = program_source(namer->program, place);
    size_t count = link->told.place == place ? link->told.level : frames->count;
    for (size_t level = 0; level < count; level++) {
        const struct source_frame *frame = &frames->items[level];
        struct spot spot = {place, level};
        AUTO(spelling_free) struct spelling line;
        names_read_line(namer, spot, 0, &line);
        AUTO_FREE char *assignee =
            spelling_text(&line, spelling_assignee(&line, names_column(namer, spot)));
        if (!frame->is_standard &&
            (frame->returns_pointer != is_pointer ||
             !is_returned(namer, spot, level || !variable ? assignee : variable)))
            return false;
    }
    AUTO(spelling_free) struct spelling call;
    names_read_line(namer, link->told, 0, &call);
    return link->told.place == place ||
           (count && spelling_calls(&call, names_column(namer, link->told),
                                    frames->items[count - 1].function));
}

struct name names_find(struct namer *namer, const struct link *link)
{
    struct name name = find_own(namer, link);
    bool serves_caller = is_for_caller(namer, link),
         is_pointer = link->side == SIDE_POINTER || link->side >= SIDE_FREE;
    check_assigned(namer, &name);
    if (name.text && !serves_caller)
        return name;
    AUTO_FREE char *own = TAKE(name.text);
    name.spot = link->told;
    name.is_assigned = true;
    AUTO(spelling_free) struct spelling line;
    names_read_line(namer, name.spot, 0, &line);
    int column = names_column(namer, name.spot);
    struct span span = {0};
    /* With no type known, a number's top bit could mean either thing. */
    bool is_plain = is_pointer ? link->size == sizeof(uint64_t)
                               : link->size && as_signed(link->value, link->size) >= 0;
    if (serves_caller && (link->kind == LINK_STORED || is_output(namer, link))) {
        span = is_plain || name.variable.size ? spelling_output(&line, column) : span;
    } else if (is_plain && link->kind != LINK_STORED && link->point.is_after) {
        name.variable = (struct source_variable){0};
        name.is_assigned = serves_caller || link->kind != LINK_LOADED;
        if (serves_caller ? is_result(namer, link, own, is_pointer)
                          : link->kind == LINK_RETURNED || link->kind == LINK_ALLOCATED)
            span = spelling_assignee(&line, column);
        else if (!serves_caller && is_pointer && link->kind == LINK_LOADED)
            span = spelling_access(&line, column);
    }
    name.variable.is_pointer |= is_pointer;
    name.text = spelling_text(&line, span);
    return name;
}

int64_t name_value(const struct name *name, const struct link *link)
{
    const struct source_variable *variable = &name->variable;
    if (!name->text || !variable->size)
        return link->value;
    uint64_t bits = low_bytes(link->value, link->size);
    if (variable->source_size)
        bits = variable->is_source_signed ? (uint64_t)as_signed(bits, variable->source_size)
                                          : low_bytes(bits, variable->source_size);
    return variable->is_signed ? as_signed(bits, variable->size)
                               : (int64_t)low_bytes(bits, variable->size);
}

bool names_share_function(struct namer *namer, struct spot a, struct spot b)
{
    const struct source_frame *first = program_frame(namer->program, a),
                              *second = program_frame(namer->program, b);
    return first && second && first->line && second->line && first->file && second->file &&
           !strcmp(first->function, second->function) && !strcmp(first->file, second->file);
}

/* The most that the line does to the expression, or to a variable in it. */
static enum change change_at(struct namer *namer, struct spot spot, int lines_after,
                             const char *expression)
{
    AUTO(strings_free) strings_t roots = {0};
    AUTO(spelling_free) struct spelling line;
    spelling_list_roots(expression, &roots);
    names_read_line(namer, spot, lines_after, &line);
    enum change most = spelling_change(&line, expression);
    vec_each (root, &roots)
        most = MAX(most, spelling_change(&line, *root));
    return most;
}

/* How many lines below the spot's are indented further, or hold only its body's braces. */
static int count_body_lines(struct namer *namer, struct spot spot)
{
    size_t own = 0;
    for (int i = 0; i <= LOOP_LINES; i++) {
        AUTO(spelling_free) struct spelling line;
        names_read_line(namer, spot, i, &line);
        size_t indent = 0;
        const char *at = line.text;
        for (; *at == ' ' || *at == '\t'; at++)
            indent = *at == ' ' ? indent + 1 : (indent / 8 + 1) * 8;
        if (!i)
            own = indent;
        else if (line.tokens.count && indent <= own && !strchr("{#", *at))
            return i - 1;
    }
    return LOOP_LINES;
}

static enum header find_header(struct namer *namer, struct spot spot)
{
    AUTO(spelling_free) struct spelling line;
    names_read_line(namer, spot, 0, &line);
    return spelling_header(&line, names_column(namer, spot));
}

bool names_hold_before(struct namer *namer, struct spot spot, const char *expression)
{
    const struct source_frame *frame = program_frame(namer->program, spot);
    AUTO(strings_free) strings_t roots = {0};
    spelling_list_roots(expression, &roots);
    vec_each (root, &roots)
        if (!frame || program_declared_at(namer->program, spot, *root) >= frame->line)
            return false;
    /* A test before a loop sees its first round only. */
    int last = find_header(namer, spot) == HEADER_LOOP ? count_body_lines(namer, spot) : -1;
    for (int i = 0; i <= last; i++)
        if (change_at(namer, spot, i, expression))
            return false;
    return change_at(namer, spot, 0, expression) != CHANGE_ANY;
}

/* A test after a loop or a branch comes too late for its body, unless that only gives up. */
static bool is_followed(struct namer *namer, struct spot spot)
{
    enum header header = find_header(namer, spot);
    int count = header == HEADER_BRANCH ? count_body_lines(namer, spot) : EXIT_LINES;
    for (int i = 0; count < EXIT_LINES && i <= count; i++) {
        AUTO(spelling_free) struct spelling line;
        names_read_line(namer, spot, i, &line);
        if (spelling_leaves(&line))
            return true;
    }
    return !header && !is_returned(namer, spot, NULL);
}

bool names_can_test(struct namer *namer, const struct name *name)
{
    return name->text && (name->is_assigned ? is_followed(namer, name->spot)
                                            : names_hold_before(namer, name->spot, name->text));
}

bool names_carry_over(struct namer *namer, struct spot from, struct spot to, const char *expression)
{
    if (!names_share_function(namer, from, to))
        return false;
    int distance =
        program_frame(namer->program, to)->line - program_frame(namer->program, from)->line;
    AUTO(strings_free) strings_t roots = {0};
    spelling_list_roots(expression, &roots);
    vec_each (root, &roots)
        if (program_declared_at(namer->program, from, *root) !=
            program_declared_at(namer->program, to, *root))
            return false;
    /* A loop may bring the lines after `to` round before it. */
    for (int i = 1; distance > 0 && i <= MIN(distance, FARTHEST) + LOOP_LINES; i++) {
        AUTO(spelling_free) struct spelling line;
        names_read_line(namer, from, i, &line);
        if (i > distance && *line.text == '}')
            break;
        if (change_at(namer, from, i, expression))
            return false;
    }
    return distance >= 0 && distance <= FARTHEST;
}
