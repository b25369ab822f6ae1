#include "base/file.h"
#include "cli/triaging.h"
#include "inputs/saved.h"
#include "ledger/folder.h"
#include "shard/slurm.h"
#include "store/store.h"
#include "watch/watch.h"

#include <ctype.h>
#include <unistd.h>

enum { MAX_SHARDS = 10000 };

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
    TRY(watch_run(&options, &news));
    return triaging_gate(triaging, news, status);
}

/* A slip makes a new output folder only for what a fuzzer saved. */
static bool is_worth_deferring(const struct triage_options *options,
                               const struct findings *findings)
{
    bool has_folder = folder_exists(options->folder);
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
    struct error *error = running_find_inputs(&triaging->running, arguments, ret);
    error = error ?: triaging_check(triaging);
    if (passing)
        error = error ?: findings_add_passing(ret, passing);
    if (error && error->kind != ERROR_INTERRUPTED && arguments->target &&
        is_worth_deferring(&triaging->triage, ret))
        error_destroy(triage_defer(triaging->triage.folder, ret));
    return error;
}

struct error *command_triage(int argc, char **argv, enum exit_status *status)
{
    AUTO(triaging_free) struct triaging triaging;
    triaging_init(&triaging);
    const char *passing = NULL, *shard = NULL, *notify = NULL;
    bool watches = false;
    uint64_t slurm = 0;
    const struct option_spec options[] = {
        {0, "passing", OPTION_TEXT, &passing, "DIR",
         "inputs that do not crash, beside a fuzzer's queue/"},
        {0, "watch", OPTION_FLAG, &watches, NULL, "follow a running fuzzer, until Ctrl-C"},
        {0, "notify", OPTION_TEXT, &notify, "COMMAND",
         "with --watch: run for each new bug, with its JSON as input"},
        {0, "shard", OPTION_TEXT, &shard, "I/N",
         "work on one part of the inputs, for 'igor merge'"},
        {0, "slurm", OPTION_NUMBER, &slurm, "N",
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
        "  igor triage --watch --notify 'jq -r .title >> bugs' findings/ -- ./target @@\n"
        "  igor triage -o nightly --fail-on-new --budget 10m artifacts/ -- ./fuzzer",
        triaging.options,
        options,
        true};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (shard && slurm)
        return error_usage("--slurm makes its own shards, so it cannot go with --shard");
    if (watches && (shard || slurm))
        return error_usage("--watch cannot go with --shard or --slurm");
    if (notify && !watches)
        return error_usage("--notify goes with --watch");
    if (shard)
        TRY(parse_shard(shard, &triaging.triage));
    TRY(folder_check(triaging.triage.folder));
    AUTO(findings_free) struct findings findings = {0};
    TRY(prepare(&triaging, &arguments, passing, &findings));
    if (watches)
        return watch(&triaging, &arguments, passing, notify, status);
    triaging.triage.expects_quiet =
        !findings.inputs.count && (triaging.fails_on_new || has_store(triaging.triage.folder));
    if (!findings.inputs.count && !triaging.triage.expects_quiet)
        return running_no_inputs(&arguments, &findings);
    if (slurm && findings.inputs.count)
        return run_on_slurm(&triaging, &arguments, passing, slurm, status);
    return triaging_run(&triaging, &findings, status);
}
