#include "group/scores.h"

#include "base/map.h"
#include "base/vec.h"

struct input {
    const char *bug;
    size_t group;
};

struct group {
    size_t size;
    size_t majority, majority_size; /* its most common bug so far */
};

/* Sums, which become shares once every bug is in. */
struct tally {
    struct group *groups;
    size_t group_count, bug_count;
    size_t in_best_group;
    double f_by_input, f_by_bug;
    double pairs_of_bug, pairs_of_both;
};

static int compare_inputs(const void *left, const void *right)
{
    const struct input *a = left, *b = right;
    return strcmp(a->bug, b->bug) ?: COMPARE(a->group, b->group);
}

static double count_pairs(size_t count)
{
    return (double)count * ((double)count - 1) / 2;
}

/* Takes all inputs of one bug, sorted by group. */
static void tally_bug(struct tally *tally, const struct input *inputs, size_t count)
{
    size_t most_shared = 0;
    double best_f = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && inputs[end].group == inputs[start].group)
            end++;
        size_t shared = end - start;
        struct group *group = &tally->groups[inputs[start].group];
        if (shared >= group->majority_size)
            *group = (struct group){group->size, tally->bug_count, shared};
        most_shared = MAX(most_shared, shared);
        best_f = MAX(best_f, 2 * (double)shared / (double)(count + group->size));
        tally->pairs_of_both += count_pairs(shared);
    }
    tally->bug_count++;
    tally->in_best_group += most_shared;
    tally->f_by_input += best_f * (double)count;
    tally->f_by_bug += best_f;
    tally->pairs_of_bug += count_pairs(count);
}

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : 1;
}

static struct scores conclude(const struct tally *tally, size_t count)
{
    AUTO(map_free) struct map visible = {0};
    size_t in_majority = 0;
    double pairs_of_group = 0;
    for (size_t i = 0; i < tally->group_count; i++) {
        map_add(&visible, tally->groups[i].majority);
        in_majority += tally->groups[i].majority_size;
        pairs_of_group += count_pairs(tally->groups[i].size);
    }
    return (struct scores){
        .inputs = count,
        .bugs = tally->bug_count,
        .groups = tally->group_count,
        .hidden = tally->bug_count - visible.count,
        .purity = (double)in_majority / (double)count,
        .inverse_purity = (double)tally->in_best_group / (double)count,
        .f = tally->f_by_input / (double)count,
        .bug_f = tally->f_by_bug / (double)tally->bug_count,
        .pair_precision = share(tally->pairs_of_both, pairs_of_group),
        .pair_recall = share(tally->pairs_of_both, tally->pairs_of_bug),
        .pair_f = share(2 * tally->pairs_of_both, pairs_of_group + tally->pairs_of_bug),
    };
}

struct scores scores_compute(char *const *bugs, const size_t *groups, size_t count)
{
    if (!count)
        return (struct scores){0};
    AUTO(map_free) struct map numbers = {0};
    AUTO_FREE struct input *inputs = xcalloc(count, sizeof *inputs);
    AUTO_FREE struct group *numbered = xcalloc(count, sizeof *numbered);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = (struct input){bugs[i], map_number(&numbers, groups[i])};
        numbered[inputs[i].group].size++;
    }
    qsort(inputs, count, sizeof *inputs, compare_inputs);
    struct tally tally = {.groups = numbered, .group_count = numbers.count};
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && !strcmp(inputs[end].bug, inputs[start].bug))
            end++;
        tally_bug(&tally, inputs + start, end - start);
    }
    return conclude(&tally, count);
}
