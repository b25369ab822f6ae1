/* Cuts a text by its statements, lines, brackets and tokens. */
#include "reduce/gallop.h"
#include "reduce/mutate.h"
#include "reduce/shrink.h"
#include "reduce/syntax.h"

enum {
    DEEPEST = 24,
    LEAST_PATIENCE = 16,
    PATIENCE_SHARE = 12, /* of the effort, which one pass may spend in vain */
    TABLE_OFFSETS = 3,   /* so many offsets are no chance */
    WORTHWHILE = 16,     /* a round that cuts less than this part of the text is the last */
};

struct text_shrinker {
    struct trial *trial;
    bytes_t mutant;
    ranges_t pieces;
    size_t patience, offsets;
};

static bool try_cut(struct text_shrinker *shrinker, const struct range *pieces, size_t count,
                    bool mends)
{
    const bytes_t *best = &shrinker->trial->last.bytes;
    vec_assign(&shrinker->mutant, best->items, best->count);
    if (mends)
        syntax_mend_offsets(&shrinker->mutant, pieces, count);
    mutate_delete_ranges(&shrinker->mutant, pieces, count);
    return trial_try(shrinker->trial, &shrinker->mutant, PATH_ANY);
}

static enum cut_result cut(void *context, const struct range *pieces, size_t count)
{
    struct text_shrinker *shrinker = context;
    if (!trial_can_go_on(shrinker->trial))
        return CUT_STOP;
    bool has_table = shrinker->offsets >= TABLE_OFFSETS;
    return try_cut(shrinker, pieces, count, has_table) ||
                   (shrinker->offsets && !has_table && try_cut(shrinker, pieces, count, true))
               ? CUT_MADE
               : CUT_FAILED;
}

/* A line may be needed only by one before it, so this goes on until no single line can go. */
static void cut_lines(struct text_shrinker *shrinker)
{
    struct trial *trial = shrinker->trial;
    for (size_t size = SIZE_MAX; trial->last.bytes.count != size && trial_can_go_on(trial);) {
        size = trial->last.bytes.count;
        syntax_lines(&trial->last.bytes, &shrinker->pieces);
        gallop(&shrinker->pieces, SIZE_MAX, cut, shrinker);
        trial_audit_if_due(trial);
    }
}

static void cut_pieces(struct text_shrinker *shrinker, enum grain grain)
{
    struct trial *trial = shrinker->trial;
    for (unsigned depth = 0; depth <= DEEPEST && trial_can_go_on(trial) &&
                             syntax_pieces(&trial->last.bytes, grain, depth, &shrinker->pieces);
         depth++) {
        gallop(&shrinker->pieces, grain == GRAIN_STATEMENT ? SIZE_MAX : shrinker->patience, cut,
               shrinker);
        trial_audit_if_due(trial);
    }
}

/* From the last nest to the first, so that those yet to be tried keep their numbers. */
static void unwrap(struct text_shrinker *shrinker)
{
    const bytes_t *best = &shrinker->trial->last.bytes;
    AUTO_VEC nests_t nests = {0};
    syntax_nests(best, &nests);
    for (size_t i = nests.count, misses = 0; i-- > 0 && misses < shrinker->patience;) {
        if (i >= nests.count || nests.items[i].kind == NEST_QUOTES ||
            nests.items[i].kind == NEST_TAG)
            continue;
        syntax_wrapping(best, &nests.items[i], &shrinker->pieces);
        misses++;
        if (cut(shrinker, shrinker->pieces.items, shrinker->pieces.count) == CUT_MADE) {
            syntax_nests(best, &nests);
            misses = 0;
        }
    }
    trial_audit_if_due(shrinker->trial);
}

/* Tells whether it cut enough to be worth another. */
static bool make_round(struct text_shrinker *shrinker)
{
    size_t size = shrinker->trial->last.bytes.count;
    cut_pieces(shrinker, GRAIN_STATEMENT);
    cut_lines(shrinker);
    cut_pieces(shrinker, GRAIN_CLAUSE);
    unwrap(shrinker);
    cut_pieces(shrinker, GRAIN_WORD);
    return shrinker->trial->last.bytes.count < size - size / WORTHWHILE;
}

void shrink_text(struct trial *trial)
{
    struct text_shrinker shrinker = {
        trial, .patience = MAX(trial->options->effort / PATIENCE_SHARE, LEAST_PATIENCE),
        .offsets = syntax_count_offsets(&trial->last.bytes)};
    bool goes_on = make_round(&shrinker);
    /* What follows gains a few bytes for many runs. */
    uint64_t limit = trial->limit;
    if (trial->options->goal == GOAL_SIZE)
        trial->limit = MIN(limit, trial->runs + shrinker.patience);
    while (goes_on && trial_can_go_on(trial))
        goes_on = make_round(&shrinker);
    cut_pieces(&shrinker, GRAIN_TOKEN);
    trial->limit = limit;
    cut_lines(&shrinker);
    vec_free(&shrinker.mutant);
    vec_free(&shrinker.pieces);
}
