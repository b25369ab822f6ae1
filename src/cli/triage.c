#include "base/file.h"
#include "cli/triaging.h"
#include "inputs/oss_fuzz.h"
#include "inputs/saved.h"
#include "ledger/folder.h"
#include "shard/slurm.h"
#include "store/store.h"
#include "watch/watch.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

enum { MAX_SHARDS = 10000 };

/* The options that `merge` lacks. */
struct request {
    const char *passing, *notify;
    bool watches;
    uint64_t slurm;
};

/* Shards count from 1, and 0/N stands for N/N, so that counting from 0 works too. */
static struct error *parse_shard(const char *text, struct triage_options *ret)
{
    char *end;
    ret->shard = strtoull(text, &end, 10);
    ret->shard_count = isdigit((uint8_t)*text) && *end == '/' ? strtoull(end + 1, &end, 10) : 0;
    if (*end || !ret->shard_count || ret->shard_count > MAX_SHARDS || ret->shard > ret->shard_count)
        return error_usage(
            "--shard takes I/N, such as 2/8, with I up to N and N up to %d, not '%s'", MAX_SHARDS,
            text);
    ret->shard = ret->shard ?: ret->shard_count;
    return NULL;
}

static bool has_store(const char *folder)
{
    AUTO_FREE char *path = path_join(folder, STORE_FILE);
    return !access(path, F_OK);
}

static struct error *run_on_slurm(struct triaging *triaging, const struct arguments *arguments,
                                  const char *passing, uint64_t shards, enum exit_status *status)
{
    triaging->triage.target = triaging->running.target;
    struct slurm_request request = {&triaging->triage, arguments->operands,
                                    arguments->operand_count, passing, shards};
    AUTO(strings_free) strings_t parts = {0};
    TRY(triaging_enter(triaging));
    TRY(slurm_run_shards(&request, &parts));
    triaging->triage.parts = &parts;
    AUTO(findings_free) struct findings findings = {0};
    TRY(triaging_run(triaging, &findings, status));
    slurm_remove_parts(&request);
    return NULL;
}

static struct error *watch(const struct triaging *triaging, const struct arguments *arguments,
                           const char *passing, const char *notify, enum exit_status *status)
{
    struct watch_options options = {triaging->triage, arguments->operands, arguments->operand_count,
                                    passing, notify};
    options.triage.target = triaging->running.target;
    options.triage.workers = triaging->running.workers;
    struct triage_news news = {0};
    TRY(triaging_enter(triaging));
    TRY(watch_run(&options, &news));
    return triaging_gate(triaging, news, status);
}

/* A slip makes a new output folder only for what a fuzzer saved. */
static bool is_worth_deferring(const struct triage_options *options,
                               const struct findings *findings)
{
    bool has_folder = folder_exists(options->project ?: options->folder);
    if (options->shard_count || findings->inputs.count > MAX_INPUT_COUNT)
        return false;
    vec_each (input, &findings->inputs)
        if (has_folder || saved_as_finding(input->path) || saved_as_finding(input->location))
            return true;
    return false;
}

/* The fuzzer's files may be gone by the time that a slip in the command is mended. */
static struct error *prepare(struct triaging *triaging, const struct arguments *arguments,
                             const char *passing, struct findings *ret)
{
    struct error *error = arguments->operand_count || !triaging->harnesses.build
                              ? running_find_inputs(&triaging->running, arguments, ret)
                              : running_set_target(&triaging->running, arguments, ret);
    error = error ?: triaging_check(triaging);
    if (passing)
        error = error ?: findings_add_passing(ret, passing);
    if (error && error->kind != ERROR_INTERRUPTED && arguments->target &&
        is_worth_deferring(&triaging->triage, ret))
        error_destroy(triaging_enter(triaging) ?: triage_defer(triaging->triage.folder, ret));
    return error;
}

/* The seeds are unpacked into a folder that *ret names, or NULL. Passing inputs get absolute paths,
 * since the triage runs in the build folder. */
static struct error *add_seeds(const struct triaging *triaging, struct findings *findings,
                               char **ret)
{
    const struct triage_options *options = &triaging->triage;
    TRY(triaging_enter(triaging));
    *ret = xformat("%s/.igor-seeds-%" PRIu64, options->folder, options->shard);
    TRY(oss_fuzz_unpack_seeds(triaging->running.target.command[0], *ret, &findings->passing));
    vec_each (path, &findings->passing) {
        AUTO_FREE char *relative = *path;
        *path = findings_location(relative);
    }
    return NULL;
}

static void remove_seeds(char **folder)
{
    if (*folder)
        folder_remove(*folder);
    free(*folder);
}

static struct error *triage(struct triaging *triaging, const struct arguments *arguments,
                            const void *context, enum exit_status *status)
{
    const struct request *request = context;
    bool is_built = triaging->harnesses.build, is_known = has_store(triaging->triage.folder);
    TRY(folder_check(triaging->triage.folder));
    AUTO(findings_free) struct findings findings = {0};
    AUTO(remove_seeds) char *seeds = NULL;
    TRY(prepare(triaging, arguments, request->passing, &findings));
    if (request->watches)
        return watch(triaging, arguments, request->passing, request->notify, status);
    if (is_built && !findings.inputs.count && !is_known)
        return NULL;
    triaging->triage.expects_quiet = !findings.inputs.count && (triaging->fails_on_new || is_known);
    if (!findings.inputs.count && !triaging->triage.expects_quiet)
        return running_no_inputs(arguments, &findings);
    if (is_built)
        TRY(add_seeds(triaging, &findings, &seeds));
    if (request->slurm && findings.inputs.count)
        return run_on_slurm(triaging, arguments, request->passing, request->slurm, status);
    return triaging_run(triaging, &findings, status);
}

struct error *command_triage(int argc, char **argv, enum exit_status *status)
{
    AUTO(triaging_free) struct triaging triaging;
    triaging_init(&triaging);
    const char *shard = NULL;
    struct request request = {0};
    const struct option_spec options[] = {
        {0, "passing", OPTION_TEXT, &request.passing, "DIR",
         "inputs that do not crash, beside a fuzzer's queue/"},
        {0, "watch", OPTION_FLAG, &request.watches, NULL, "follow a running fuzzer, until Ctrl-C"},
        {0, "notify", OPTION_TEXT, &request.notify, "COMMAND",
         "with --watch: run for each new bug, with its JSON as input"},
        {0, "shard", OPTION_TEXT, &shard, "I/N",
         "work on one part of the inputs, for 'igor merge'"},
        {0, "slurm", OPTION_NUMBER, &request.slurm, "N",
         "run N shards as a Slurm job array, and merge them", 1, MAX_SHARDS},
        {0},
    };
    const struct usage usage = {
        "igor triage [OPTION...] INPUT... -- TARGET [ARG...]",
        "Groups crashing inputs by root cause, and reduces one reproducer for each bug.\n"
        "An INPUT is a file, a folder of files, or a fuzzer's output folder. @@ stands\n"
        "for the input's path; without it the input goes to standard input, and a\n"
        "libFuzzer binary needs neither. Run again, it resumes and adds what is new.",
        "  igor triage findings/ -- ./target @@\n"
        "  igor triage --harness png findings/png -- ./fuzz_png @@\n"
        "  igor triage --watch --notify 'jq -r .title >> bugs' findings/ -- ./target @@\n"
        "  igor triage -o nightly --fail-on-new --budget 10m artifacts/ -- ./fuzzer",
        triaging.options,
        options,
        true};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (shard && request.slurm)
        return error_usage("--slurm makes its own shards, so it cannot go with --shard");
    if (request.watches && (shard || request.slurm))
        return error_usage("--watch cannot go with --shard or --slurm");
    if (request.notify && !request.watches)
        return error_usage("--notify goes with --watch");
    if (shard)
        TRY(parse_shard(shard, &triaging.triage));
    if (triaging.harnesses.oss_fuzz && (request.watches || request.slurm || request.passing))
        return error_usage("--oss-fuzz cannot go with --watch, --slurm or --passing; give each "
                           "harness a command of its own, with --harness");
    return triaging_each(&triaging, &arguments, (struct triaging_task){triage, &request}, status);
}
