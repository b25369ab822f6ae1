/* Each flaw gives its chain, whichever compiler made the code. */
#include "support/values.h"
#include "violation/finder.h"

#include <stdio.h>

static const struct link *expect_link(const struct cause *cause, enum side side,
                                      enum link_kind kind, const char *function)
{
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        if (link->side == side && link->kind == kind &&
            !strcmp(values_function(link->point.place), function))
            return link;
    for (const struct link *link = cause->links; link < cause->links + cause->link_count; link++)
        print_message("side %d, kind %d in %s\n", link->side, link->kind,
                      values_function(link->point.place));
    fail_msg("no link on side %d is of kind %d in %s", side, kind, function);
    return cause->links;
}

static void null_from_a_call(const struct cause *cause)
{
    assert_int_equal(expect_link(cause, SIDE_POINTER, LINK_RETURNED, "use_slot")->value, 0);
    assert_int_equal(expect_link(cause, SIDE_POINTER, LINK_SET, "find_slot")->value, 0);
}

static void index_from_the_input(const struct cause *cause)
{
    const struct link *read = expect_link(cause, SIDE_NUMBER, LINK_READ, "read_index");
    assert_int_equal(read->offset, 3);
    assert_int_equal(read->value, '9');
    assert_int_equal(cause->offset, 9);
    assert_int_equal(cause->block_size, 8);
}

static void wrapped_size(const struct cause *cause)
{
    assert_int_equal(expect_link(cause, SIDE_SIZE, LINK_WRAPPED, "area")->value, 4096);
    assert_int_equal(cause->block_size, 4096);
    assert_int_equal(cause->offset, 4096);
}

/* A neighbour of the same size was freed later, and elsewhere. */
static void stale_pointer(const struct cause *cause)
{
    expect_link(cause, SIDE_FREE, LINK_FREED, "release");
    expect_link(cause, SIDE_POINTER, LINK_ALLOCATED, "allocate");
    assert_int_equal(cause->block_size, 40);
    assert_int_equal(cause->offset, 12);
}

/* The last test is in give_up(), which aborts either way. */
static void failed_test(const struct cause *cause)
{
    assert_string_equal(values_function(cause->test), "check_depth");
    expect_link(cause, SIDE_NUMBER, LINK_TESTED, "check_depth");
    assert_int_equal(expect_link(cause, SIDE_NUMBER, LINK_READ, "fetch")->offset, 2);
}

static void zero_divisor(const struct cause *cause)
{
    assert_int_equal(expect_link(cause, SIDE_NUMBER, LINK_RETURNED, "divide")->value, 0);
    assert_int_equal(expect_link(cause, SIDE_NUMBER, LINK_READ, "read_index")->offset, 1);
}

#define EXAMPLE(check, input, flaw) \
    { \
#check, input, flaw, check \
    }

static const struct example {
    const char *name, *input;
    enum flaw flaw;
    void (*check)(const struct cause *cause);
} EXAMPLES[] = {
    EXAMPLE(null_from_a_call, "n7", FLAW_NULL),  EXAMPLE(index_from_the_input, "i129", FLAW_BOUNDS),
    EXAMPLE(wrapped_size, "w@@", FLAW_BOUNDS),   EXAMPLE(stale_pointer, "s", FLAW_FREED),
    EXAMPLE(failed_test, "c.z", FLAW_CONDITION), EXAMPLE(zero_divisor, "d0", FLAW_DIVISOR),
};

static const char *const COMPILERS[] = {"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"};

struct row {
    char name[64], compiler[64];
    const struct example *example;
};

static void the_flaw_gives_its_chain(void **state)
{
    const struct row *row = *state;
    struct crash crash;
    struct cause cause, again;
    values_start(row->compiler);
    values_find_cause(row->example->input, &crash, &cause);
    assert_int_equal(cause.flaw, row->example->flaw);
    assert_false(cause.has_gap);
    for (size_t i = 0; i < cause.link_count; i++)
        assert_true(cause.links[i].user == NO_LINK || cause.links[i].user < i);
    row->example->check(&cause);
    values_find_cause(row->example->input, &crash, &again);
    assert_int_equal(cause_signature(&again), cause_signature(&cause));
}

static void a_run_that_ends_otherwise_has_no_cause(void **state)
{
    struct crash crash;
    struct cause cause;
    values_start("gcc -O0");
    values_find_cause("n7", &crash, &cause);
    const bytes_t others[] = {values_input("n1"), values_input("d0")};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_ok(cause_find(rig.runner, &others[i], &crash, &cause));
        assert_int_equal(cause.flaw, FLAW_UNKNOWN);
        assert_int_equal(cause.link_count + cause.candidate_count, 0);
    }
}

static void only_the_librarys_exits_end_the_program(void **state)
{
    assert_true(history_is_exit("exit"));
    assert_true(history_is_exit("_exit"));
    assert_true(history_is_exit("abort"));
    assert_false(history_is_exit("exit_scope"));
    assert_false(history_is_exit("abort_transaction"));
    assert_false(history_is_exit("atexit"));
}

int main(void)
{
    struct row rows[COUNT_OF(COMPILERS) * COUNT_OF(EXAMPLES)];
    struct CMUnitTest tests[2 + COUNT_OF(rows)] = {
        cmocka_unit_test(only_the_librarys_exits_end_the_program),
        rig_test(a_run_that_ends_otherwise_has_no_cause),
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct row *row = &rows[i];
        const char *compiler = COMPILERS[i / COUNT_OF(EXAMPLES)];
        row->example = &EXAMPLES[i % COUNT_OF(EXAMPLES)];
        snprintf(row->name, sizeof row->name, "%s, %s", row->example->name, compiler);
        snprintf(row->compiler, sizeof row->compiler, "%s -fsanitize=address", compiler);
        tests[2 + i] = rig_row_test(the_flaw_gives_its_chain, row);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
