#include "report/report.h"

#include "cli/commands.h"
#include "cli/options.h"
#include "explain/sources.h"

struct error *command_report(int argc, char **argv, enum exit_status *status)
{
    const char *folder = NULL, *format_name = "text";
    AUTO_VEC words_t source_map = {0};
    const struct usage usage = {
        "igor report [OPTION...] [DIR]",
        "Prints the result of the triage in DIR (default: igor-out). While a triage is\n"
        "still running, this prints its groups so far.",
        "  igor report\n"
        "  igor report nightly --format sarif > igor.sarif\n"
        "  igor report --format json | jq -r '.groups[].title'",
        (const struct option_spec[]){
            {'o', "output", OPTION_TEXT, &folder, "DIR", "another way to give DIR"},
            {0, "format", OPTION_TEXT, &format_name, "F", REPORT_FORMAT_NAMES " (default: text)"},
            SOURCE_MAP_OPTION(&source_map),
            {0},
        }};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.operand_count > (folder ? 0 : 1))
        return error_usage("report takes one output folder");
    if (!folder)
        folder = arguments.operand_count ? arguments.operands[0] : "igor-out";
    report_format *print;
    TRY(report_format_named(format_name, &print));

    AUTO(report_deinit) struct report report = {0};
    TRY(sources_set_map(&source_map));
    TRY(report_open_latest(folder, &report));
    print(stdout, &report);
    return NULL;
}
