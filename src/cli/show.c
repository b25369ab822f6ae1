#include "cli/commands.h"
#include "cli/options.h"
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

struct error *command_show(int argc, char **argv, enum exit_status *status)
{
    const char *folder = "igor-out", *format_name = "text";
    const struct usage usage = {
        "igor show [-o DIR] GROUP [--format F]",
        "Prints one bug in full: its stacks, a command that reproduces it, the bytes that\n"
        "decide the crash, the suspect lines, and why its inputs are one group. GROUP is\n"
        "an id from 'igor report', or the start of one. A fixed bug is shown as it last\n"
        "crashed, and a retired id leads to the group that it joined.",
        "  igor show 3fa9c1\n"
        "  igor show -o nightly 3f --format markdown > bug.md",
        (const struct option_spec[]){
            {'o', "output", OPTION_TEXT, &folder, "DIR", "the triage's folder (default: igor-out)"},
            {0, "format", OPTION_TEXT, &format_name, "F", FORMAT_NAMES " (default: text)"},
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

    AUTO(store_close) struct store *store = NULL;
    AUTO(report_deinit) struct report report = {0};
    json_t *group;
    TRY(store_open_folder(folder, STORE_READ, &store));
    TRY(report_load(store, folder, &report));
    TRY(report_find_group(&report, arguments.operands[0], &group));
    print(stdout, &report, group);
    return NULL;
}
