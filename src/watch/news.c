#include "watch/news.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "report/format.h"
#include "report/json.h"
#include "target/process.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void print_line(const json_t *bug)
{
    char clock[sizeof "23:59:59"];
    strftime(clock, sizeof clock, "%T", localtime(&(time_t){time(NULL)}));
    AUTO_FREE char *kind = group_kind(bug), *place = group_place(bug);
    printf("%s  ", clock);
    styled_print(stdout, STYLE_BOLD, "%-9s  ", group_state(bug));
    styled_print(stdout, STYLE_CYAN, "%s", document_string(bug, "id"));
    styled_line(stdout, STYLE_PLAIN, "  %s in %s", kind, place);
    fflush(stdout);
}

/* From a file, so that a command which reads none of it cannot block or kill igor. */
static struct error *run_command(const char *command, const struct report *report,
                                 const json_t *bug, bool *is_told)
{
    AUTO_FCLOSE FILE *input = fdopen(memfd_create("igor-bug", MFD_CLOEXEC), "w");
    if (!input)
        return error_os("cannot prepare the input of --notify");
    report_show_json(input, report, bug);
    rewind(input);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    pid_t pid;
    int status = 0;
    errno = posix_spawn(&pid, "/bin/sh", &actions, NULL,
                        (char *[]){"sh", "-c", (char *)command, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (errno || waitpid(pid, &status, 0) < 0)
        return error_os("cannot run the command of --notify");
    AUTO_FREE char *ending = process_describe_status(status);
    *is_told &= !status || !interrupt_signal();
    if (status)
        progress_say("for %s, the command of --notify ended with %s", document_string(bug, "id"),
                     ending);
    return NULL;
}

struct error *news_tell(const struct report *before, const struct report *now, const char *notify,
                        bool *is_told)
{
    size_t index;
    const json_t *bug;
    json_array_foreach (now->fixed, index, bug)
        if (!document_lists(before->fixed, document_string(bug, "id")))
            print_line(bug);
    json_array_foreach (now->groups, index, bug) {
        if (!member_flag(bug, "new") || member_flag(bug, "ignored"))
            continue;
        print_line(bug);
        if (notify)
            TRY(run_command(notify, now, bug, is_told));
    }
    return NULL;
}
