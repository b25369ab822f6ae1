#include "base/file.h"
#include "store/files.h"
#include "support/testing.h"

static int make_folder(void **state)
{
    *state = mkdtemp(xstrdup("store-XXXXXX"));
    return !*state;
}

static int remove_folder(void **state)
{
    folder_remove(*state);
    free(*state);
    return 0;
}

static bool recalls(struct store *store, uint64_t key)
{
    AUTO_VEC bytes_t result = {0};
    assert_ok(store_recall(store, key, &result));
    return result.count;
}

static void held_work_lands_only_with_its_commit(void **state)
{
    AUTO(store_close) struct store *store = NULL;
    assert_ok(store_open_folder(*state, STORE_CREATE, &store));
    assert_ok(store_remember(store, 1, UINT64_MAX, "done", 4));
    assert_ok(store_commit(store));
    assert_ok(store_hold(store));
    assert_ok(store_remember(store, 1, 2, "half", 4));
    store_close(&store);
    assert_ok(store_open_folder(*state, STORE_READ, &store));
    assert_true(recalls(store, UINT64_MAX));
    assert_false(recalls(store, 2));
}

static void only_the_latest_builds_work_is_kept(void **state)
{
    AUTO(store_close) struct store *store = NULL;
    assert_ok(store_open_folder(*state, STORE_CREATE, &store));
    assert_ok(store_remember(store, 1, 10, "old", 3));
    assert_ok(store_remember(store, 2, 20, "new", 3));
    assert_ok(store_forget(store, &(u64s_t){(uint64_t[]){2}, 1}));
    assert_false(recalls(store, 10));
    assert_true(recalls(store, 20));
}

static void equal_files_share_their_content(void **state)
{
    AUTO(store_close) struct store *store = NULL;
    AUTO_VEC contents_t contents = {0};
    AUTO_VEC bytes_t read = {0};
    const bytes_t bytes = {(uint8_t *)"a\0b", 3}, empty = {0};
    assert_ok(store_open_folder(*state, STORE_CREATE, &store));
    assert_ok(files_add(store, &(struct stored_file){"/a", "a", &bytes, UINT64_MAX}));
    assert_ok(files_add(store, &(struct stored_file){"/b'", "b'", &bytes, UINT64_MAX}));
    assert_ok(files_add(store, &(struct stored_file){"/c", "c", &empty, 1}));
    assert_ok(files_list_contents(store, &contents));
    assert_int_equal(contents.count, 2);
    assert_int_equal(contents.items[0].size, 0);
    assert_ok(files_read(store, contents.items[1].hash, &read));
    assert_int_equal(read.count, 3);
    assert_memory_equal(read.items, bytes.items, 3);
}

static void a_writer_admits_readers_only(void **state)
{
    AUTO(store_close) struct store *writer = NULL;
    AUTO(store_close) struct store *other = NULL;
    assert_ok(store_open_folder(*state, STORE_CREATE, &writer));
    assert_fails_with(store_open_folder(*state, STORE_WRITE, &other), "another igor");
    store_close(&other);
    assert_ok(store_open_folder(*state, STORE_READ, &other));
}

#define store_test(function) cmocka_unit_test_setup_teardown(function, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(held_work_lands_only_with_its_commit),
        store_test(only_the_latest_builds_work_is_kept),
        store_test(equal_files_share_their_content),
        store_test(a_writer_admits_readers_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
