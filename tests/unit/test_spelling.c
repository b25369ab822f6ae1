#include "base/random.h"
#include "base/text.h"
#include "explain/documents.h"
#include "explain/spelling.h"
#include "support/testing.h"

typedef struct span (*finder_t)(const struct spelling *line, int column);

/* Reads a line in which "@" stands before the column, and returns that. */
static int read_marked(const char *marked, struct spelling *ret)
{
    int before = (int)strcspn(marked, "@");
    AUTO_FREE char *text =
        xformat("%.*s%s", before, marked, marked + before + (marked[before] != 0));
    spelling_read(text, strlen(text), ret);
    return before + 1;
}

static void assert_span(const struct spelling *line, struct span span, const char *expected)
{
    AUTO_FREE char *text = spelling_text(line, span);
    assert_string_equal(text ?: "", expected);
}

static void assert_spelt(finder_t find, const char *marked, const char *expected)
{
    AUTO(spelling_free) struct spelling line;
    int column = read_marked(marked, &line);
    assert_span(&line, find(&line, column), expected);
}

static void assert_found(const char *text, const char *name, const char *expected)
{
    AUTO(spelling_free) struct spelling line;
    read_marked(text, &line);
    assert_span(&line, spelling_find(&line, name), expected);
}

static void finds_the_spelling_of_a_name(void **state)
{
    assert_found("*out = c;", "out[0]", "*out");
    assert_found("n = size + 1;", "this->size", "size");
    assert_found("x = rows[i + 1];", "rows[...]", "rows[i + 1]");
    assert_found("x = rows[i] + rows[j];", "rows[...]", "");
    assert_found("x = rows[next(i)];", "rows[...]", "");
    assert_found("x = image->width;", "width", "");
    assert_found("puts(\"width\"); /* width */ // width", "width", "");
    assert_found("use(a,\n    width);", "width", "width");
    assert_found("use(a);\nwidth = 1;", "width", "");
}

static void finds_an_access_at_either_compilers_column(void **state)
{
    assert_spelt(spelling_access, "x = @a->b[i];", "a->b[i]");
    assert_spelt(spelling_access, "x = a->b@[i];", "a->b[i]");
    assert_spelt(spelling_access, "x = a->@b;", "a->b");
    assert_spelt(spelling_access, "x = a@->b;", "a->b");
    assert_spelt(spelling_access, "*p++ @= 0;", "*p");
    assert_spelt(spelling_access, "char *p @= q;", "p");
    assert_spelt(spelling_access, "x = @*++p;", "");
    assert_spelt(spelling_access, "x = a @* b;", "");
    assert_spelt(spelling_access, "x = @a[i][j];", "");
}

static struct span second_argument(const struct spelling *line, int column)
{
    return spelling_argument(line, column, 1);
}

static void finds_the_parts_of_a_call_or_division(void **state)
{
    assert_spelt(spelling_divisor, "x = a @/ s->rate + 1;", "s->rate");
    assert_spelt(spelling_divisor, "x @%= a + b;", "a + b");
    assert_spelt(spelling_divisor, "x = a @/ rate();", "");
    assert_spelt(second_argument, "@memcpy(f(a, b), from + 1, n);", "from + 1");
    assert_spelt(second_argument, "@free(a);", "");
    assert_spelt(spelling_receiver, "a->b->@draw(1);", "a->b");
    assert_spelt(spelling_assignee, "s->rows = (int *)@malloc(n);", "s->rows");
    assert_spelt(spelling_assignee, "n = @get(in) + 1;", "");
    assert_spelt(spelling_assignee, "n = outer(@get(in));", "");
    assert_spelt(spelling_output, "if (@get(in, &s->levels) ||", "s->levels");
    assert_spelt(spelling_output, "@get(&a, &b);", "");
}

static void splits_an_access(void **state)
{
    AUTO(spelling_free) struct spelling line;
    int column = read_marked("t->cells[i + 1].x @= 0;", &line);
    struct access_parts parts = spelling_split(&line, spelling_access(&line, column));
    assert_span(&line, parts.pointer, "t->cells");
    assert_span(&line, parts.index, "i + 1");
    assert_false(parts.is_member);
}

static void lists_the_roots_of_an_expression(void **state)
{
    AUTO(strings_free) strings_t roots = {0};
    spelling_list_roots("(unsigned long)a->b[i].c + 2", &roots);
    assert_int_equal(roots.count, 2);
    assert_string_equal(roots.items[0], "a");
    assert_string_equal(roots.items[1], "i");
    assert_true(spelling_is_primary("a->b[i + 1]"));
    assert_false(spelling_is_primary("a + 1"));
}

static enum change change_of(const char *text)
{
    AUTO(spelling_free) struct spelling line;
    read_marked(text, &line);
    return spelling_change(&line, "p");
}

static void tells_how_a_line_changes_a_name(void **state)
{
    assert_int_equal(change_of("*p = p->x = q->p = a & p;"), CHANGE_NONE);
    assert_int_equal(change_of("p = p->next;"), CHANGE_LAST);
    assert_int_equal(change_of("x = *p++;"), CHANGE_LAST);
    assert_int_equal(change_of("x = *++p;"), CHANGE_ANY);
    assert_int_equal(change_of("get(&p);"), CHANGE_ANY);
    assert_int_equal(change_of("if ((p = next()))"), CHANGE_ANY);
}

static bool is_returned(const char *marked)
{
    AUTO(spelling_free) struct spelling line;
    int column = read_marked(marked, &line);
    return spelling_is_returned(&line, column) || spelling_returns(&line, "result");
}

static void tells_what_is_returned(void **state)
{
    assert_true(is_returned("return (a[0] << 8) @| a[1];"));
    assert_true(is_returned("return @get(in);"));
    assert_true(is_returned("return rows@[i];"));
    assert_true(is_returned("return (int)(result);"));
    assert_false(is_returned("return result + 1;"));
    assert_false(is_returned("return make(n @* 2);"));
    assert_false(is_returned("return rows[@i];"));
    assert_false(is_returned("if (@n > 2) return 1;"));
    assert_false(is_returned("if (a) return 1; @n++;"));
}

static enum header header_of(const char *marked)
{
    AUTO(spelling_free) struct spelling line;
    int column = read_marked(marked, &line);
    return spelling_header(&line, column);
}

static void tells_a_header_from_a_body(void **state)
{
    assert_int_equal(header_of("while (n@--)"), HEADER_LOOP);
    assert_int_equal(header_of("for (i = f(0); i < n; i@++) {"), HEADER_LOOP);
    assert_int_equal(header_of("} else if ((n @= get()) > 0)"), HEADER_BRANCH);
    assert_int_equal(header_of("if (a) n @= 1;"), HEADER_NONE);
    assert_int_equal(header_of("for (;;) @n = 1;"), HEADER_NONE);
}

static void assert_within(const struct spelling *line, struct span span)
{
    assert_true(span.end <= line->tokens.count);
    free(spelling_text(line, span));
}

static void ask_everything(const struct spelling *line, int column, const char *name)
{
    static const finder_t finders[] = {spelling_access,   spelling_divisor, spelling_receiver,
                                       spelling_assignee, spelling_output,  second_argument};
    for (size_t i = 0; i < COUNT_OF(finders); i++)
        assert_within(line, finders[i](line, column));
    struct access_parts parts = spelling_split(line, spelling_access(line, column));
    assert_within(line, parts.pointer);
    assert_within(line, parts.index);
    assert_within(line, spelling_find(line, name));
    assert_in_range(spelling_change(line, name), CHANGE_NONE, CHANGE_ANY);
    assert_in_range(spelling_header(line, column), HEADER_NONE, HEADER_LOOP);
    if (spelling_is_returned(line, column) || spelling_returns(line, name))
        assert_true(spelling_leaves(line));
    if (spelling_calls(line, column, name))
        assert_non_null(strchr(line->text, '('));
}

static char *make_text(struct random *random, size_t most_pieces)
{
    static const char *const pieces[] = {
        "a", "b",  "0",  "1.", "(",  ")",       "[",   "]",    "(",  ")",    "[",    "]", "*",
        "&", "->", ".",  "::", "++", "=",       "/",   "/=",   ",",  ";",    "...",  "{", " ",
        "'", "\"", "\\", "\n", "/*", "return ", "if ", "int ", "//", "this", "\xff", "*/"};
    bytes_t text = {0};
    for (size_t left = random_below(random, most_pieces + 1); left; left--)
        text_append(&text, "%s", pieces[random_below(random, COUNT_OF(pieces))]);
    return text_finish(&text);
}

static void stays_within_any_text(void **state)
{
    struct random random = {20};
    for (int round = 0; round < 5000; round++) {
        AUTO_FREE char *text = make_text(&random, 12), *name = make_text(&random, 4);
        AUTO(spelling_free) struct spelling line;
        spelling_read(text, strlen(text), &line);
        vec_each (token, &line.tokens)
            assert_true(token->length && token->start + token->length <= strlen(text));
        for (int column = -1; column <= (int)strlen(text) + 1; column++)
            ask_everything(&line, column, name);
    }
}

static void assert_shortened(const char *function, const char *expected)
{
    AUTO_FREE char *name = document_short_name(function);
    assert_string_equal(name, expected);
}

static void shortens_the_names_of_functions(void **state)
{
    assert_shortened("", "");
    assert_shortened("read_row", "read_row");
    assert_shortened("Parser::next", "Parser::next");
    assert_shortened("lib::Image<std::pair<int, a::b>>::load<char>", "Image::load");
    assert_shortened("lib::Image<int>::operator<<", "Image::operator<<");
    assert_shortened("lib::Handle<int>::operator->", "Handle::operator->");
    assert_shortened("lib::Image<int>::operator()", "Image::operator()");
    assert_shortened("<a::B as c::D>::run", "<a::B as c::D>::run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_spelling_of_a_name),
        cmocka_unit_test(finds_an_access_at_either_compilers_column),
        cmocka_unit_test(finds_the_parts_of_a_call_or_division),
        cmocka_unit_test(splits_an_access),
        cmocka_unit_test(lists_the_roots_of_an_expression),
        cmocka_unit_test(tells_how_a_line_changes_a_name),
        cmocka_unit_test(tells_what_is_returned),
        cmocka_unit_test(tells_a_header_from_a_body),
        cmocka_unit_test(stays_within_any_text),
        cmocka_unit_test(shortens_the_names_of_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
