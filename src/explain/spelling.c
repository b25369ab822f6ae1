#include "explain/spelling.h"

#include "base/text.h"

#include <ctype.h>

enum { MOST_LINES = 6, MOST_BYTES = 2000 };

static const char ASSIGNMENTS[] = " = += -= *= /= %= &= |= ^= <<= >>= ++ -- ";
static const char KEYWORDS[] = " if else for while do switch case return sizeof delete new ";
static const char TYPE_WORDS[] = " char short int long signed unsigned void const struct sizeof ";

static size_t token_length(const char *at)
{
    static const char *const pairs[] = {"->", "++", "--", "<<", ">>", "&&", "||", "::", NULL};
    size_t length = 1;
    if (*at == '"' || *at == '\'') {
        while (at[length] && at[length] != *at)
            length += at[length] == '\\' && at[length + 1] ? 2 : 1;
        return length + (at[length] != 0);
    }
    if (text_starts(at, "..."))
        return 3;
    if (!text_is_name_part(*at)) {
        length += text_starts_any(at, pairs);
        return length + (at[length] == '=' && strchr("+-*/%&|^<>=!", *at) &&
                         (length == 1 || strchr("<>", *at)));
    }
    while (text_is_name_part(at[length]) || (at[length] == '.' && isdigit((uint8_t)*at)))
        length++;
    return length;
}

void spelling_read(const char *text, size_t size, struct spelling *ret)
{
    *ret = (struct spelling){xmemdup(text, MIN(size, MOST_BYTES))};
    int open = 0, lines = 0;
    for (const char *at = ret->text; *at && (*at != '\n' || (open > 0 && ++lines < MOST_LINES));) {
        if (text_starts(at, "//")) {
            at += strcspn(at, "\n");
        } else if (text_starts(at, "/*")) {
            at = strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : "";
        } else if (isspace((uint8_t)*at)) {
            at++;
        } else {
            open += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
            vec_push(&ret->tokens, {at - ret->text, token_length(at)});
            at += vec_last(&ret->tokens)->length;
        }
    }
}

void spelling_free(struct spelling *line)
{
    free(line->text);
    vec_free(&line->tokens);
}

/* `words` has a space around each. An index out of range, such as -1, is none of them. */
static bool is(const struct spelling *line, size_t index, const char *words)
{
    if (index >= line->tokens.count)
        return false;
    struct token token = line->tokens.items[index];
    for (const char *at = words; (at = strchr(at, ' ')) && *++at;)
        if (!strncmp(at, line->text + token.start, token.length) && at[token.length] == ' ')
            return true;
    return false;
}

static bool is_word(const struct spelling *line, size_t index)
{
    return index < line->tokens.count &&
           text_is_name_part(line->text[line->tokens.items[index].start]) &&
           !is(line, index, KEYWORDS);
}

static bool is_name(const struct spelling *line, size_t index)
{
    return is_word(line, index) && !isdigit((uint8_t)line->text[line->tokens.items[index].start]);
}

static bool ends_operand(const struct spelling *line, size_t index)
{
    return is_word(line, index) || is(line, index, " ) ] ");
}

static bool are_same(const struct spelling *a, size_t i, const struct spelling *b, size_t j)
{
    if (i >= a->tokens.count || j >= b->tokens.count)
        return false;
    struct token x = a->tokens.items[i], y = b->tokens.items[j];
    return x.length == y.length && !memcmp(a->text + x.start, b->text + y.start, x.length);
}

/* The other bracket of a pair, or SIZE_MAX. */
static size_t partner(const struct spelling *line, size_t index)
{
    size_t step = is(line, index, " ( [ ") ? 1 : SIZE_MAX;
    for (int open = 0; index < line->tokens.count; index += step)
        if (!(open += is(line, index, " ( [ ") - is(line, index, " ) ] ")))
            return index;
    return SIZE_MAX;
}

/* The name or bracket that ends just before `end`, with its members, indexes and calls. */
static struct span postfix_before(const struct spelling *line, size_t end)
{
    for (size_t at = end - 1; at < line->tokens.count;) {
        bool is_index = is(line, at, " ] "), is_bracket = is(line, at, " ) ] ");
        at = is_bracket ? partner(line, at) : at;
        if (at == SIZE_MAX || !(is_bracket || is_word(line, at) || is(line, at, " ++ -- ")))
            break;
        if (is_word(line, at) && is(line, at - 1, " . -> :: "))
            at -= 2;
        else if (is_index || is(line, at, " ++ -- ") || (is_bracket && is_word(line, at - 1)))
            at--;
        else
            return (struct span){at, end};
    }
    return (struct span){0};
}

static bool is_cast(const struct spelling *line, size_t open)
{
    size_t close = is(line, open, " ( ") ? partner(line, open) : SIZE_MAX;
    return close != SIZE_MAX && (is_word(line, close + 1) || is(line, close + 1, " ( ") ||
                                 is(line, close - 1, " * ") || is(line, open + 1, TYPE_WORDS));
}

/* The operand that starts at `first`, with its signs and casts. */
static struct span operand_from(const struct spelling *line, size_t first)
{
    size_t at = first;
    while (is(line, at, " * & - ~ ! ++ -- ") || is_cast(line, at))
        at = (is(line, at, " ( ") ? partner(line, at) : at) + 1;
    if (!is_word(line, at) && !is(line, at, " ( "))
        return (struct span){0};
    at += is_word(line, at);
    while (is(line, at, " ( [ . -> :: ++ -- ")) {
        if (is(line, at, " ( [ ") ? partner(line, at) == SIZE_MAX
                                  : !is(line, at, " ++ -- ") && !is_word(line, at + 1))
            return (struct span){0};
        at = is(line, at, " ( [ ") ? partner(line, at) + 1 : at + 2 - is(line, at, " ++ -- ");
    }
    return (struct span){first, at};
}

static bool has_effect(const struct spelling *line, size_t index, size_t first)
{
    if (is(line, index, " ++ -- "))
        return index == first || !ends_operand(line, index - 1);
    return is(line, index, ASSIGNMENTS) || is(line, index, " , ; { } ... new ") ||
           (is_name(line, index) && is(line, index + 1, " ( "));
}

char *spelling_text(const struct spelling *line, struct span span)
{
    AUTO_VEC bytes_t text = {0};
    for (size_t i = span.first; i < span.end; i++) {
        struct token token = line->tokens.items[i];
        if (has_effect(line, i, span.first))
            return NULL;
        if (!is(line, i, " ++ -- "))
            text_append(&text, "%s%.*s",
                        text.count && isspace((uint8_t)line->text[token.start - 1]) ? " " : "",
                        (int)token.length, line->text + token.start);
    }
    return text.count ? xmemdup(text.items, text.count) : NULL;
}

bool spelling_is_primary(const char *expression)
{
    AUTO(spelling_free) struct spelling line;
    spelling_read(expression, strlen(expression), &line);
    return operand_from(&line, 0).end == line.tokens.count;
}

/* The name's tokens from `from` on, against the line's from `first`. A loose match lets any index
 * stand for another. */
static struct span match(const struct spelling *line, size_t first, const struct spelling *name,
                         size_t from, bool is_loose)
{
    size_t at = first;
    for (size_t i = from; i < name->tokens.count; i++, at++) {
        if (is_loose && is(name, i, " [ ") && is(line, at, " [ ") &&
            partner(line, at) != SIZE_MAX && partner(name, i) != SIZE_MAX) {
            i = partner(name, i);
            at = partner(line, at);
        } else if (i + 3 == name->tokens.count && is(name, i, " [ ") &&
                   is(name, i + 1, " 0 ... ") && !is(line, at, " [ ") &&
                   is(line, first - 1, " * ")) {
            return (struct span){first - 1, at};
        } else if (!are_same(line, at, name, i)) {
            return (struct span){0};
        }
    }
    return (struct span){first, at};
}

static bool starts_name(const struct spelling *line, size_t index)
{
    return !is(line, index - 1, " . -> ") || is(line, index - 2, " this ");
}

struct span spelling_find(const struct spelling *line, const char *name)
{
    AUTO(spelling_free) struct spelling wanted;
    spelling_read(name, strlen(name), &wanted);
    size_t from = text_starts(name, "this->") ? 2 : 0, count = 0;
    struct span loose = {0};
    for (size_t i = 0; i < line->tokens.count; i++) {
        if (!starts_name(line, i))
            continue;
        struct span exact = match(line, i, &wanted, from, false),
                    near = match(line, i, &wanted, from, true);
        if (exact.end)
            return exact;
        count += near.end != 0;
        loose = near.end ? near : loose;
    }
    return count == 1 ? loose : (struct span){0};
}

static size_t token_at(const struct spelling *line, int column)
{
    vec_each (token, &line->tokens)
        if ((int)token->start + 1 == column)
            return token - line->tokens.items;
    return SIZE_MAX - 2; /* its neighbours are out of range too */
}

/* In a declaration, a `*` belongs to the type. */
static struct span target_before(const struct spelling *line, size_t sign)
{
    struct span target = postfix_before(line, sign);
    size_t first = target.first;
    while (target.end && is(line, first - 1, " * "))
        first--;
    return (struct span){is_word(line, first - 1) ? target.first : first, target.end};
}

/* Clang points at the start of `a->b[i]`, and GCC at its bracket. */
static struct span only_element(const struct spelling *line, size_t first)
{
    struct span whole = operand_from(line, first), found = {0};
    for (size_t i = first; i < whole.end; i++) {
        if (is(line, i, " [ ") && found.end)
            return (struct span){0};
        i = is(line, i, " ( [ ") ? partner(line, i) : i;
        found = is(line, i, " ] ") ? (struct span){first, i + 1} : found;
    }
    return found;
}

struct span spelling_access(const struct spelling *line, int column)
{
    size_t at = token_at(line, column);
    if (is(line, at, ASSIGNMENTS))
        return target_before(line, at);
    if (is(line, at, " * "))
        return is_word(line, at - 1) || is(line, at - 1, " ] ") ? (struct span){0}
                                                                : operand_from(line, at);
    if (is(line, at, " . -> "))
        return postfix_before(line, at + 2);
    if (is(line, at, " [ "))
        return partner(line, at) == SIZE_MAX ? (struct span){0}
                                             : postfix_before(line, partner(line, at) + 1);
    if (is_name(line, at) && is(line, at - 1, " . -> "))
        return postfix_before(line, at + 1);
    return is_name(line, at) || is(line, at, " ( ") ? only_element(line, at) : (struct span){0};
}

struct span spelling_divisor(const struct spelling *line, int column)
{
    size_t at = token_at(line, column), end = at + 1;
    if (is(line, at, " / % "))
        return operand_from(line, at + 1);
    while (end < line->tokens.count && !is(line, end, " ; "))
        end++;
    return is(line, at, " /= %= ") && is(line, end, " ; ") ? (struct span){at + 1, end}
                                                           : (struct span){0};
}

/* The opening bracket of the call, or SIZE_MAX. */
static size_t find_call(const struct spelling *line, int column)
{
    size_t at = token_at(line, column);
    while (is_name(line, at) || is(line, at, " . -> :: "))
        at++;
    return is(line, at, " ( ") && is_name(line, at - 1) && partner(line, at) != SIZE_MAX ? at
                                                                                         : SIZE_MAX;
}

struct span spelling_argument(const struct spelling *line, int column, size_t number)
{
    size_t open = find_call(line, column), first = open + 1;
    for (size_t at = first; open != SIZE_MAX && at <= partner(line, open); at++) {
        if (is(line, at, " ( [ ")) {
            at = partner(line, at);
        } else if (is(line, at, " , ) ")) {
            if (!number--)
                return (struct span){first, at};
            first = at + 1;
        }
    }
    return (struct span){0};
}

struct span spelling_receiver(const struct spelling *line, int column)
{
    size_t open = find_call(line, column);
    return open != SIZE_MAX && is(line, open - 2, " -> ") ? postfix_before(line, open - 2)
                                                          : (struct span){0};
}

struct span spelling_assignee(const struct spelling *line, int column)
{
    size_t open = find_call(line, column);
    if (open == SIZE_MAX || !is(line, partner(line, open) + 1, " ; ) , "))
        return (struct span){0};
    size_t first = postfix_before(line, open).first;
    if (is(line, first - 1, " ) ")) /* a cast */
        first = partner(line, first - 1);
    return is(line, first - 1, " = ") ? target_before(line, first - 1) : (struct span){0};
}

struct span spelling_output(const struct spelling *line, int column)
{
    struct span found = {0}, argument;
    for (size_t i = 0; (argument = spelling_argument(line, column, i)).end; i++) {
        if (!is(line, argument.first, " & "))
            continue;
        if (found.end)
            return (struct span){0};
        found = (struct span){argument.first + 1, argument.end};
    }
    return found;
}

/* The token before one in its statement, past whole brackets; or SIZE_MAX. */
static size_t step_out(const struct spelling *line, size_t index)
{
    while (is(line, index - 1, " ) ] "))
        index = partner(line, index - 1);
    return index - 1 >= line->tokens.count || is(line, index - 1, " { } ") ? SIZE_MAX : index - 1;
}

bool spelling_is_returned(const struct spelling *line, int column)
{
    for (size_t at = token_at(line, column); at < line->tokens.count; at = step_out(line, at)) {
        if (is(line, at, " return "))
            return true;
        if (is(line, at, " ; ") || (at != token_at(line, column) && is(line, at, " ( [ ") &&
                                    (is_name(line, at - 1) || is(line, at, " [ "))))
            break;
    }
    return false;
}

bool spelling_returns(const struct spelling *line, const char *name)
{
    struct span span = spelling_find(line, name);
    while (span.end && is(line, span.first - 1, " ( ") && is(line, span.end, " ) "))
        span = (struct span){span.first - 1, span.end + 1};
    size_t first = is(line, span.first - 1, " ) ") ? partner(line, span.first - 1) : span.first;
    return span.end && is(line, first - 1, " return ") && is(line, span.end, " ; ");
}

bool spelling_calls(const struct spelling *line, int column, const char *function)
{
    AUTO(spelling_free) struct spelling callee;
    spelling_read(function, strcspn(function, "("), &callee);
    size_t open = find_call(line, column);
    for (size_t i = 0; open != SIZE_MAX && i < callee.tokens.count; i++)
        if (are_same(line, open - 1, &callee, i))
            return true;
    return false;
}

bool spelling_leaves(const struct spelling *line)
{
    for (size_t i = 0; i < line->tokens.count; i++)
        if (is(line, i, " return goto break continue throw exit abort "))
            return true;
    return false;
}

enum header spelling_header(const struct spelling *line, int column)
{
    for (size_t at = token_at(line, column); at < line->tokens.count; at = step_out(line, at)) {
        /* GCC gives a test the column of its keyword or bracket. */
        size_t keyword = at == token_at(line, column) && !is(line, at, " ( ") ? at
                         : is(line, at, " ( ")                                ? at - 1
                                                                              : SIZE_MAX;
        if (is(line, keyword, " if switch for while "))
            return is(line, keyword, " if switch ") ? HEADER_BRANCH : HEADER_LOOP;
    }
    return HEADER_NONE;
}

struct access_parts spelling_split(const struct spelling *line, struct span access)
{
    size_t end = access.end;
    if (!end)
        return (struct access_parts){0};
    if (is(line, access.first, " * "))
        return (struct access_parts){{access.first + 1, end}};
    while (end > access.first + 2 && is(line, end - 2, " . "))
        end -= 2;
    if (end > access.first + 2 && is(line, end - 2, " -> "))
        return (struct access_parts){{access.first, end - 2}, .is_member = true};
    if (!is(line, end - 1, " ] "))
        return (struct access_parts){0};
    size_t open = partner(line, end - 1);
    return (struct access_parts){{access.first, open}, {open + 1, end - 1}};
}

void spelling_list_roots(const char *expression, strings_t *ret)
{
    AUTO(spelling_free) struct spelling line;
    spelling_read(expression, strlen(expression), &line);
    for (size_t i = 0; i < line.tokens.count; i++)
        if (is_name(&line, i) && !is(&line, i - 1, " . -> ") && !is(&line, i, TYPE_WORDS))
            vec_push(ret,
                     xmemdup(line.text + line.tokens.items[i].start, line.tokens.items[i].length));
}

enum change spelling_change(const struct spelling *line, const char *expression)
{
    AUTO(spelling_free) struct spelling wanted;
    spelling_read(expression, strlen(expression), &wanted);
    enum change change = CHANGE_NONE;
    for (size_t i = 0; i < line->tokens.count; i++) {
        size_t end = starts_name(line, i) ? match(line, i, &wanted, 0, false).end : 0;
        if (!end || is(line, end, " -> . [ "))
            continue;
        bool is_target = is(line, i - 1, " * ") && !is_word(line, i - 2);
        if ((is(line, i - 1, " ++ -- & ") && !ends_operand(line, i - 2)) ||
            (i && !is_target && is(line, end, ASSIGNMENTS) && !is(line, end, " ++ -- ")))
            return CHANGE_ANY;
        if (is(line, end, is_target ? " ++ -- " : ASSIGNMENTS))
            change = CHANGE_LAST;
    }
    return change;
}
