#include "reduce/gallop.h"

void gallop(const ranges_t *pieces, size_t patience, piece_cutter *cut, void *context)
{
    size_t step = 1, misses = 0;
    bool is_closing_in = false; /* on a piece that is needed */
    for (size_t end = pieces->count; end && misses < patience;) {
        step = MIN(step, end);
        enum cut_result result = cut(context, pieces->items + end - step, step);
        if (result == CUT_STOP)
            return;
        bool is_made = result == CUT_MADE;
        misses = is_made ? 0 : misses + 1;
        if (is_made || step == 1)
            end -= step;
        bool grows = is_made && !is_closing_in;
        is_closing_in = !grows && step > 1;
        step = grows ? step * 2 : MAX(step / 2, 1);
    }
}
