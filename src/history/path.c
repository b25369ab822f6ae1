#include "history/path.h"

void path_list(const struct slice *slice, place_t place, uint32_t context, path_t *ret)
{
    AUTO_VEC u64s_t places = {0};
    vec_push(&places, place);
    for (const struct context *call = &slice->contexts.items[context]; call->depth;
         call = &slice->contexts.items[call->parent])
        vec_push(&places, slice->sites.items[call->call].place);
    ret->count = 0;
    for (size_t i = places.count; i-- > 0;) {
        const source_frames_t *frames = program_source(slice->program, places.items[i]);
        for (size_t j = frames->count; j-- > 0;)
            vec_push(ret, {places.items[i], j, &frames->items[j]});
    }
}

void path_of(const struct slice *slice, value_id id, path_t *ret)
{
    path_list(slice, value_place(slice, id), value_at(slice, id)->context, ret);
}

size_t path_shared(const path_t *a, const path_t *b)
{
    size_t most = MIN(a->count, b->count), shared = MIN(most, 1);
    while (shared < most && a->items[shared - 1].source->id == b->items[shared - 1].source->id &&
           !strcmp(a->items[shared].source->function, b->items[shared].source->function))
        shared++;
    return shared;
}

struct path_frame path_meeting(const struct slice *slice, value_id id, value_id other)
{
    AUTO_VEC path_t ours = {0};
    AUTO_VEC path_t theirs = {0};
    path_of(slice, id, &ours);
    path_of(slice, other, &theirs);
    size_t shared = path_shared(&ours, &theirs);
    /* One call has led to two functions, so the first has jumped to the second as its last act. */
    if (shared && shared < MIN(ours.count, theirs.count) &&
        ours.items[shared - 1].place == theirs.items[shared - 1].place &&
        !ours.items[shared - 1].inlined) {
        struct path_frame first = (id < other ? ours : theirs).items[shared];
        if (!first.source->is_standard)
            return first;
    }
    while (shared > 1 && ours.items[shared - 1].source->is_standard)
        shared--;
    return shared ? ours.items[shared - 1] : (struct path_frame){0};
}
