#include "triage/diagnose.h"

#include "base/text.h"
#include "run/judge.h"
#include "target/process.h"

enum { SHOWN_OUTPUT = 600 };

static const char *advice(const struct target *target)
{
    if (!target->takes_path && !target->is_libfuzzer)
        return "The input went to standard input. If the target reads a file, put @@ where its "
               "name belongs.";
    return "Check that this is the build, with the sanitizer and the arguments, that was fuzzed. "
           "If the target needs an extension, give --suffix; if it reads standard input, leave "
           "out @@.";
}

struct error *diagnose_no_crash(struct runner *runner, const bytes_t *input, const char *path,
                                size_t count)
{
    const struct target *target = runner_target(runner);
    const struct run *run;
    runner_set_input(runner, input, NULL);
    TRY(runner_run(runner, &(struct run_request){input, RUN_PLAIN, judge_plain_timeout(target)},
                   &run));
    size_t shown = MIN(run->output.count, SHOWN_OUTPUT);
    AUTO_FREE char *output =
        shown ? text_inert(run->output.items + run->output.count - shown, shown, TEXT_LINES)
              : xstrdup("");
    AUTO_FREE char *command = target_shell_command(target, path),
                   *status = process_describe_status(run->status);
    return error_create(
        "none of the %zu input%s crashes the target. For example,\n  %s\nended with %s%s%s%s%s",
        count, text_plural(count), command, status,
        shown ? ". Its standard error ends:\n" : ", and wrote no error.", output,
        shown && output[strlen(output) - 1] == '\n' ? "" : "\n", advice(target));
}

struct error *diagnose_failure(const struct target *target, const char *problem)
{
    AUTO_FREE char *command = text_shell_command(target->options.command);
    return error_create("no input could be run with\n  %s\n%s\n%s", command, problem,
                        strstr(problem, "before it read") ? advice(target)
                                                          : "Run the command by hand to see why.");
}
