#include "reduce/shrink.h"

#include "reduce/mutate.h"

enum pass { PASS_DELETE, PASS_DELETE_WITH_OFFSETS, PASS_BLANK, PASS_COUNT };

enum {
    /* A pass that has failed this often in a row sits out most of its turns. */
    PATIENCE = 12,
    MIN_OFFSET_PIECE = 16,
    /* Cuts are no finer than this fraction of the file. The last few bytes cost the most runs, and
     * a file that ends at the very edge of its crash often leans on another bug. */
    RESOLUTION = 64,
};

struct shrinker {
    struct trial *trial;
    bytes_t mutant;
    unsigned misses[PASS_COUNT];
};

static bool is_kept(struct shrinker *shrinker)
{
    struct trial *trial = shrinker->trial;
    return trial_run(trial, &shrinker->mutant) &&
           trial->run->graph.count <= trial->last.graph.count + trial->last.graph.count / 64 + 2 &&
           trial_confirm(trial);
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
    for (size_t too_short = 0;
         too_short + best->count / RESOLUTION < best->count && trial_can_go_on(shrinker->trial);) {
        size_t size = too_short + (best->count - too_short) / 2;
        fresh_mutant(shrinker)->count = size;
        if (!is_kept(shrinker))
            too_short = size + 1;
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
    else if (size < MIN_OFFSET_PIECE || size % 8 || !mutate_delete_with_offsets(mutant, at, size))
        return false;
    uint64_t runs = shrinker->trial->runs;
    bool kept = is_kept(shrinker);
    *misses = kept ? 0 : *misses + (shrinker->trial->runs > runs);
    return kept;
}

/* Where pieces are blanked, that is the cheaper question: one that matters cannot be deleted. */
static void try_pieces(struct shrinker *shrinker, size_t piece, bool blanks)
{
    const bytes_t *best = &shrinker->trial->last.bytes;
    for (size_t end = best->count; end && trial_can_go_on(shrinker->trial);) {
        size_t at = (end - 1) / piece * piece, size = end - at;
        bool is_blank =
            !best->items[at] && !memcmp(best->items + at, best->items + at + 1, size - 1);
        is_blank = is_blank || (blanks && try_piece(shrinker, PASS_BLANK, at, size));
        if ((is_blank || !blanks) && !try_piece(shrinker, PASS_DELETE, at, size) && is_blank)
            try_piece(shrinker, PASS_DELETE_WITH_OFFSETS, at, size);
        end = at;
    }
}

/* The tokens of a text start anywhere, so short spans are tried at every offset. */
static void delete_tokens(struct shrinker *shrinker)
{
    enum { LONGEST = 8 };
    const bytes_t *best = &shrinker->trial->last.bytes;
    for (size_t size = LONGEST; size; size--)
        for (size_t at = 0; at + size <= best->count && trial_can_go_on(shrinker->trial);) {
            mutate_delete(fresh_mutant(shrinker), at, size);
            at += !is_kept(shrinker);
        }
}

static void shrink(struct trial *trial, bool blanks)
{
    struct shrinker shrinker = {trial};
    bool is_text = mutate_is_text(&trial->last.bytes);
    cut_end(&shrinker);
    size_t piece = 1;
    while (piece * 4 <= trial->last.bytes.count)
        piece *= 2;
    for (; piece > trial->last.bytes.count / RESOLUTION / 2; piece /= 2)
        try_pieces(&shrinker, piece, blanks && !is_text);
    cut_end(&shrinker);
    if (is_text)
        delete_tokens(&shrinker);
    vec_free(&shrinker.mutant);
}

void shrink_file(struct trial *trial)
{
    shrink(trial, true);
}

void shrink_size(struct trial *trial)
{
    shrink(trial, false);
}
