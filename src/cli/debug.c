#include "base/file.h"
#include "base/progress.h"
#include "base/secrets.h"
#include "cli/commands.h"
#include "cli/running.h"
#include "explain/sources.h"
#include "ledger/project.h"
#include "report/debugging.h"
#include "report/format.h"
#include "target/foreground.h"

static bool is_installed(const char *program)
{
    struct error *missing = target_check((char *[]){(char *)program, NULL});
    error_destroy(missing);
    return !missing;
}

static void say_stops(const struct report *report, const json_t *bug)
{
    const json_t *cause = debugging_cause(bug),
                 *fault = json_array_get(json_object_get(bug, "stack"), 0);
    AUTO_FREE char *at_cause = frame_position(report, cause),
                   *at_fault = frame_position(report, fault);
    const char *diagnosis = document_string(json_object_get(bug, "diagnosis"), "text");
    if (*diagnosis)
        progress_say("%s", diagnosis);
    if (cause)
        progress_say(
            "the debugger stops at the cause, %s; 'continue' goes on to the failure in %s, "
            "%s",
            at_cause, frame_function(fault), at_fault);
    else
        progress_say("no source line is known, so the debugger stops only at the failure");
}

static struct error *check_variables(const json_t *bug)
{
    AUTO_FREE char *name =
        secrets_first_unset(document_string(json_object_get(bug, "reproducer"), "command"));
    return name ? error_create("%s is not set. The triage's command had its value, which igor does "
                               "not keep, since it may be a secret. Export %s, and try again",
                               name, name)
                : NULL;
}

/* Replaces a project's report and bug with those of one harness. The caller frees *ret_folder. */
static struct error *choose_harness(const char *harness, struct report *report, json_t **bug,
                                    char **ret_folder)
{
    size_t index;
    const json_t *part;
    harness = harness ?: document_string(*bug, "harness");
    json_array_foreach (json_object_get(*bug, "harnesses"), index, part) {
        if (strcmp(document_string(part, "name"), harness) != 0)
            continue;
        AUTO_FREE char *id = xstrdup(document_string(part, "id"));
        *ret_folder = roster_harness_folder(report->folder, harness);
        report_deinit(report);
        *report = (struct report){0};
        return report_open(*ret_folder, report) ?: report_find_group(report, id, bug);
    }
    return *harness ? error_create("%s was not found through a harness %s",
                                   document_string(*bug, "id"), harness)
                    : NULL;
}

struct error *command_debug(int argc, char **argv, enum exit_status *status)
{
    const char *folder = DEFAULT_FOLDER, *debugger = NULL, *harness = NULL;
    AUTO_FREE char *harness_folder = NULL;
    AUTO_VEC words_t source_map = {0};
    bool prints = false, is_unconfined = false;
    const struct usage usage = {
        "igor debug [OPTION...] GROUP",
        "Opens a debugger on a bug's reproducer, with the folder, arguments and variables\n"
        "of the triage. It stops at the cause, and after 'continue' at the fault.",
        "  igor debug 3fa9c1\n"
        "  igor debug --debugger lldb --print 3fa9c1",
        (const struct option_spec[]){
            FOLDER_OPTION(&folder),
            {0, "debugger", OPTION_TEXT, &debugger, "PROGRAM",
             "a gdb or an lldb (default: gdb, else lldb)"},
            {0, "harness", OPTION_TEXT, &harness, "NAME", "which of the bug's harnesses to run"},
            {0, "print", OPTION_FLAG, &prints, NULL, "print the command, and do not run it"},
            UNCONFINED_OPTION(&is_unconfined),
            SOURCE_MAP_OPTION(&source_map),
            {0},
        }};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.operand_count != 1)
        return error_usage("debug takes one group's id; 'igor report' lists them");
    AUTO(report_deinit) struct report report = {0};
    json_t *bug;
    TRY(sources_set_map(&source_map));
    TRY(report_open(folder, &report));
    TRY(report_find_group(&report, arguments.operands[0], &bug));
    TRY(choose_harness(harness, &report, &bug, &harness_folder));
    TRY(report_need_reproducer(&report, bug));
    debugger = debugger ?: !is_installed("gdb") && is_installed("lldb") ? "lldb" : "gdb";
    /* The command goes to another folder first. */
    AUTO_FREE char *located = strchr(debugger, '/') ? findings_location(debugger) : NULL,
                   *line = debugging_command(&report, bug, located ?: debugger);
    if (prints) {
        puts(line);
        return NULL;
    }
    if (!is_installed(debugger))
        return error_create("%s is not installed; install gdb or lldb, or name one with --debugger",
                            debugger);
    TRY(check_variables(bug));
    say_stops(&report, bug);
    int code;
    TRY(foreground_run(line, document_string(report.summary, "directory"), is_unconfined, &code));
    *status = code;
    return NULL;
}
