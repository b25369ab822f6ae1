#include "base/cache.h"
#include "base/file.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/text.h"
#include "support/testing.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* Takes `actual`. */
static void assert_text(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

static void a_map_keeps_its_order_as_it_grows(void **state)
{
    AUTO(map_free) struct map map = {0};
    assert_null(map_find(&map, 0));
    for (uint64_t i = 0; i < 1000; i++)
        *map_at(&map, i << 40) = i + 1;
    for (uint64_t i = 0; i < 1000; i++) {
        assert_int_equal(map_get(&map, i << 40), i + 1);
        assert_int_equal(map_number(&map, i << 40), i);
    }
    assert_true(map_add(&map, 1));
    assert_false(map_add(&map, 1));
    assert_int_equal(map.count, 1001);
}

static void sets_are_sorted_and_without_repeats(void **state)
{
    u64s_t set = {(uint64_t[]){9, UINT64_MAX, 2, 9, 0}, 5}, other = {(uint64_t[]){1, 2, 9}, 3};
    set_normalize(&set);
    assert_int_equal(set.count, 4);
    assert_true(set_contains(&set, 0) && set_contains(&set, UINT64_MAX) && !set_contains(&set, 3));
    assert_false(set_contains(&(u64s_t){0}, 0));
    assert_int_equal(set_count_common(&set, &other), 2);
}

static void unprintable_bytes_are_escaped(void **state)
{
    assert_text(text_line("a\033[2J\n\xff"), "a\\x1b[2J\\x0a\\xff");
    assert_text(text_line("caf\xc3\xa9 \xc2\x9b \xe2\x82"), "caf\xc3\xa9 \\xc2\\x9b \\xe2\\x82");
    assert_text(text_line((char[]){'\xe2', '\x80', '\xae', '\0'}),
                "\\xe2\\x80\\xae"); /* reverses text */
    assert_text(text_inert("a\n\t\0", 4, TEXT_LINES), "a\n\t\\x00");
}

static void shell_words_are_quoted_only_if_need_be(void **state)
{
    assert_text(text_shell_command((char *[]){"./a", "@@", "", "it's $HOME", "a\n'", NULL}),
                "./a @@ '' 'it'\\''s $HOME' $'a\\x0a\\x27'");
}

static void durations_round_into_the_next_unit(void **state)
{
    assert_text(text_duration(0.42), "0.4s");
    assert_text(text_duration(59.7), "1m00s");
    assert_text(text_duration(7800), "2h10m");
}

static int create_folder(void **state)
{
    *state = xstrdup(P_tmpdir "/igor-test-XXXXXX");
    return !mkdtemp(*state);
}

static int remove_folder(void **state)
{
    folder_remove(*state);
    bool remains = folder_exists(*state);
    free(*state);
    return remains;
}

static struct error *print_and_fail(FILE *out, void *context)
{
    fputs("half", out);
    return error_create("broke off");
}

static void a_file_is_replaced_whole_or_not_at_all(void **state)
{
    AUTO_FREE char *folder = path_join(*state, "a/b/"), *path = path_join(folder, "file");
    assert_ok(folder_create(folder));
    assert_ok(file_write(path, "whole", 5));
    assert_fails_with(file_print(path, print_and_fail, NULL), "broke off");
    AUTO_VEC bytes_t content = {0};
    assert_ok(file_read(path, 5, &content));
    assert_text(text_finish(&content), "whole");
    AUTO(strings_free) strings_t names = {0};
    assert_ok(folder_list(folder, &names));
    assert_int_equal(names.count, 1);
    assert_fails_with(file_read(path, 4, &content), "over the limit");
    assert_fails_with(folder_create(path), "cannot create");
}

static void a_fifo_is_refused_without_blocking(void **state)
{
    AUTO_FREE char *path = path_join(*state, "fifo");
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_fails_with(file_read(path, 100, &(bytes_t){0}), "not a regular file");
}

static void removal_does_not_follow_links(void **state)
{
    AUTO_FREE char *kept = path_join(*state, "kept/inner"), *doomed = path_join(*state, "doomed");
    AUTO_FREE char *link = path_join(doomed, "link");
    assert_ok(folder_create(kept) ?: folder_create(doomed));
    assert_int_equal(symlink("../kept", link), 0);
    folder_remove(doomed);
    assert_true(folder_exists(kept) && !folder_exists(doomed));
}

enum { WORKERS = 4, TASKS = 1000 };

struct tally {
    atomic_int runs[TASKS], busy[WORKERS];
    size_t failing;
};

static struct error *count_task(void *context, size_t index, unsigned worker)
{
    struct tally *tally = context;
    if (worker >= WORKERS || tally->busy[worker]++)
        return error_create("two tasks share worker %u", worker);
    tally->runs[index]++;
    tally->busy[worker]--;
    return index == tally->failing ? error_wrap(error_create("failed"), "task %zu", index) : NULL;
}

static void a_pool_runs_each_task_once(void **state)
{
    struct tally tally = {.failing = TASKS};
    assert_ok(pool_run(NULL, WORKERS, TASKS, count_task, &tally));
    for (size_t i = 0; i < TASKS; i++)
        assert_int_equal(tally.runs[i], 1);
}

static void a_pool_stops_at_an_error(void **state)
{
    struct tally tally = {.failing = 5};
    assert_fails_with(pool_run(NULL, 1, TASKS, count_task, &tally), "task 5: failed");
    assert_int_equal(tally.runs[6], 0);
}

static void the_cache_stays_within_its_size(void **state)
{
    enum { SIZE = CACHE_SIZE / 5 * 2 };
    AUTO_FREE char *data = xcalloc(SIZE, 1);
    AUTO_VEC bytes_t entry = {0};
    setenv("XDG_CACHE_HOME", *state, true);
    size_t kept = 0;
    for (uint64_t key = 0; key < 3; key++)
        cache_put(key, data, SIZE);
    for (uint64_t key = 0; key < 3; key++) {
        cache_get(key, &entry);
        kept += entry.count;
    }
    assert_int_equal(kept, 2 * SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_keeps_its_order_as_it_grows),
        cmocka_unit_test(sets_are_sorted_and_without_repeats),
        cmocka_unit_test(unprintable_bytes_are_escaped),
        cmocka_unit_test(shell_words_are_quoted_only_if_need_be),
        cmocka_unit_test(durations_round_into_the_next_unit),
        cmocka_unit_test_setup_teardown(a_file_is_replaced_whole_or_not_at_all, create_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_fifo_is_refused_without_blocking, create_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(removal_does_not_follow_links, create_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(the_cache_stays_within_its_size, create_folder,
                                        remove_folder),
        cmocka_unit_test(a_pool_runs_each_task_once),
        cmocka_unit_test(a_pool_stops_at_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
