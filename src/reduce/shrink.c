#include "reduce/shrink.h"

#include "reduce/gallop.h"
#include "reduce/mutate.h"
#include "reduce/records.h"

#include <ctype.h>

enum pass { PASS_DELETE, PASS_DELETE_WITH_OFFSETS, PASS_BLANK, PASS_COUNT };

enum {
    /* A pass that has failed this often in a row sits out most of its turns. */
    PATIENCE = 12,
    MIN_OFFSET_PIECE = 16,
    /* Cuts are no finer than this fraction of the file. The last few bytes cost the most runs, and
     * a file that ends at the very edge of its crash often leans on another bug. */
    RESOLUTION = 64,
    /* The pieces get no finer once this many runs, or this part of the effort, were in vain. */
    LEAST_STALE = 64,
    STALE_SHARE = 5,
    GAPS_SHARE = 6, /* of the runs, which are kept for the gaps that blanking leaves */
    LARGE_FILE = 1024,
    STEPPING_SHARE = 8,        /* of the effort: what the records of a smaller file may cost */
    LONGEST_STEPPED = 1 << 24, /* blocks */
};

struct shrinker {
    struct trial *trial;
    bytes_t mutant;
    unsigned misses[PASS_COUNT];
    uint64_t last_gain; /* in runs */
    sizes_t pins;       /* the bytes that the bad value is made from, which no cut need try */
    size_t count_at;    /* of the records that are being cut */
};

static void shrinker_free(struct shrinker *shrinker)
{
    vec_free(&shrinker->mutant);
    vec_free(&shrinker->pins);
}

static bool is_kept(struct shrinker *shrinker)
{
    bool kept = trial_try(shrinker->trial, &shrinker->mutant, PATH_KNOWN);
    shrinker->last_gain = kept ? shrinker->trial->runs : shrinker->last_gain;
    return kept;
}

static bool is_promising(struct shrinker *shrinker)
{
    struct trial *trial = shrinker->trial;
    return trial_can_go_on(trial) && trial->runs - shrinker->last_gain <
                                         MAX(trial->options->effort / STALE_SHARE, LEAST_STALE);
}

static void audit(struct shrinker *shrinker)
{
    if (!trial_audit_if_due(shrinker->trial))
        shrinker->pins.count = 0;
}

static bool is_pinned(const struct shrinker *shrinker, size_t at, size_t size)
{
    vec_each (pin, &shrinker->pins)
        if (*pin >= at && *pin < at + size)
            return true;
    return false;
}

static void move_pins(struct shrinker *shrinker, size_t at, size_t deleted)
{
    vec_each (pin, &shrinker->pins)
        *pin -= *pin >= at ? MIN(deleted, *pin - at) : 0;
}

static bytes_t *fresh_mutant(struct shrinker *shrinker)
{
    const bytes_t *best = &shrinker->trial->last.bytes;
    vec_assign(&shrinker->mutant, best->items, best->count);
    return &shrinker->mutant;
}

static void cut_end(struct shrinker *shrinker)
{
    const bytes_t *best = &shrinker->trial->last.bytes;
    size_t too_short = 0;
    vec_each (pin, &shrinker->pins)
        too_short = MAX(too_short, *pin);
    while (too_short + best->count / RESOLUTION < best->count && trial_can_go_on(shrinker->trial)) {
        size_t size = too_short + (best->count - too_short) / 2;
        fresh_mutant(shrinker)->count = size;
        if (!is_kept(shrinker))
            too_short = size + 1;
    }
}

static enum cut_result cut_records(void *context, const struct range *records, size_t count)
{
    struct shrinker *shrinker = context;
    size_t at = records[0].start, size = records[count - 1].end - at;
    if (!trial_can_go_on(shrinker->trial))
        return CUT_STOP;
    bytes_t *mutant = fresh_mutant(shrinker);
    mutate_delete(mutant, at, size);
    if (shrinker->count_at != SIZE_MAX)
        mutant->items[shrinker->count_at] -= count;
    if (!is_kept(shrinker))
        return CUT_FAILED;
    move_pins(shrinker, at, size);
    return CUT_MADE;
}

static void find_records(struct trial *trial, struct records *ret)
{
    const struct specimen *best = &trial->last;
    uint64_t allowance = trial->options->effort / STEPPING_SHARE, cost = trial_step_cost(trial);
    bool is_large = best->bytes.count >= LARGE_FILE;
    bool is_cheap = trial->options->goal != GOAL_SIZE && cost <= allowance;
    *ret = (struct records){0};
    if (!trial->options->hang && best->length && best->length <= LONGEST_STEPPED &&
        (is_large || is_cheap)) {
        trial->runs += MIN(cost, allowance);
        trial->error = records_trace(trial->runner, &best->bytes, ret);
    }
    if (is_large && !ret->ranges.count)
        records_guess(&best->bytes, ret);
}

/* The records that are left may hold smaller ones. */
static void delete_records(struct shrinker *shrinker)
{
    struct trial *trial = shrinker->trial;
    for (size_t size = SIZE_MAX; trial->last.bytes.count < size / 2 &&
                                 trial->last.bytes.count > RESOLUTION && trial_can_go_on(trial);) {
        size = trial->last.bytes.count;
        struct records records;
        find_records(trial, &records);
        shrinker->count_at = records.count_at;
        gallop(&records.ranges, 2UL * PATIENCE, cut_records, shrinker);
        vec_free(&records.ranges);
        audit(shrinker);
    }
}

static bool try_piece(struct shrinker *shrinker, enum pass pass, size_t at, size_t size)
{
    unsigned *misses = &shrinker->misses[pass];
    if (pass != PASS_BLANK && *misses > PATIENCE &&
        random_below(&shrinker->trial->random, *misses / PATIENCE + 1))
        return false;
    bytes_t *mutant = fresh_mutant(shrinker);
    if (pass == PASS_BLANK)
        memset(mutant->items + at, 0, size);
    else if (pass == PASS_DELETE)
        mutate_delete(mutant, at, size);
    else if (size < MIN_OFFSET_PIECE || size % 8 ||
             !mutate_delete_with_offsets(mutant, at, size, OFFSETS_ALIGNED))
        return false;
    uint64_t runs = shrinker->trial->runs;
    bool kept = is_kept(shrinker);
    if (kept && pass != PASS_BLANK)
        move_pins(shrinker, at, size);
    *misses = kept ? 0 : *misses + (shrinker->trial->runs > runs);
    return kept;
}

/* Where pieces are blanked, that is the cheaper question: one that matters cannot be deleted. */
static void try_pieces(struct shrinker *shrinker, size_t piece, bool blanks)
{
    const bytes_t *best = &shrinker->trial->last.bytes;
    for (size_t end = best->count; end && is_promising(shrinker);) {
        size_t at = (end - 1) / piece * piece, size = end - at;
        end = at;
        if (is_pinned(shrinker, at, size))
            continue;
        bool is_blank =
            !best->items[at] && !memcmp(best->items + at, best->items + at + 1, size - 1);
        is_blank = is_blank || (blanks && try_piece(shrinker, PASS_BLANK, at, size));
        if ((is_blank || !blanks) && !try_piece(shrinker, PASS_DELETE, at, size) && is_blank)
            try_piece(shrinker, PASS_DELETE_WITH_OFFSETS, at, size);
    }
    audit(shrinker);
}

static bool try_gap(struct shrinker *shrinker, size_t at, size_t size)
{
    mutate_delete(fresh_mutant(shrinker), at, size);
    bool kept = is_kept(shrinker);
    for (int offsets = 0; !kept && offsets < OFFSETS_COUNT; offsets++)
        kept = mutate_delete_with_offsets(fresh_mutant(shrinker), at, size, offsets) &&
               is_kept(shrinker);
    return kept;
}

/* Blanked pieces join into gaps. The zeros at a gap's ends may be parts of numbers, and more of
 * them may be padding that the format demands. */
static void delete_gaps(struct shrinker *shrinker)
{
    enum { MARGIN = 3, ALIGNMENT = 4, LEAST_CUT = 8, TRIES = 3 };
    const bytes_t *best = &shrinker->trial->last.bytes;
    shrinker->last_gain = shrinker->trial->runs;
    for (size_t end = best->count; end && is_promising(shrinker);) {
        size_t start = end;
        while (start && !best->items[start - 1])
            start--;
        size_t left = end - start - MIN(end - start, 2UL * MARGIN), size = left;
        for (int i = 0; i < TRIES; i++, size = MIN(size / 2, left)) {
            size -= size % ALIGNMENT;
            if (size >= MAX(LEAST_CUT, best->count / RESOLUTION) &&
                try_gap(shrinker, start + MARGIN + left - size, size))
                left -= size;
        }
        end = start - (start > 0);
    }
}

/* A text may have tokens that no sign parts, so short spans are tried at every offset. */
static void delete_spans(struct shrinker *shrinker)
{
    enum { LONGEST = 8 };
    const bytes_t *best = &shrinker->trial->last.bytes;
    for (size_t size = LONGEST; size; size--)
        for (size_t at = 0; at + size <= best->count && is_promising(shrinker);) {
            mutate_delete(fresh_mutant(shrinker), at, size);
            at += !is_kept(shrinker);
        }
}

static void shrink_pieces(struct shrinker *shrinker, bool blanks)
{
    const bytes_t *best = &shrinker->trial->last.bytes;
    size_t piece = 1;
    while (piece * 4 <= best->count)
        piece *= 2;
    shrinker->last_gain = shrinker->trial->runs;
    for (; piece > best->count / RESOLUTION / 2; piece /= 2)
        try_pieces(shrinker, piece, blanks);
    cut_end(shrinker);
}

/* Whether much of the text is one word, such as a mangled name or a run of filler; or so little is
 * left that every span can be tried. */
static bool is_worth_cutting_blindly(const bytes_t *text)
{
    enum { LONG_WORD = 256, SHORT_TEXT = 16 };
    size_t longest = 0, length = 0;
    vec_each (byte, text) {
        length = isspace(*byte) ? 0 : length + 1;
        longest = MAX(longest, length);
    }
    return longest > MIN(text->count / 2, LONG_WORD) || text->count <= SHORT_TEXT;
}

void shrink_size(struct trial *trial)
{
    AUTO(shrinker_free) struct shrinker shrinker = {trial};
    bool is_text = mutate_is_text(&trial->last.bytes);
    if (is_text && !is_worth_cutting_blindly(&trial->last.bytes))
        return;
    cut_end(&shrinker);
    shrink_pieces(&shrinker, false);
    shrinker.last_gain = trial->runs;
    if (is_text)
        delete_spans(&shrinker);
}

static void shrink_binary(struct trial *trial)
{
    AUTO(shrinker_free) struct shrinker shrinker = {trial};
    /* After a drift this starts from a specimen that the offsets are not about. */
    each_link (link, &trial->same.cause)
        if (link->kind == LINK_READ && link->is_main && link->side != SIDE_SIZE &&
            !trial->audit.worst)
            vec_push(&shrinker.pins, link->offset);
    cut_end(&shrinker);
    delete_records(&shrinker);
    uint64_t limit = trial->limit;
    trial->limit -= limit / GAPS_SHARE;
    shrink_pieces(&shrinker, true);
    trial->limit = limit;
    delete_gaps(&shrinker);
}

void shrink_file(struct trial *trial)
{
    if (!mutate_is_text(&trial->last.bytes))
        return shrink_binary(trial);
    shrink_text(trial);
    shrink_size(trial);
}
