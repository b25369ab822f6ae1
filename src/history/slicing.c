/* Gathers the facts about a crash, and copies the values that they depend on. A value's operands
 * are older than itself, so one sweep backwards finds those. */
#include "history/recorder.h"
#include "history/trail.h"

enum {
    MAX_VALUES = 1 << 16,
    MAX_TESTS = 512,
    MAX_SEARCHES = 256,
    MAX_ODD_TESTS = 32,
    MAX_EARLIER_BLOCKS = 16,
    /* How far back a slice reaches, and what it costs to go on to an operand or to an address. A
     * value that was only moved is followed for nothing. */
    REACH = 1 << 14,
    OPERAND_COST = 1,
    ADDRESS_SHARE = 4,
};

const struct slice *history_whole(const struct history *history)
{
    struct slice *whole = (struct slice *)&history->whole;
    const struct thread *thread = history->thread;
    whole->program = runner_target(history->runner)->program;
    memcpy(&whole->values, &history->values, sizeof whole->values);
    memcpy(&whole->sites, &history->sites, sizeof whole->sites);
    memcpy(&whole->contexts, &history->contexts, sizeof whole->contexts);
    memcpy(&whole->frames, &thread->frames, sizeof whole->frames);
    whole->last_site = thread->last_site;
    whole->low_pointers = effect_low_pointers(program_executable(whole->program)->image);
    return whole;
}

struct slicer {
    const struct history *history;
    struct slice *slice;
    uint16_t *reach, limit; /* by value: how much further back to go from it, plus 1; or 0 */
    value_id *moved; /* by value: its id in the slice, or that of the next one that has one */
    struct map sites, contexts; /* numbers in the history, in the order of those in the slice */
    unsigned searches;          /* of the input */
};

static void mark(void *context, value_id *ids, size_t count)
{
    const struct slicer *slicer = context;
    for (size_t i = 0; i < count; i++)
        slicer->reach[ids[i]] = slicer->limit;
}

static void renumber(void *context, value_id *ids, size_t count)
{
    const struct slicer *slicer = context;
    for (size_t i = 0; i < count; i++)
        ids[i] = slicer->moved[ids[i]];
}

/* Returns the number of values that the slice would have. */
static size_t mark_needed(struct slicer *slicer)
{
    const struct history *history = slicer->history;
    uint16_t *reach = slicer->reach;
    size_t count = 0;
    memset(reach, 0, history->values.count * sizeof *reach);
    slice_visit_facts(slicer->slice, mark, slicer);
    for (size_t id = history->values.count - 1; id; id--) {
        if (!reach[id])
            continue;
        const struct value *value = value_at(history, id);
        bool is_move =
            value_is(history, id, KIND(LOAD) | KIND(STORE)) && slicer->limit > ADDRESS_SHARE;
        int rest = reach[id] - (is_move ? 0 : OPERAND_COST);
        reach[value->a] = MAX(reach[value->a], rest);
        reach[value->b] =
            MAX(reach[value->b], is_move ? MAX(rest / ADDRESS_SHARE, rest > 1) : rest);
        count++;
    }
    reach[0] = 1;
    return count;
}

static uint32_t copy_site(struct slicer *slicer, uint32_t number)
{
    uint32_t copy = map_number(&slicer->sites, number);
    if (copy == slicer->slice->sites.count) {
        struct site site = slicer->history->sites.items[number];
        site.next = site.last_test = site.newest_store = 0;
        vec_append(&slicer->slice->sites, &site, 1);
    }
    return copy;
}

static uint32_t copy_context(struct slicer *slicer, uint32_t number)
{
    const struct context *all = slicer->history->contexts.items;
    AUTO_VEC u32s_t missing = {0};
    for (uint32_t at = number; !map_find(&slicer->contexts, at); at = all[at].parent)
        vec_push(&missing, at);
    while (missing.count) {
        uint32_t at = missing.items[--missing.count];
        map_number(&slicer->contexts, at);
        vec_push(&slicer->slice->contexts,
                 {map_number(&slicer->contexts, all[at].parent), copy_site(slicer, all[at].call),
                  all[at].depth, all[at].count});
    }
    return map_number(&slicer->contexts, number);
}

/* If the value turns out to be read from the input, puts that field in before it. */
static void add_field(struct slicer *slicer, value_id id, struct value *copy)
{
    const struct history *history = slicer->history;
    if (slicer->searches == MAX_SEARCHES || !inputs_is_unseen(history, id))
        return;
    slicer->searches++;
    int64_t offset = inputs_locate(history, id);
    if (offset < 0)
        return;
    unsigned size = MIN(site_of(history, id)->effect.size, copy->size);
    copy->a = slicer->slice->values.count;
    vec_push(&slicer->slice->values,
             {low_bytes(copy->bits, size), .site = copy->site, .context = copy->context,
              .extra = offset, .kind = VALUE_FIELD, .size = size, .flags = HAS_BITS | IS_VARIABLE,
              .pass = copy->pass});
    slicer->moved[id]++;
}

static void copy_values(struct slicer *slicer)
{
    const struct history *history = slicer->history;
    struct slice *slice = slicer->slice;
    for (size_t id = 0; id < history->values.count; id++) {
        slicer->moved[id] = slice->values.count;
        if (!slicer->reach[id])
            continue;
        struct value value = *value_at(history, id);
        value.flags |= slicer->reach[value.a] && slicer->reach[value.b] ? 0 : IS_CUT;
        value.a = slicer->reach[value.a] ? slicer->moved[value.a] : 0;
        value.b = slicer->reach[value.b] ? slicer->moved[value.b] : 0;
        value.site = copy_site(slicer, value.site);
        value.context = copy_context(slicer, value.context);
        if (slicer->reach[id] > slicer->limit / ADDRESS_SHARE / ADDRESS_SHARE)
            add_field(slicer, id, &value);
        vec_append(&slice->values, &value, 1);
    }
    slicer->moved[history->values.count] = slice->values.count;
}

static unsigned count_decisions(const struct step *step)
{
    const struct code *code = step->module->code;
    const struct range *function =
        &code->functions.items[vec_count_at_most(&code->functions, step->instruction->address) - 1];
    unsigned count = 0;
    for (const struct instruction *at = code_find(code, function->start);
         at && at->address < function->end; at = code_next(code, at))
        count += !(at->flags & IS_CHECK) &&
                 (instruction_is_branch(at) || at->kind == INSTRUCTION_INDIRECT_JUMP);
    return count;
}

static void copy_frames(struct slicer *slicer)
{
    enum { COUNTED_FRAMES = 16 };
    const struct thread *thread = slicer->history->thread;
    struct slice *slice = slicer->slice;
    vec_each (frame, &thread->frames)
        vec_push(&slice->frames,
                 {copy_context(slicer, frame->context), copy_site(slicer, frame->call),
                  frame->is_dispatch, slicer->moved[frame->start],
                  slicer->moved[frame->last_dispatch], frame->stack});
    slice->last_site = copy_site(slicer, thread->last_site);
    for (size_t i = 0; i < MIN(slice->frames.count, COUNTED_FRAMES); i++) {
        struct site *site =
            &slice->sites.items[i ? (vec_last(&slice->frames) - (i - 1))->call : slice->last_site];
        site->decisions = site->step.module ? MIN(count_decisions(&site->step), UINT8_MAX) : 0;
    }
}

static void copy_needed(const struct history *history, struct slice *slice)
{
    AUTO_FREE uint16_t *reach = xrealloc(NULL, history->values.count, sizeof *reach);
    AUTO_FREE value_id *moved = xrealloc(NULL, history->values.count + 1, sizeof *moved);
    struct slicer slicer = {history, slice, reach, REACH, moved};
    while (mark_needed(&slicer) > MAX_VALUES && slicer.limit > ADDRESS_SHARE)
        slicer.limit /= ADDRESS_SHARE;
    copy_site(&slicer, 0);
    map_number(&slicer.contexts, 0);
    vec_push(&slice->contexts, {0});
    copy_values(&slicer);
    copy_frames(&slicer);
    slice_visit_facts(slice, renumber, &slicer);
    map_free(&slicer.sites);
    map_free(&slicer.contexts);
}

/* The latest of each call that allocates. */
static void list_earlier_blocks(const struct history *history, struct slice *slice)
{
    AUTO_VEC trail_t pointer = {0};
    AUTO(map_free) struct map calls = {0};
    trail_follow(history_whole(history), slice->fault.value, TRAIL_POINTER, &pointer);
    value_id id = trail_find(history_whole(history), &pointer, KIND(BLOCK));
    while (id-- > 1 && slice->earlier_blocks.count < MAX_EARLIER_BLOCKS) {
        const struct value *value = value_at(history, id);
        if (value->kind == VALUE_BLOCK &&
            (value_has(history, value->a, IS_VARIABLE) ||
             value_has(history, value->b, IS_VARIABLE)) &&
            map_add(&calls, (uint64_t)value->site << 32 | value->context))
            vec_push(&slice->earlier_blocks, id);
    }
}

static void find_fault_facts(struct history *history, struct slice *slice)
{
    slice->fault = fault_find(history, &slice->crash);
    slice->fault.refusal = history_find_refusal(history, slice->fault.value);
    texts_find_facts(history, slice);
    list_earlier_blocks(history, slice);
}

static void find_facts(struct history *history, struct slice *slice)
{
    const struct crash *crash = &slice->crash;
    const struct thread *thread = history->thread;
    const struct site *last = &history->sites.items[thread->last_site],
                      *arrival = last->flags & IS_CHECK
                                     ? &history->sites.items[thread->last_own_site]
                                     : last;
    slice->arrival = arrival->place;
    slice->arrivals = arrival->count;
    history_list_tests(history, &slice->tests);
    slice->tests.count = MIN(slice->tests.count, MAX_TESTS);
    history_list_odd_tests(history, &slice->odd_tests);
    slice->odd_tests.count = MIN(slice->odd_tests.count, MAX_ODD_TESTS);
    stops_describe_overrun(history, slice);
    stops_find_check(history, slice);
    if (!crash_is_stop(crash))
        find_fault_facts(history, slice);
    history_list_range_tests(history, &slice->fault, &slice->range_tests);
    slice->range_tests.count = MIN(slice->range_tests.count, MAX_ODD_TESTS);
    lives_find_facts(history, slice);
}

static void begin_slice(const struct history *history, const struct run *run, struct slice *ret)
{
    const struct slice *whole = history_whole(history);
    *ret = (struct slice){whole->program, .low_pointers = whole->low_pointers, .crash = run->crash,
                          .is_unwatched = !history->strays.has_sanitizer, .block = run->block};
}

void slicing_find_facts(struct history *history, const struct run *run, struct slice *ret)
{
    begin_slice(history, run, ret);
    find_facts(history, ret);
}

struct error *history_slice(struct history *history, const struct run *run, struct slice *ret)
{
    begin_slice(history, run, ret);
    TRY(rewind_to_stray(&history, ret));
    if (!history)
        return NULL;
    ret->has_gap = history->has_forgotten;
    find_facts(history, ret);
    copy_needed(history, ret);
    /* Checks share their call or their trap, whose place does not show the inlined functions. */
    struct site *last = &ret->sites.items[ret->last_site];
    if (ret->check.kind && program_module_at(ret->program, ret->check.place) == last->step.module)
        last->place = program_instruction(ret->program, ret->check.place) ?: last->place;
    return NULL;
}
