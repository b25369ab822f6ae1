#include "reduce/syntax.h"

#include <ctype.h>

enum {
    MOST_UNCLOSED = 16, /* openers that a closer looks past for its own */
    LEAST_OFFSET = 32,  /* a smaller number is the start of a line too often by chance */
};

/* 0 past the end. */
static int byte_at(const bytes_t *text, size_t at)
{
    return at < text->count ? text->items[at] : 0;
}

static bool is_one_of(int byte, const char *set)
{
    return byte && strchr(set, byte);
}

static bool is_letter(int byte)
{
    return isalnum(byte) || byte == '_' || byte >= 0x80;
}

static bool ends_line(const bytes_t *text, size_t at)
{
    return byte_at(text, at) == '\n' ||
           (byte_at(text, at) == '\r' && byte_at(text, at + 1) != '\n');
}

void syntax_lines(const bytes_t *text, ranges_t *ret)
{
    ret->count = 0;
    for (size_t start = 0, at = 0; at < text->count; at++)
        if (ends_line(text, at) || at + 1 == text->count) {
            vec_push(ret, {start, at + 1});
            start = at + 1;
        }
}

struct matcher {
    const bytes_t *text;
    nests_t open; /* innermost last; only their starts are known */
    nests_t *closed;
};

static size_t name_end(const bytes_t *text, size_t at)
{
    while (is_letter(byte_at(text, at)) || is_one_of(byte_at(text, at), ":-."))
        at++;
    return at;
}

static void open_nest(struct matcher *matcher, enum nest_kind kind, size_t start, size_t end)
{
    vec_push(&matcher->open, {{start}, {end}, kind, matcher->open.count + 1});
}

/* Closes the innermost nest whose opener starts with these bytes, and forgets those inside it.
 * Nothing in quotes closes what lies outside them. */
static bool close_nest(struct matcher *matcher, enum nest_kind kind, const void *opener,
                       size_t size, struct range closer)
{
    nests_t *open = &matcher->open;
    size_t skip = kind == NEST_ELEMENT; /* its name follows a `<` */
    for (size_t i = open->count; i-- > 0 && open->count - i <= MOST_UNCLOSED;) {
        struct nest nest = open->items[i];
        if (nest.kind == kind && nest.outer.start + skip + size <= nest.inner.start &&
            !memcmp(matcher->text->items + nest.outer.start + skip, opener, size)) {
            nest.inner.end = closer.start;
            nest.outer.end = closer.end;
            vec_push(matcher->closed, nest);
            open->count = i;
            return true;
        }
        if (nest.kind == NEST_QUOTES && kind != NEST_QUOTES)
            break;
    }
    return false;
}

/* A quote that has no partner on its line is an apostrophe. */
static void match_quote(struct matcher *matcher, size_t at)
{
    const bytes_t *text = matcher->text;
    if (close_nest(matcher, NEST_QUOTES, text->items + at, 1, (struct range){at, at + 1}))
        return;
    for (size_t next = at + 1; next < text->count && !ends_line(text, next); next++)
        if (text->items[next] == text->items[at])
            return open_nest(matcher, NEST_QUOTES, at, at + 1);
}

/* These three return where to go on. */
static size_t match_tag_start(struct matcher *matcher, size_t at)
{
    const bytes_t *text = matcher->text;
    bool is_end_tag = byte_at(text, at + 1) == '/';
    size_t name = at + 1 + is_end_tag, end = name_end(text, name);
    if (!isalpha(byte_at(text, name)))
        return at + 1;
    if (!is_end_tag)
        open_nest(matcher, NEST_TAG, at, end);
    else if (byte_at(text, end) == '>')
        close_nest(matcher, NEST_ELEMENT, text->items + name, end - name,
                   (struct range){at, end + 1});
    return end;
}

static size_t match_tag_end(struct matcher *matcher, size_t at)
{
    bool is_empty = at && matcher->text->items[at - 1] == '/';
    if (close_nest(matcher, NEST_TAG, "<", 1, (struct range){at - is_empty, at + 1}) && !is_empty)
        open_nest(matcher, NEST_ELEMENT, vec_last(matcher->closed)->outer.start, at + 1);
    return at + 1;
}

static size_t match(struct matcher *matcher, size_t at)
{
    static const char OPENERS[] = "([{", CLOSERS[] = ")]}";
    int byte = matcher->text->items[at];
    if (byte == '<')
        return match_tag_start(matcher, at);
    if (byte == '>')
        return match_tag_end(matcher, at);
    if (is_one_of(byte, "\"'"))
        match_quote(matcher, at);
    else if (is_one_of(byte, OPENERS))
        open_nest(matcher, NEST_BRACKETS, at, at + 1);
    else if (is_one_of(byte, CLOSERS))
        close_nest(matcher, NEST_BRACKETS, &OPENERS[strchr(CLOSERS, byte) - CLOSERS], 1,
                   (struct range){at, at + 1});
    return at + 1 + (byte == '\\' && is_one_of(byte_at(matcher->text, at + 1), "\\\"'"));
}

/* An element comes before its start tag. */
static int compare_nests(const void *a, const void *b)
{
    const struct nest *x = a, *y = b;
    return COMPARE(x->outer.start, y->outer.start) ?: COMPARE(y->outer.end, x->outer.end);
}

/* An opener that was never closed makes nothing deeper. */
static void count_depths(nests_t *nests)
{
    AUTO_VEC sizes_t ends = {0};
    vec_each (nest, nests) {
        while (ends.count && *vec_last(&ends) <= nest->outer.start)
            ends.count--;
        vec_push(&ends, nest->outer.end);
        nest->depth = ends.count;
    }
}

void syntax_nests(const bytes_t *text, nests_t *ret)
{
    struct matcher matcher = {text, .closed = ret};
    ret->count = 0;
    for (size_t at = 0; at < text->count;)
        at = match(&matcher, at);
    vec_free(&matcher.open);
    vec_sort(ret, compare_nests);
    count_depths(ret);
}

static const struct nest *nest_at(const nests_t *nests, size_t at)
{
    size_t before = at ? vec_count_at_most(nests, at - 1) : 0;
    return before < nests->count && nests->items[before].outer.start == at ? &nests->items[before]
                                                                           : NULL;
}

/* Steps over one token and the blanks after it. Returns the coarsest grain that splits there. */
static enum grain pass_token(const bytes_t *text, const nests_t *nests, size_t *at, size_t end)
{
    const struct nest *nest = nest_at(nests, *at);
    int first = text->items[*at];
    *at = nest ? MIN(nest->outer.end, end) : *at + 1;
    while (is_letter(first) && *at < end && is_letter(text->items[*at]))
        ++*at;
    while (*at < end && isblank(text->items[*at]))
        ++*at;
    return nest && nest->kind >= NEST_TAG  ? GRAIN_STATEMENT
           : is_one_of(first, ";,")        ? GRAIN_CLAUSE
           : isblank(text->items[*at - 1]) ? GRAIN_WORD
                                           : GRAIN_TOKEN;
}

static void split(const bytes_t *text, const nests_t *nests, struct range region, enum grain grain,
                  ranges_t *ret)
{
    for (size_t at = region.start; at < region.end;) {
        size_t start = at;
        while (at < region.end && !ends_line(text, at) &&
               pass_token(text, nests, &at, region.end) > grain)
            ;
        bool is_last = at < region.end && ends_line(text, at),
             is_line = is_last && (!start || ends_line(text, start - 1));
        if (grain == GRAIN_STATEMENT)
            vec_push(ret, {start, at + is_last});
        else if (start < at && !is_line)
            vec_push(ret, {start, at});
        at += is_last;
    }
}

bool syntax_pieces(const bytes_t *text, enum grain grain, unsigned depth, ranges_t *ret)
{
    AUTO_VEC nests_t nests = {0};
    syntax_nests(text, &nests);
    ret->count = 0;
    bool is_reached = !depth;
    if (!depth)
        split(text, &nests, (struct range){0, text->count}, grain, ret);
    vec_each (nest, &nests) {
        is_reached |= nest->depth >= depth;
        /* A tag's attributes are no statements. */
        if (nest->depth == depth && (nest->kind != NEST_TAG || grain != GRAIN_STATEMENT))
            split(text, &nests, nest->inner, grain, ret);
    }
    return is_reached;
}

void syntax_wrapping(const bytes_t *text, const struct nest *nest, ranges_t *ret)
{
    size_t start = nest->outer.start;
    while (nest->kind == NEST_BRACKETS && start && isblank(text->items[start - 1]))
        start--;
    while (nest->kind == NEST_BRACKETS && start &&
           (is_letter(text->items[start - 1]) || is_one_of(text->items[start - 1], ":-.")))
        start--;
    ret->count = 0;
    vec_push(ret, {start, nest->inner.start});
    vec_push(ret, {nest->inner.end, nest->outer.end});
}

/* Finds the next number, from digits->end on, that is the offset of a line. 0 if there is none. */
static size_t next_offset(const bytes_t *text, struct range *digits)
{
    for (size_t at = digits->end; at < text->count; at++) {
        size_t start = at, number = 0;
        for (; is_letter(byte_at(text, at)); at++)
            number = isdigit(text->items[at]) && number < text->count
                         ? number * 10 + (text->items[at] - '0')
                         : text->count;
        if (number >= LEAST_OFFSET && number < text->count && ends_line(text, number - 1)) {
            *digits = (struct range){start, at};
            return number;
        }
    }
    return 0;
}

size_t syntax_count_offsets(const bytes_t *text)
{
    size_t count = 0;
    for (struct range digits = {0}; next_offset(text, &digits);)
        count++;
    return count;
}

void syntax_mend_offsets(bytes_t *text, const struct range *cuts, size_t count)
{
    struct range digits = {0};
    for (size_t offset; (offset = next_offset(text, &digits));) {
        size_t mended = offset;
        for (const struct range *cut = cuts; cut < cuts + count && cut->start < offset; cut++)
            mended -= MIN(cut->end, offset) - cut->start;
        for (size_t at = digits.end; at-- > digits.start; mended /= 10)
            text->items[at] = '0' + mended % 10;
    }
}
