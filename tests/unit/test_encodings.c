#include "base/random.h"
#include "experiment/norms.h"
#include "experiment/repair.h"
#include "reduce/reduce.h"
#include "support/testing.h"
#include "triage/encodings.h"
#include "violation/encoding.h"

#include <jansson.h>

enum { ROUNDS = 3000, CHECKSUM_SIZE = 8 };

static const struct cause CAUSE = {
    FLAW_BOUNDS,
    {VIOLATION_WRAP, 5, 0x99, 0x77, 1, 3, {"Word", "Table"}, .wrap = {{7, 9}, 63, '*', 1}},
    2,
    .offset = -8,
    .rounds_left = ROUNDS_ENDLESS,
    .link_count = 2,
    .candidate_count = 1,
    .links = {{{0x1234, 0, 3, 4, true}, INT64_MIN, .user = NO_LINK}, {.kind = LINK_READ}},
    .candidates = {{7, 0x1234, ACTION_CONSTRAIN, {{0x1234}, PATCH_SET, -1, 9, 1}}},
    .stray = {"heap-buffer-overflow", .signal = 11, .frame_count = 2, .frames = {5, 6}}};

/* Calls `check` with a value of each type, and its bytes. */
static void each_example(void (*check)(const struct encoding *, const bytes_t *))
{
    json_t *explanation = json_pack("{sb s[[ii]]}", "is_reduced", true, "deciding", 0, 2);
    const struct {
        const struct encoding *encoding;
        const void *value;
    } examples[] = {
        {&CAUSE_ENCODING, &CAUSE},
        {&NORMS_ENCODING, &(struct norms){.norms = {(struct norm[]){{3, -1, 7, true, 1}, {0}}, 2}}},
        {&REPAIR_ENCODING, &(enum repair_result){REPAIR_CURED}},
        {&REDUCTION_ENCODING,
         &(struct specimen){{(uint8_t[]){"abc"}, 3}, {(struct edge[]){{1, 1}, {1UL << 32, 9}}, 2}}},
        {&EXPLANATION_ENCODING, &explanation},
        {&NUMBER_ENCODING, &(uint64_t){UINT64_MAX}},
        {&BYTES_ENCODING, &(bytes_t){0}},
    };
    AUTO_VEC bytes_t bytes = {0};
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        codec_encode(examples[i].encoding, examples[i].value, &bytes);
        check(examples[i].encoding, &bytes);
    }
    json_decref(explanation);
}

static void damage(bytes_t *bytes, struct random *random)
{
    size_t at = random_below(random, bytes->count);
    switch (random_below(random, 4)) {
    case 0:
        bytes->count = at;
        break;
    case 1:
        vec_push(bytes, (uint8_t)random_next(random));
        break;
    case 2:
        memset(bytes->items + at, 0xff, MIN(bytes->count - at, random_below(random, 12)));
        break;
    default:
        bytes->items[at] ^= 1 + random_below(random, 255);
    }
}

static bool are_equal(const bytes_t *a, const bytes_t *b)
{
    return a->count == b->count && !memcmp(a->items, b->items, a->count);
}

static void check_round_trip(const struct encoding *encoding, const bytes_t *bytes)
{
    AUTO_VEC bytes_t again = {0};
    void *value = codec_decode(encoding, bytes);
    assert_non_null(value);
    codec_encode(encoding, value, &again);
    assert_true(are_equal(&again, bytes));
    codec_destroy(encoding, value);
}

static void check_strangers(const struct encoding *encoding, const bytes_t *bytes)
{
    struct encoding newer = *encoding, other = *encoding;
    newer.version++;
    other.name = "other";
    assert_null(codec_decode(&newer, bytes));
    assert_null(codec_decode(&other, bytes));
}

static void check_damage(const struct encoding *encoding, const bytes_t *bytes)
{
    struct random random = {1};
    AUTO_VEC bytes_t damaged = {0};
    for (size_t i = 0; i < ROUNDS; i++) {
        vec_assign(&damaged, bytes->items, bytes->count);
        damage(&damaged, &random);
        if (!are_equal(&damaged, bytes))
            assert_null(codec_decode(encoding, &damaged));
    }
}

/* Whatever gets past the checksum is either turned down, or a value that can be stored again. */
static void check_sealed_damage(const struct encoding *encoding, const bytes_t *bytes)
{
    struct random random = {2};
    AUTO_VEC bytes_t damaged = {0};
    size_t refused = 0;
    for (size_t i = 0; i < ROUNDS; i++) {
        vec_assign(&damaged, bytes->items, bytes->count - CHECKSUM_SIZE);
        damage(&damaged, &random);
        codec_seal(encoding, &damaged);
        void *value = codec_decode(encoding, &damaged);
        refused += !value;
        if (!value)
            continue;
        codec_encode(encoding, value, &damaged);
        codec_destroy(encoding, value);
        check_round_trip(encoding, &damaged);
    }
    assert_true(refused > 0);
}

static void a_value_is_read_as_it_was_written(void **state)
{
    each_example(check_round_trip);
    AUTO_VEC bytes_t bytes = {0};
    codec_encode(&CAUSE_ENCODING, &CAUSE, &bytes);
    AUTO_FREE struct cause *cause = codec_decode(&CAUSE_ENCODING, &bytes);
    assert_memory_equal(cause, &CAUSE, sizeof CAUSE);
}

static void another_type_or_version_is_not_read(void **state)
{
    each_example(check_strangers);
}

static void damage_is_always_noticed(void **state)
{
    each_example(check_damage);
}

static void damage_with_a_right_checksum_does_no_harm(void **state)
{
    each_example(check_sealed_damage);
}

static void an_enum_out_of_range_is_not_read(void **state)
{
    AUTO_VEC bytes_t bytes = {0};
    codec_encode(&CAUSE_ENCODING, &(struct cause){FLAW_COUNT}, &bytes);
    assert_null(codec_decode(&CAUSE_ENCODING, &bytes));
    codec_encode(&REPAIR_ENCODING, &(enum repair_result){REPAIR_CUT}, &bytes);
    assert_null(codec_decode(&REPAIR_ENCODING, &bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_read_as_it_was_written),
        cmocka_unit_test(another_type_or_version_is_not_read),
        cmocka_unit_test(damage_is_always_noticed),
        cmocka_unit_test(damage_with_a_right_checksum_does_no_harm),
        cmocka_unit_test(an_enum_out_of_range_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
