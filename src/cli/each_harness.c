/* A triage, or a merge, of each harness of a project in turn. */
#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "cli/triaging.h"
#include "inputs/own_files.h"
#include "ledger/project.h"

/* The harnesses whose triage has ended, and their news. */
struct ended {
    words_t names;
    VEC(struct triage_news) news;
};

static void ended_free(struct ended *ended)
{
    vec_free(&ended->names);
    vec_free(&ended->news);
}

/* Shards' files lie in harnesses/NAME, and a fuzzer's in NAME. The caller frees the result. */
static char *find_subfolders(const char *operand, bool are_parts)
{
    return are_parts ? path_join(operand, HARNESSES_FOLDER) : xstrdup(operand);
}

static struct error *add_found(struct harnesses *harnesses, const char *operand, bool are_parts)
{
    AUTO_FREE char *folder = find_subfolders(operand, are_parts);
    AUTO(strings_free) strings_t names = {0};
    TRY(folder_list(folder, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name);
        if (**name == '.' || (!are_parts && (own_files_include(path) || own_files_are_in(path))))
            continue;
        if (!folder_exists(path))
            return error_create("%s belongs to no harness. With --oss-fuzz, the inputs of the "
                                "harness NAME go in a folder NAME in %s",
                                path, folder);
        TRY(harnesses_add_built(harnesses, *name));
    }
    return NULL;
}

static struct error *list(struct triaging *triaging, const struct arguments *arguments,
                          bool are_parts)
{
    struct harnesses *harnesses = &triaging->harnesses;
    if (harnesses->values.count > 1)
        return error_usage("the inputs belong to one harness; give each its own command");
    if (harnesses->oss_fuzz &&
        (triaging->triage.builds.count || triaging->running.target.input_file))
        return error_usage("--oss-fuzz cannot go with --build or --input-file; use --harness");
    if (!arguments->operand_count)
        return error_usage("name the folder of the %s", are_parts ? "shards' files" : "inputs");
    TRY(harnesses_list(harnesses, triaging->triage.folder, arguments->target));
    for (size_t i = 0; harnesses->oss_fuzz && i < arguments->operand_count; i++)
        TRY(add_found(harnesses, arguments->operands[i], are_parts));
    return harnesses->oss_fuzz ? folder_create(triaging->triage.folder) : NULL;
}

static void choose_operands(const struct triaging *triaging, const struct arguments *arguments,
                            bool are_parts, strings_t *ret)
{
    bool is_built = triaging->harnesses.oss_fuzz;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        AUTO_FREE char *folder = find_subfolders(arguments->operands[i], are_parts),
                       *own = path_join(folder, triaging->triage.harness);
        if ((is_built || are_parts) && folder_exists(own))
            vec_push(ret, TAKE(own));
        else if (!is_built)
            vec_push(ret, xstrdup(arguments->operands[i]));
    }
}

static struct error *work_on(struct triaging *triaging, const struct harness *harness,
                             const struct arguments *arguments, struct triaging_task task,
                             enum exit_status *status)
{
    struct triage_options *options = &triaging->triage;
    AUTO_FREE char *folder =
        harnesses_folder(&triaging->harnesses, options->project, harness->name);
    AUTO(strings_free) strings_t operands = {0};
    options->folder = folder;
    options->harness = harness->name;
    triaging->has_run = false;
    choose_operands(triaging, arguments, task.takes_parts, &operands);
    if (triaging->harnesses.oss_fuzz)
        progress_say("harness %s", harness->name);
    struct error *error = task.work(
        triaging, &(struct arguments){operands.items, operands.count, harness->command.items},
        task.context, status);
    options->folder = options->project;
    return triaging->harnesses.oss_fuzz ? error_wrap(error, "harness %s", harness->name) : error;
}

/* The news counts as seen only once the user has been shown it. */
static struct error *announce(const struct triaging *triaging, const struct ended *ended,
                              enum exit_status *status)
{
    const char *project = triaging->triage.project;
    AUTO(report_deinit) struct report report = {0};
    struct triage_news news = {0};
    TRY(report_open_news(project, &ended->names, &report));
    report_text(stdout, &report);
    if (fflush(stdout))
        return error_os("cannot write the result");
    for (size_t i = 0; i < ended->names.count; i++) {
        AUTO_FREE char *folder = roster_harness_folder(project, ended->names.items[i]);
        TRY(triage_settle(folder, &ended->news.items[i]));
    }
    triage_read_news(&report, triaging->triage.counts_limits, &news);
    return triaging_gate(triaging, news, status);
}

/* One harness that fails does not keep the others' inputs from being stored and triaged. */
static struct error *work_on_all(struct triaging *triaging, const struct arguments *arguments,
                                 struct triaging_task task, struct ended *ended,
                                 enum exit_status *status)
{
    static const double LEAST_BUDGET = 0.001; /* since 0 is no limit */
    double budget = triaging->triage.budget, end = clock_now() + budget;
    struct error *error = NULL;
    vec_each (harness, &triaging->harnesses.all) {
        double sharers = (double)(vec_last(&triaging->harnesses.all) - harness + 1);
        triaging->triage.budget = budget ? MAX((end - clock_now()) / sharers, LEAST_BUDGET) : 0;
        struct error *failure = work_on(triaging, harness, arguments, task, status);
        if (failure && error)
            progress_say("%s", error->message);
        if (failure) {
            error_destroy(error);
            error = failure;
        } else if (triaging->has_run) {
            vec_push(&ended->names, harness->name);
            vec_push(&ended->news, triaging->news);
        }
        if (failure && failure->kind != ERROR_FAILED)
            break;
    }
    return error;
}

struct error *triaging_each(struct triaging *triaging, const struct arguments *arguments,
                            struct triaging_task task, enum exit_status *status)
{
    if (!harnesses_are_given(&triaging->harnesses))
        return task.work(triaging, arguments, task.context, status);
    AUTO(ended_free) struct ended ended = {0};
    const char *project = triaging->triage.project = triaging->triage.folder;
    TRY(list(triaging, arguments, task.takes_parts));
    struct error *error = work_on_all(triaging, arguments, task, &ended, status);
    bool is_empty =
        triaging->harnesses.oss_fuzz && !ended.names.count && !triaging->triage.shard_count;
    if (!error && is_empty && !triaging->fails_on_new)
        return error_create(
            "no inputs were found. With --oss-fuzz, those of the harness NAME go in "
            "a folder NAME in %s",
            arguments->operands[0]);
    if (error && ended.names.count)
        error_destroy(project_update(project));
    if (error || !(ended.names.count || is_empty))
        return error;
    return project_update(project) ?: announce(triaging, &ended, status);
}
