#include "cli/commands.h"
#include "cli/running.h"
#include "ledger/decide.h"
#include "ledger/project.h"

struct error *command_group(int argc, char **argv, enum exit_status *status)
{
    const char *folder = DEFAULT_FOLDER;
    bool undoes = false;
    const struct option_spec options[] = {
        {'o', "output", OPTION_TEXT, &folder, "DIR",
         "the output folder (default: " DEFAULT_FOLDER ")"},
        {0, "undo", OPTION_FLAG, &undoes, NULL, "with ignore: stop ignoring"},
        {0},
    };
    const struct usage usage = {
        "igor group [-o DIR] merge GROUP GROUP...\n"
        "       igor group [-o DIR] split GROUP [INPUT...]\n"
        "       igor group [-o DIR] ignore [--undo] GROUP...",
        "Records a decision, which later triages into DIR respect. merge joins groups\n"
        "under the first one's id. split moves the INPUTs to a new group; with none, it\n"
        "parts the group by crash site, or if it has just one, by stack. An ignored group\n"
        "is still listed, but trips no gate.",
        "  igor group merge a41f07 c9d2e4\n"
        "  igor group split a41f07 findings/default/crashes/id:000012*",
        options};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (arguments.operand_count < 2)
        return error_usage("give merge, split or ignore, and then a group");
    const char *action = arguments.operands[0];
    char *const *rest = arguments.operands + 1;
    size_t count = arguments.operand_count - 1;
    bool is_project = project_exists(folder);
    if (!strcmp(action, "ignore"))
        return (is_project ? project_ignore : decide_ignore)(folder, rest, count, !undoes);
    if (undoes)
        return error_usage(
            "--undo goes with ignore; a merge is undone by a split, and a split by a merge");
    if (!strcmp(action, "merge"))
        return (is_project ? project_merge : decide_merge)(folder, rest, count);
    if (!strcmp(action, "split"))
        return (is_project ? project_split : decide_split)(folder, rest[0], rest + 1, count - 1);
    return error_usage("give merge, split or ignore, not '%s'", action);
}
