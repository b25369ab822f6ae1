#include "base/progress.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "explain/sources.h"
#include "report/json.h"
#include "report/markdown.h"

#define FORMAT_NAMES "text, markdown or json"

typedef void group_format(FILE *out, const struct report *report, const json_t *group);

static group_format *format_named(const char *name)
{
    if (!strcmp(name, "text"))
        return report_show;
    if (!strcmp(name, "markdown"))
        return report_show_markdown;
    return !strcmp(name, "json") ? report_show_json : NULL;
}

static void warn_of_sources(const struct report *report, json_t *group)
{
    AUTO_JSON json_t *bugs = json_pack("[O]", group);
    AUTO_JSON json_t *notes = json_array();
    report_check_sources(report, bugs, notes);
    fflush(stdout);
    for (size_t i = 0; i < json_array_size(notes); i++)
        progress_say("%s", json_string_value(json_array_get(notes, i)));
}

struct error *command_show(int argc, char **argv, enum exit_status *status)
{
    const char *folder = "igor-out", *format_name = "text";
    AUTO_VEC words_t source_map = {0};
    const struct usage usage = {
        "igor show [OPTION...] GROUP",
        "Prints one bug in full: its stacks, a command that reproduces it, the bytes that\n"
        "decide the crash, the suspect lines, and why its inputs are one group. GROUP is\n"
        "an id from 'igor report', or the start of one. A fixed bug is shown as it last\n"
        "crashed, and a retired id leads to the group that it joined.",
        "  igor show 3fa9c1\n"
        "  igor show -o nightly 3f --format markdown > bug.md",
        (const struct option_spec[]){
            FOLDER_OPTION(&folder),
            {0, "format", OPTION_TEXT, &format_name, "F", FORMAT_NAMES " (default: text)"},
            SOURCE_MAP_OPTION(&source_map),
            {0},
        }};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.operand_count != 1)
        return error_usage("show takes one group's id; 'igor report' lists them");
    group_format *print = format_named(format_name);
    if (!print)
        return error_usage("--format takes " FORMAT_NAMES ", not '%s'", format_name);

    AUTO(report_deinit) struct report report = {0};
    json_t *group;
    TRY(sources_set_map(&source_map));
    TRY(report_open(folder, &report));
    struct error *unknown = report_find_group(&report, arguments.operands[0], &group);
    if (unknown) { /* it may be one of a triage under way */
        error_destroy(unknown);
        report_deinit(&report);
        report = (struct report){0};
        TRY(report_open_latest(folder, &report));
        TRY(report_find_group(&report, arguments.operands[0], &group));
    }
    print(stdout, &report, group);
    warn_of_sources(&report, group);
    return NULL;
}
