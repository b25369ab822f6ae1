#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "cli/commands.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    command *run;
    const char *summary;
} commands[] = {
    {"triage", command_triage, "group a fuzzer's crashes into bugs"},
    {"report", command_report, "print the result of a triage"},
    {"show", command_show, "show one bug in full"},
    {"debug", command_debug, "open a debugger on a bug's reproducer"},
    {"verify", command_verify, "replay the inputs on a new build, and say what is fixed"},
    {"fix", command_fix, "propose a patch for each bug, and test it"},
    {"export", command_export, "write each bug's reproducer into a folder"},
    {"group", command_group, "merge, split or ignore groups"},
    {"merge", command_merge, "join the shards of a triage"},
    {"reduce", command_reduce, "shrink crashing inputs, keeping their bugs"},
    {"trace", command_trace, "write each input's trace of blocks"},
    {"cluster", command_cluster, "group trace files from any tracer"},
    {"score", command_score, "score a grouping against labels"},
};

static void print_help(FILE *out)
{
    fputs("igor groups a fuzzer's crashes by root cause.\n\n"
          "Usage: igor COMMAND [ARG...]\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nExample:\n  igor triage findings/ -- ./target @@\n\n"
          "'igor COMMAND --help' tells more; 'igor --version' gives the version.\n",
          out);
}

static int fail(struct error *error, const char *command_name)
{
    enum error_kind kind = error->kind;
    progress_say("%s", error->message);
    error_destroy(error);
    if (kind == ERROR_USAGE)
        fprintf(stderr, "See 'igor %s%s--help'.\n", command_name, *command_name ? " " : "");
    /* Dying by the signal lets a calling shell stop too. */
    if (kind == ERROR_INTERRUPTED)
        raise(interrupt_signal());
    return kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[0], commands[i].name) != 0)
            continue;
        enum exit_status status = EXIT_DONE;
        struct error *error = commands[i].run(argc, argv, &status);
        if (!error && (fflush(stdout) || ferror(stdout)))
            error = error_os("cannot write the result");
        return error ? fail(error, commands[i].name) : (int)status;
    }
    return fail(error_usage("unknown command '%s'", argv[0]), "");
}

#ifdef __SANITIZE_ADDRESS__
/* The tests start igor thousands of times. ASAN_OPTIONS would reach their targets too.
 * The runtime can misread the thread-local storage of libclang, and then dies in its leak check. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=16:malloc_context_size=6:intercept_tls_get_addr=0";
}
#endif

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout);
        return EXIT_DONE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("igor " IGOR_VERSION);
        return EXIT_DONE;
    }
    interrupt_install();
    return run_command(argc - 1, argv + 1);
}
