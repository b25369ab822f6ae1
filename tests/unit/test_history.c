#include "base/random.h"
#include "history/history.h"
#include "history/trail.h"
#include "support/values.h"

enum { MODEL_SIZE = 6 * SHADOW_PAGE };

static void add_one(void *context, uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ids[i] += ids[i] != 0;
}

static void check_span(struct shadow *shadow, uint64_t base, const uint32_t *model, size_t start,
                       size_t size)
{
    uint64_t span = shadow_span(shadow, base + start, size);
    assert_in_range(span, 1, size);
    for (size_t i = 0; i < span; i++)
        assert_int_equal(model[start + i], model[start]);
    /* It may stop early at the end of a page, but nowhere else. */
    if (span < size && (base + start + span) % SHADOW_PAGE)
        assert_int_not_equal(model[start + span], model[start]);
}

static void the_shadow_is_an_array(void **state)
{
    const uint64_t base = 0x7ffe12340000 - 100;
    struct random random = {1};
    AUTO(shadow_free) struct shadow shadow = {0};
    AUTO_FREE uint32_t *model = xcalloc(MODEL_SIZE, sizeof *model);
    for (int round = 1; round <= 2000; round++) {
        size_t start = random_below(&random, MODEL_SIZE), most = round % 8 ? 16 : MODEL_SIZE,
               size = 1 + random_below(&random, MIN(most, MODEL_SIZE - start));
        uint32_t id = random_below(&random, 4);
        check_span(&shadow, base, model, start, size);
        shadow_set(&shadow, base + start, size, id);
        for (size_t i = 0; i < size; i++)
            model[start + i] = id;
        if (round % 170 == 0) {
            shadow_visit(&shadow, add_one, NULL);
            add_one(NULL, model, MODEL_SIZE);
        }
        if (round % 700 == 0) {
            shadow_clear(&shadow);
            memset(model, 0, MODEL_SIZE * sizeof *model);
        }
        for (size_t i = 0; round % 20 == 0 && i < MODEL_SIZE; i++)
            assert_int_equal(shadow_get(&shadow, base + i), model[i]);
    }
    assert_int_equal(shadow_get(&shadow, base - 1), 0);
    assert_int_equal(shadow_get(&shadow, base + MODEL_SIZE), 0);
}

static void distant_pages_stay_apart(void **state)
{
    AUTO(shadow_free) struct shadow shadow = {0};
    for (uint64_t id = 1; id <= 2UL * SHADOW_RECENT; id++)
        shadow_set(&shadow, id << 28, 1, id);
    for (uint64_t id = 1; id <= 2UL * SHADOW_RECENT; id++)
        assert_int_equal(shadow_get(&shadow, id << 28), id);
}

static void a_huge_range_does_not_fill_the_shadow(void **state)
{
    AUTO(shadow_free) struct shadow shadow = {0};
    shadow_set(&shadow, 0x1234, UINT64_MAX, 7);
    assert_int_equal(shadow_get(&shadow, 0x1234), 7);
    assert_false(shadow_is_full(&shadow));
}

static void library_functions_are_known_by_any_of_their_names(void **state)
{
    static const struct library_function expected[] = {
        {"memcpy", LIBRARY_COPY, 1, 2, 3},
        {"__asan_memmove", LIBRARY_COPY, 1, 2, 3},
        {"__memcpy_chk", LIBRARY_COPY, 1, 2, 3},
        {"bcopy", LIBRARY_COPY, 2, 1, 3},
        {"__interceptor_malloc", LIBRARY_ALLOCATE, .length = 1},
        {"_Znam", LIBRARY_ALLOCATE, .length = 1},
        {"___interceptor_realloc", LIBRARY_REALLOCATE, 1, .length = 2},
        {"__interceptor_trampoline_free", LIBRARY_FREE, 1},
        {"_ZdlPvm", LIBRARY_FREE, 1},
        {"fread", LIBRARY_READ, 1, 4, 2, 3},
    };
    for (const struct library_function *each = expected; each < expected + COUNT_OF(expected);
         each++) {
        const struct library_function *found = library_find(each->name);
        assert_non_null(found);
        assert_int_equal(found->kind, each->kind);
        assert_int_equal(found->target, each->target);
        assert_int_equal(found->source, each->source);
        assert_int_equal(found->length, each->length);
        assert_int_equal(found->count, each->count);
    }
    static const char *const unknown[] = {"", "free_list", "my_malloc", "read_header", "__asan_"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_null(library_find(unknown[i]));
}

static struct history *record(const bytes_t *input)
{
    const struct run *run;
    struct history *history;
    assert_ok(history_record(rig.runner, input, &run, &history));
    return history;
}

static bool passes(const struct history *history, const trail_t *trail, enum value_kind kind,
                   const char *function)
{
    vec_each (id, trail)
        if (value_at(history, *id)->kind == kind &&
            !strcmp(values_function(value_place(history, *id)), function))
            return true;
    return false;
}

/* The address that faults is the input's fourth byte, which fetch() returned and note() stored. */
static void check_address(struct history *history, const bytes_t *input)
{
    assert_non_null(history);
    AUTO_VEC trail_t trail = {0};
    trail_follow(history_whole(history), history_address(history), TRAIL_NUMBER, &trail);
    assert_true(passes(history, &trail, VALUE_STORE, "note"));
    assert_true(passes(history, &trail, VALUE_FIELD, "fetch"));
    assert_true(trail_find(history_whole(history), &trail, KIND(RETURN)));
    const struct value *field =
        value_at(history, trail_find(history_whole(history), &trail, KIND(FIELD)));
    assert_int_equal(field->extra, 3);
    assert_int_equal(field->bits, input->items[3]);
    for (size_t i = 1; i < trail.count; i++)
        assert_true(trail.items[i] < trail.items[i - 1]);
}

static void a_value_is_followed_back_to_the_input(void **state)
{
    static const char *const compilers[] = {"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        values_start(compilers[i]);
        const bytes_t first = values_input("r..A."), second = values_input("r..z"),
                      passing = values_input("n1");
        check_address(record(&first), &first);
        assert_non_null(record(&passing));
        check_address(record(&second), &second);
    }
}

static void a_long_run_keeps_the_cause_in_no_more_room(void **state)
{
    values_start("gcc -O0");
    const bytes_t shorter = values_input("l2.A"), longer = values_input("l8.A");
    struct history *history = record(&shorter);
    check_address(history, &shorter);
    size_t room = history->room;
    history = record(&longer);
    assert_true(history->steps > 10 * room);
    assert_int_equal(history->room, room);
    assert_true(history->values.count < 2 * room);
    assert_false(history->has_forgotten);
    check_address(history, &longer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shadow_is_an_array),
        cmocka_unit_test(distant_pages_stay_apart),
        cmocka_unit_test(a_huge_range_does_not_fill_the_shadow),
        cmocka_unit_test(library_functions_are_known_by_any_of_their_names),
        rig_test(a_value_is_followed_back_to_the_input),
        rig_test(a_long_run_keeps_the_cause_in_no_more_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
