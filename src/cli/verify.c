#include "ledger/verify.h"
#include "cli/commands.h"
#include "cli/plain_format.h"
#include "cli/running.h"
#include "run/crew.h"

struct error *command_verify(int argc, char **argv, enum exit_status *status)
{
    struct running running;
    running_init(&running);
    const char *folder = DEFAULT_FOLDER, *format_name = "text";
    AUTO_VEC words_t builds = {0};
    bool counts_limits = false;
    const struct option_spec options[] = {
        {'o', "output", OPTION_TEXT, &folder, "DIR", "the same as giving DIR"},
        {0, "format", OPTION_TEXT, &format_name, "F", PLAIN_FORMAT_HELP},
        {0, "build", OPTION_LIST, &builds, "NAME=PATH", BUILD_HELP},
        {0, "count-limits", OPTION_FLAG, &counts_limits, NULL, COUNT_LIMITS_HELP},
        {0},
    };
    const struct usage usage = {
        "igor verify [OPTION...] [DIR] -- TARGET [ARG...]",
        "Replays the inputs stored in DIR (default: " DEFAULT_FOLDER
        ") on a new build, and says of\n"
        "each group: fixed, partly fixed, still crashing or crashing differently. Exits\n"
        "with 3 unless all are fixed or ignored. Nothing in DIR is changed.",
        "  igor verify -- ./patched @@\n"
        "  igor verify nightly --format tsv -- ./patched @@",
        options,
        running.options,
        true};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    enum plain_format format;
    TRY(plain_format_parse(format_name, &format));
    TRY(running_set_target(&running, &arguments, NULL));
    TRY(crew_check_builds(&builds));
    if (arguments.operand_count > 1)
        return error_usage("verify takes one folder");
    folder = arguments.operand_count ? arguments.operands[0] : folder;

    AUTO(store_close) struct store *store = NULL;
    AUTO(verification_free) struct verification verification = {.counts_limits = counts_limits};
    TRY(store_open_folder(folder, STORE_READ, &store));
    TRY(report_load(store, folder, &verification.report));
    running_inherit(&running, verification.report.summary);
    TRY(verify_run(&(struct verify_options){running.target, running.workers, builds}, store,
                   &verification));
    if (format == PLAIN_JSON)
        plain_format_print_json(verification_json(&verification));
    else
        (format == PLAIN_TSV ? verification_print_tsv : verification_print_text)(stdout,
                                                                                 &verification);
    *status = verification_has_failures(&verification) ? EXIT_GATE : EXIT_DONE;
    return NULL;
}
