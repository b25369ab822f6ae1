#include "history/slice.h"

#include "elf/own_code.h"

void slice_free(struct slice *slice)
{
    vec_free(&slice->values);
    vec_free(&slice->sites);
    vec_free(&slice->contexts);
    vec_free(&slice->frames);
    vec_free(&slice->tests);
    vec_free(&slice->odd_tests);
    vec_free(&slice->range_tests);
    vec_free(&slice->earlier_blocks);
}

void slice_visit_facts(struct slice *slice, id_visitor *visit, void *context)
{
    visit(context, &slice->fault.value, 1);
    visit(context, &slice->fault.length, 1);
    visit(context, &slice->fault.refusal, 1);
    visit(context, &slice->fault.unterminated, 1);
    visit(context, slice->range_tests.items, slice->range_tests.count);
    visit(context, slice->odd_tests.items, slice->odd_tests.count);
    visit(context, slice->earlier_blocks.items, slice->earlier_blocks.count);
    visit(context, &slice->failed_test, 1);
    visit(context, slice->check.operands, COUNT_OF(slice->check.operands));
    visit(context, &slice->check.operation, 1);
    visit(context, slice->tests.items, slice->tests.count);
    lives_visit_facts(&slice->lives, visit, context);
}

size_t slice_frame(const struct slice *slice, value_id id)
{
    size_t frame = slice->frames.count - 1;
    while (frame && slice->frames.items[frame].start > id)
        frame--;
    return frame;
}

bool slice_is_nested(const struct slice *slice, value_id id)
{
    return slice->contexts.items[value_at(slice, id)->context].depth > slice_frame(slice, id);
}

const struct site *slice_live_site(const struct slice *slice, size_t frame)
{
    return &slice->sites.items[frame + 1 < slice->frames.count ? slice->frames.items[frame + 1].call
                                                               : slice->last_site];
}

/* A framework also calls the tests, so own code above it is a listener only if it was given a
 * result. */
size_t slice_find_reporter(const struct slice *slice)
{
    size_t reporter = 0;
    bool is_reporting = true;
    for (size_t frame = slice->frames.count; frame-- > 1;) {
        const source_frames_t *source =
            program_source(slice->program, slice_live_site(slice, frame)->place);
        if (!source->count)
            continue;
        const struct source_frame *outer = vec_last(source);
        if (own_code_is_test_framework(outer->function, outer->file)) {
            is_reporting |= own_code_takes_result(outer->function);
            reporter = is_reporting ? frame : reporter;
        } else if (!outer->is_standard) {
            is_reporting = false;
        }
    }
    return reporter;
}

bool slice_is_pointer(const struct slice *slice, uint64_t bits)
{
    return effect_is_pointer(slice->low_pointers, bits);
}
