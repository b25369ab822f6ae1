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

struct path_frame path_own(const struct slice *slice, value_id id, unsigned levels)
{
    place_t place = value_place(slice, id);
    for (const struct context *call = &slice->contexts.items[value_at(slice, id)->context];;
         call = &slice->contexts.items[call->parent]) {
        const source_frames_t *frames = program_source(slice->program, place);
        vec_each (frame, frames)
            if (!frame->is_standard && !levels--)
                return (struct path_frame){place, frame - frames->items, frame};
        if (!call->depth)
            return (struct path_frame){0};
        place = slice->sites.items[call->call].place;
    }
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
    if (other)
        path_of(slice, other, &theirs);
    else
        path_list(slice, slice->sites.items[slice->last_site].place,
                  vec_last(&slice->frames)->context, &theirs);
    size_t shared = path_shared(&ours, &theirs);
    /* One call has led to two functions, so the first has jumped to the second as its last act. */
    if (shared && shared < MIN(ours.count, theirs.count) &&
        ours.items[shared - 1].place == theirs.items[shared - 1].place &&
        !ours.items[shared - 1].inlined) {
        struct path_frame first = (!other || id < other ? ours : theirs).items[shared];
        if (!first.source->is_standard)
            return first;
    }
    while (shared > 1 && ours.items[shared - 1].source->is_standard)
        shared--;
    return shared ? ours.items[shared - 1] : (struct path_frame){0};
}
