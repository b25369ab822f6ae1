#include "base/hash.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/plain_format.h"
#include "inputs/label_file.h"
#include "report/score_report.h"

/* A missing input lowers the scores, and often means that the two files name it differently. */
static struct error *check_missing(const struct label_file *labels, const struct label_file *groups,
                                   const struct label_row **partners)
{
    size_t missing = 0;
    const char *example = NULL;
    for (size_t i = 0; i < labels->rows.count; i++)
        if (!partners[i] && !missing++)
            example = labels->rows.items[i].name;
    if (missing == labels->rows.count)
        return error_create("%s and %s have no name in common: they start with '%s' and '%s'",
                            labels->name, groups->name, example, groups->rows.items[0].name);
    if (missing)
        progress_say("%s lacks %zu of the %zu inputs, such as '%s'; each counts as its own group",
                     groups->name, missing, labels->rows.count, example);
    return NULL;
}

static struct error *score_files(const struct label_file *labels, const struct label_file *groups,
                                 struct scores *ret)
{
    size_t rows = labels->rows.count, count = 0;
    AUTO_FREE const struct label_row **partners = xcalloc(rows, sizeof(struct label_row *));
    TRY(label_file_match(labels, groups, partners));
    TRY(check_missing(labels, groups, partners));
    AUTO_FREE char **bugs = xcalloc(rows, sizeof *bugs);
    AUTO_FREE size_t *group_of = xcalloc(rows, sizeof *group_of);
    AUTO(map_free) struct map numbers = {0};
    for (size_t i = 0; i < rows; i++) {
        if (!*labels->rows.items[i].label)
            continue;
        const char *group = partners[i] ? partners[i]->label : "";
        bugs[count] = labels->rows.items[i].label;
        /* The numbers below `rows` are for the inputs that stand alone. */
        group_of[count++] = *group ? rows + map_number(&numbers, hash_text(0, group)) : i;
    }
    *ret = scores_compute(bugs, group_of, count);
    return count ? NULL : error_create("%s gives no input a label", labels->name);
}

struct error *command_score(int argc, char **argv, enum exit_status *status)
{
    const char *format_name = "text";
    const struct usage usage = {
        "igor score [--format F] LABELS GROUPS",
        "Scores a grouping against the true bugs. Each file has an input's name and its\n"
        "label on every line, parted by a tab, comma or semicolon; a header is optional.\n"
        "An input that GROUPS leaves out counts as a group of its own.\n\n"
        "  purity   percent of inputs that are of their group's most common bug\n"
        "  inverse  percent of inputs that are in their bug's most common group\n"
        "  F        each bug's best F1 with any one group, weighed by its inputs\n"
        "  bug-F    the same, with every bug weighing alike\n"
        "  hidden   bugs that are the majority of no group",
        "  igor report --format tsv > groups.tsv\n"
        "  igor score labels.csv groups.tsv",
        (const struct option_spec[]){
            {0, "format", OPTION_TEXT, &format_name, "F", PLAIN_FORMAT_HELP},
            {0},
        }};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.operand_count != 2)
        return error_usage("score takes two files, LABELS and GROUPS");
    enum plain_format format;
    TRY(plain_format_parse(format_name, &format));

    AUTO(label_file_free) struct label_file labels = {0};
    AUTO(label_file_free) struct label_file groups = {0};
    struct scores scores;
    TRY(label_file_read(arguments.operands[0], &labels));
    TRY(label_file_read(arguments.operands[1], &groups));
    TRY(score_files(&labels, &groups, &scores));
    if (format == PLAIN_JSON)
        plain_format_print_json(score_report_json(&scores));
    else if (format == PLAIN_TSV)
        score_report_tsv(stdout, &scores);
    else
        score_report_text(stdout, &scores);
    return NULL;
}
