#include "reduce/records.h"

#include "history/history.h"

enum { FEWEST_RECORDS = 3, MOST_READS = 1 << 22, COUNT_REACH = 8 };

struct reads {
    struct map numbers; /* an instruction and its path of calls, to its series */
    VEC(u32s_t) series; /* of rising offsets */
    size_t total;
    value_id seen; /* the values before this one */
};

static void reads_free(struct reads *reads)
{
    vec_each (series, &reads->series)
        vec_free(series);
    vec_free(&reads->series);
    map_free(&reads->numbers);
}

static void note_read(struct reads *reads, const struct value *field)
{
    size_t number = map_number(&reads->numbers, (uint64_t)field->site << 32 | field->context);
    if (number == reads->series.count)
        vec_push(&reads->series, {0});
    u32s_t *series = &reads->series.items[number];
    if ((!series->count || field->extra > *vec_last(series)) && reads->total++ < MOST_READS)
        vec_push(series, field->extra);
}

static void watch(void *context, struct history *history, const uint64_t *after, uint32_t next)
{
    struct reads *reads = context;
    for (value_id id = reads->seen; id < history->values.count; id++)
        if (value_at(history, id)->kind == VALUE_FIELD &&
            value_at(history, id)->extra < history->input->count)
            note_read(reads, value_at(history, id));
    reads->seen = history->values.count;
}

/* 0 for a series that is too short, or that takes the bytes one by one. */
static size_t span_of(const u32s_t *series)
{
    size_t span = series->count < FEWEST_RECORDS ? 0 : *vec_last(series) - series->items[0];
    return span && span >= 2 * (series->count - 1) ? span : 0;
}

/* Each field of a record has a series. Of those that reach furthest, the first field's is wanted.
 */
static const u32s_t *choose_series(const struct reads *reads)
{
    size_t widest = 1;
    vec_each (series, &reads->series)
        widest = MAX(widest, span_of(series));
    const u32s_t *best = NULL;
    vec_each (series, &reads->series)
        if (span_of(series) >= widest - widest / 4 && (!best || series->items[0] < best->items[0]))
            best = series;
    return best;
}

/* The last start opens a record whose end is not known. */
static void list_records(const bytes_t *input, const u32s_t *starts, struct records *ret)
{
    *ret = (struct records){.count_at = SIZE_MAX};
    if (!starts || starts->count < FEWEST_RECORDS)
        return;
    for (size_t i = 1; i < starts->count; i++)
        vec_push(&ret->ranges, {starts->items[i - 1], starts->items[i]});
    for (size_t at = starts->items[0] - MIN(starts->items[0], COUNT_REACH); at < starts->items[0];
         at++)
        if (input->items[at] == starts->count)
            ret->count_at = at;
}

struct error *records_trace(struct runner *runner, const bytes_t *input, struct records *ret)
{
    AUTO(reads_free) struct reads reads = {0};
    const struct run *run;
    struct history *history;
    struct error *error =
        history_watch(runner, input, (struct watcher){watch, &reads}, &run, &history);
    list_records(input, choose_series(&reads), ret);
    return error;
}

static unsigned pair_at(const bytes_t *input, size_t at)
{
    return input->items[at] << 8 | input->items[at + 1];
}

void records_guess(const bytes_t *input, struct records *ret)
{
    enum { PAIRS = 1 << 16, LONGEST_RECORD = 256 };
    AUTO_FREE uint32_t *counts = xcalloc(PAIRS, sizeof *counts);
    unsigned best = 0;
    for (size_t at = 0; at + 1 < input->count; at++)
        if (input->items[at] != input->items[at + 1] && ++counts[pair_at(input, at)] > counts[best])
            best = pair_at(input, at);
    AUTO_VEC u32s_t starts = {0};
    for (size_t at = 0; counts[best] > input->count / LONGEST_RECORD && at + 1 < input->count; at++)
        if (pair_at(input, at) == best)
            vec_push(&starts, at);
    list_records(input, &starts, ret);
}
