/* What the files that fill in a cause share. For this folder only. */
#pragma once

#include "history/history.h"
#include "violation/blame.h"
#include "violation/cause.h"

struct finder {
    const struct slice *slice;
    struct cause *cause;
    /* Only for the kinds of failure whose evidence lies in the run's memory, or in several runs.
     * `slice` is then history_whole(). */
    struct history *history;
    const struct run *run;
};

/* Makes this the cause's violation unless that is an earlier one, and tells whether it did. `id` is
 * the value at fault. */
bool finder_note(struct finder *finder, enum violation_kind kind, uint64_t key, struct spot spot,
                 value_id id);

/* chain.c: adds one link, and returns its number. */
uint8_t chain_add_link(struct finder *finder, value_id id, enum link_kind kind, enum side side,
                       uint8_t user);
/* Adds the values that made `id`, back to where they were read, set or allocated. */
void chain_add(struct finder *finder, value_id id, enum side side, uint8_t user);
/* Where a patch can reach the value. Its register is NO_REGISTER if nowhere. */
struct point chain_point(const struct slice *slice, value_id id);
/* `repair` may be NULL. */
void chain_add_candidate(struct finder *finder, enum action action, uint64_t key, place_t place,
                         const struct patch *repair);
/* A repair of the value, or of the nearest one after it on its trail that a patch can reach: it is
 * replaced by `normal`, or if it is a pointer, by one to blank memory. */
struct patch chain_repair(const struct finder *finder, const trail_t *trail, value_id id,
                          enum trail_type type, int64_t normal);
/* Sets the depth to that of the trail's intake, and adds a candidate there. */
void chain_blame_intake(struct finder *finder, const trail_t *trail, enum trail_type type,
                        int64_t normal);
/* Sets the producer from a number's trail. */
void chain_find_producer(struct finder *finder, const trail_t *number);

/* wrap.c: notes a wrap in the size of the block that was overrun, and tells whether it has one. */
bool wrap_examine_size(struct finder *finder, value_id block);
/* The same for the index, length or limit of an overrun, in an object of `room` bytes. */
void wrap_examine_number(struct finder *finder, const trail_t *number, bool is_unsigned,
                         uint64_t room);
/* The same for an operand of a test that failed. */
void wrap_examine_test(struct finder *finder, value_id test, value_id operand);
/* passed_test.c: sets the cause's `passed` for a number that overran an object of `room` bytes. */
void passed_test_find(struct finder *finder, const trail_t *number, uint64_t room);

/* terminator.c: notes the maker of a string that was read past its end, if the fault is that. */
bool terminator_examine(struct finder *finder);

/* A file for each kind of failure. */
void invalid_examine(struct finder *finder, const trail_t *trail, enum flaw flaw);
void lifetime_examine(struct finder *finder, const trail_t *pointer, value_id free);
/* False if the trail shows no way in which the pointer left an object. */
bool bounds_examine(struct finder *finder, const trail_t *pointer);
/* Makes its own runs. Leaves the flaw unknown if they do not show the throw. */
struct error *thrown_find(struct runner *runner, const bytes_t *input, const struct crash *crash,
                          struct cause *ret);
void undefined_examine(struct finder *finder);
void uninitialized_examine(struct finder *finder);
/* Needs no history. */
void race_examine(struct cause *cause, const struct crash *crash, struct program *program);
void condition_examine(struct finder *finder);
/* Sets the producer and the writer, if the test that failed is an oracle's. */
void oracle_examine(struct finder *finder);
