#include "verify/verify.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/harnesses.h"
#include "cli/plain_format.h"
#include "cli/running.h"
#include "explain/documents.h"
#include "ledger/project.h"
#include "run/workers.h"
#include "verify/verdicts.h"

static void print(const struct verification *verification, enum plain_format format)
{
    if (format == PLAIN_JSON)
        plain_format_print_json(verification_json(verification));
    else if (format == PLAIN_TSV)
        verification_print_tsv(stdout, verification);
    else
        verification_print_text(stdout, verification);
}

/* Takes `error`, which is about the build. */
static struct error *skip_build(struct error *error, enum exit_status *status)
{
    if (error->kind != ERROR_FAILED)
        return error;
    progress_say("%s", error->message);
    error_destroy(error);
    *status = EXIT_SKIP;
    return NULL;
}

static struct error *open_folder(const char *folder, struct store **store,
                                 struct verification *verification)
{
    TRY(store_open_folder(folder, STORE_READ, store));
    TRY(report_load(*store, folder, &verification->report));
    if (!strcmp(document_string(verification->report.summary, "state"), "provisional"))
        return error_create("nothing can be verified yet: the triage in %s has not ended", folder);
    return NULL;
}

static struct error *verify_target(struct running running, struct verify_options options,
                                   char **target, struct store *store,
                                   struct verification *verification)
{
    TRY(running_set_target(&running, &(struct arguments){.target = target}, NULL));
    running_inherit(&running, verification->report.summary);
    options.target = running.target;
    options.workers = running.workers;
    return verify_run(&options, store, verification);
}

static struct error *verify_harness(const struct running *running, struct verify_options options,
                                    const struct harnesses *harnesses,
                                    const struct harness *harness, struct verification *whole)
{
    AUTO_FREE char *folder = harnesses_folder(harnesses, whole->report.folder, harness->name);
    AUTO(store_close) struct store *store = NULL;
    AUTO(verification_free) struct verification own = {.counts_limits = whole->counts_limits};
    AUTO(harnesses_go_back) int earlier = -1;
    bool is_wanted;
    TRY(open_folder(folder, &store, &own));
    TRY(verdicts_choose(whole, harness->name, &own, &is_wanted));
    if (!is_wanted)
        return NULL;
    TRY(harnesses_go(harnesses, &earlier));
    TRY(verify_target(*running, options, harness->command.items, store, &own));
    verdicts_take(whole, harness->name, &own);
    return NULL;
}

static struct error *verify_project(const struct running *running, struct verify_options options,
                                    const struct harnesses *harnesses, struct verification *whole)
{
    AUTO(strings_free) strings_t run = {0};
    vec_each (harness, &harnesses->all) {
        TRY(error_wrap(verify_harness(running, options, harnesses, harness, whole), "harness %s",
                       harness->name));
        vec_push(&run, xstrdup(harness->name));
    }
    /* One harness is enough to tell a commit that has the bug from one that lacks it. */
    verdicts_finish(whole, &run, !options.only_replays);
    return NULL;
}

struct error *command_verify(int argc, char **argv, enum exit_status *status)
{
    struct running running;
    running_init(&running);
    const char *folder = DEFAULT_FOLDER, *format_name = "text";
    AUTO_VEC words_t builds = {0};
    AUTO_VEC words_t groups = {0};
    AUTO(harnesses_free) struct harnesses harnesses = {0};
    bool counts_limits = false, bisects = false, stops_early = false;
    const struct option_spec options[] = {
        {'o', "output", OPTION_TEXT, &folder, "DIR", "the same as giving DIR"},
        {0, "format", OPTION_TEXT, &format_name, "F", PLAIN_FORMAT_HELP},
        {0, "group", OPTION_LIST, &groups, "ID", "check only this group; may be repeated"},
        {0, "bisect", OPTION_FLAG, &bisects, NULL,
         "only replay; exit with 125 if that cannot judge"},
        {0, "build", OPTION_LIST, &builds, "NAME=PATH", BUILD_HELP},
        {0, "harness", OPTION_LIST, &harnesses.values, "NAME", HARNESSES_HELP},
        {0, "oss-fuzz", OPTION_TEXT, &harnesses.oss_fuzz, "DIR", OSS_FUZZ_HELP},
        {0, "count-limits", OPTION_FLAG, &counts_limits, NULL, COUNT_LIMITS_HELP},
        {0, "stop-early", OPTION_FLAG, &stops_early}, /* for igor fix */
        {0},
    };
    const struct usage usage = {
        "igor verify [OPTION...] [DIR] -- TARGET [ARG...]",
        "Replays the inputs stored in DIR (default: " DEFAULT_FOLDER
        ") on a new build, and says of\n"
        "each group: fixed, partly fixed, still crashing or crashing differently. A fix\n"
        "is refused if it turns passing inputs away, leaks, or lets a nearby input through.\n"
        "Exits with 3 unless all are fixed or ignored. Nothing in DIR is changed.",
        "  igor verify -- ./patched @@\n"
        "  igor verify --group 3fa9c1 -- ./patched @@\n"
        "  git bisect run sh -c 'make || exit 125; igor verify --bisect --group 3fa9c1 -- ./target "
        "@@'",
        options,
        running.options,
        true};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    enum plain_format format;
    TRY(plain_format_parse(format_name, &format));
    bool is_project = harnesses_are_given(&harnesses);
    if (builds.count && (harnesses.oss_fuzz || harnesses.values.count > 1))
        return error_usage("--build goes with one harness");
    struct error *error = is_project ? NULL : running_set_target(&running, &arguments, NULL);
    error = error ?: workers_check_builds(&builds);
    if (error)
        return bisects ? skip_build(error, status) : error;
    if (arguments.operand_count > 1)
        return error_usage("verify takes one folder");
    folder = arguments.operand_count ? arguments.operands[0] : folder;

    AUTO(store_close) struct store *store = NULL;
    AUTO(verification_free) struct verification verification = {.counts_limits = counts_limits};
    TRY(open_folder(folder, &store, &verification));
    TRY(harnesses_list_known(&harnesses, folder, arguments.target));
    TRY(harnesses_map_sources(&harnesses, &(words_t){0}));
    vec_each (group, &groups)
        TRY(verification_choose(&verification, *group));
    struct verify_options wanted = {.builds = builds, bisects, stops_early};
    error = is_project ? verify_project(&running, wanted, &harnesses, &verification)
                       : verify_target(running, wanted, arguments.target, store, &verification);
    if (error)
        return bisects ? skip_build(error, status) : error;
    print(&verification, format);
    if (verification_has_failures(&verification))
        *status = bisects && !verification_has_seen_failure(&verification) ? EXIT_SKIP : EXIT_GATE;
    return NULL;
}
