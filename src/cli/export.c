#include "report/export.h"
#include "cli/commands.h"
#include "cli/running.h"

struct error *command_export(int argc, char **argv, enum exit_status *status)
{
    const char *folder = DEFAULT_FOLDER;
    const struct usage usage = {
        "igor export [-o OUT] DIR",
        "Writes one reproducer for each bug into DIR, named by its id and title, and\n"
        "lists them: a regression corpus, ready to commit. Fixed bugs are included.\n"
        "Nothing in DIR is removed or replaced.",
        "  igor export tests/regressions\n"
        "  igor export -o nightly tests/regressions",
        (const struct option_spec[]){{'o', "output", OPTION_TEXT, &folder, "OUT",
                                      "the triage's folder (default: " DEFAULT_FOLDER ")"},
                                     {0}}};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.operand_count != 1 || !*arguments.operands[0])
        return error_usage("export takes one folder to write into; -o names the triage's");
    AUTO(report_deinit) struct report report = {0};
    TRY(report_open(folder, &report));
    return export_reproducers(&report, arguments.operands[0], stdout);
}
