#include "base/file.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/plain_format.h"
#include "inputs/path_label.h"
#include "inputs/trace_set.h"
#include "published/coverage.h"
#include "published/published.h"
#include "report/kernel_report.h"
#include "report/published_report.h"

enum { WORKER_LIMIT = 4096, CLUSTER_LIMIT_MAXIMUM = 256 };

/* Labels each trace from 0 without gaps, or as LABEL_OUTLIER. */
typedef struct error *trace_method(const struct trace_set *traces,
                                   const struct published_options *options, size_t *labels);

struct request {
    VEC(char *) roots; /* borrowed from argv */
    trace_method *method;
    struct published_options options;
    enum plain_format format;
    const char *kernel_path, *report_folder, *bug_pattern; /* each may be NULL */
};

static struct error *group_by_kernel(const struct trace_set *traces,
                                     const struct published_options *options, size_t *labels)
{
    return published_cluster(traces->features, traces->paths.count, options, labels);
}

static struct error *group_by_coverage(const struct trace_set *traces,
                                       const struct published_options *options, size_t *labels)
{
    AUTO(coverage_rule_free) struct coverage_rule rule = {0};
    for (size_t i = 0; i < traces->paths.count; i++) {
        TRY(interrupt_check());
        labels[i] = coverage_rule_add(&rule, &traces->graphs[i]);
    }
    return NULL;
}

static struct error *group_by_site(const struct trace_set *traces,
                                   const struct published_options *options, size_t *labels)
{
    AUTO(map_free) struct map sites = {0};
    for (size_t i = 0; i < traces->paths.count; i++)
        labels[i] = map_number(&sites, traces->last_addresses[i]);
    return NULL;
}

static struct error *parse_method(const char *name, trace_method **ret)
{
    if (!strcmp(name, "igor"))
        *ret = group_by_kernel;
    else if (!strcmp(name, "coverage"))
        *ret = group_by_coverage;
    else if (!strcmp(name, "site"))
        *ret = group_by_site;
    else if (!strcmp(name, "root-cause") || text_starts(name, "stack:"))
        return error_usage("--method %s needs a target to run, not just traces: use 'igor triage', "
                           "or the method igor, coverage or site",
                           name);
    else
        return error_usage("--method takes igor, coverage or site, not '%s'", name);
    return NULL;
}

/* Leaves the request without roots if --help was all that was asked. */
static struct error *parse_request(int argc, char **argv, struct request *ret)
{
    const char *method = "igor", *format = "text", *input = NULL;
    uint64_t workers = pool_default_workers(), cluster_limit = PUBLISHED_CLUSTER_LIMIT;
    const struct usage usage = {
        "igor cluster [OPTION...] TRACES...",
        "Groups trace files from any tracer: a block's hexadecimal address a line, in the\n"
        "order of execution. TRACES are files, or folders to search for them.\n\n"
        "  igor      spectral clustering of the traces' graphs, as published\n"
        "  coverage  AFL's rule for unique crashes, in the order of the paths\n"
        "  site      by the last block",
        "  igor cluster traces/ --format tsv > groups.tsv\n"
        "  igor cluster -i traces/ -o reports/ --benchmark 'B\\d+' --outlier 0.05",
        (const struct option_spec[]){
            {0, "method", OPTION_TEXT, &method, "M", "igor (default), coverage or site"},
            {0, "format", OPTION_TEXT, &format, "F", PLAIN_FORMAT_HELP},
            {0, "kernel", OPTION_TEXT, &ret->kernel_path, "FILE",
             "write the similarity of every pair of traces"},
            {'i', "input", OPTION_TEXT, &input, "DIR", "the same as giving DIR among TRACES"},
            {'o', "output", OPTION_TEXT, &ret->report_folder, "DIR",
             "write the published JSON report into DIR"},
            {0, "benchmark", OPTION_TEXT, &ret->bug_pattern, "REGEX",
             "score against the bug that REGEX finds in each path"},
            {0, "outlier", OPTION_RATIO, &ret->options.outlier_ratio, "RATIO",
             "set outliers aside if under this share (default 0)"},
            {0, "cluster_limit", OPTION_NUMBER, &cluster_limit, "N",
             "make at most N clusters (default 16)", 2, CLUSTER_LIMIT_MAXIMUM},
            {'j', "jobs", OPTION_NUMBER, &workers, "N", "threads (default: all processors)", 1,
             WORKER_LIMIT},
            {0, "seed", OPTION_NUMBER, &ret->options.seed, "N", "random seed (default 0)"},
            {0},
        }};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    TRY(parse_method(method, &ret->method));
    TRY(plain_format_parse(format, &ret->format));
    if (ret->options.outlier_ratio > 0 && ret->method != group_by_kernel)
        return error_usage("--outlier needs --method igor");
    ret->options.every_k = true;
    ret->options.cluster_limit = cluster_limit;
    ret->options.workers = workers;
    vec_append(&ret->roots, arguments.operands, arguments.operand_count);
    if (input)
        vec_push(&ret->roots, (char *)input);
    return ret->roots.count ? NULL : error_usage("no traces given: name their files or folders");
}

/* Gives each outlier a group of its own, after the other groups. */
static struct clustering number_outliers(const strings_t *paths, size_t *labels)
{
    struct clustering clustering = {.paths = paths, .groups = labels};
    for (size_t i = 0; i < paths->count; i++)
        if (labels[i] != LABEL_OUTLIER)
            clustering.group_count = MAX(clustering.group_count, labels[i] + 1);
    for (size_t i = 0; i < paths->count; i++)
        if (labels[i] == LABEL_OUTLIER) {
            labels[i] = clustering.group_count++;
            clustering.outlier_count++;
        }
    return clustering;
}

static struct error *report(const struct request *request, const struct clustering *clustering)
{
    if (request->report_folder) {
        TRY(folder_create(request->report_folder));
        TRY(published_report_write(request->report_folder, clustering));
    }
    if (request->format == PLAIN_JSON)
        plain_format_print_json(cluster_report_json(clustering));
    else if (request->format == PLAIN_TSV)
        cluster_report_tsv(stdout, clustering);
    else
        cluster_report_text(stdout, clustering);
    return NULL;
}

static struct error *cluster_traces(const struct request *request)
{
    AUTO(trace_set_free) struct trace_set traces = {0};
    TRY(trace_set_find(&traces, request->roots.items, request->roots.count));
    if (!traces.paths.count)
        return error_create("found no trace files in %s", request->roots.items[0]);
    AUTO(strings_free) strings_t bugs = {0};
    if (request->bug_pattern)
        TRY(error_wrap(path_labels_find(request->bug_pattern, &traces.paths, &bugs),
                       "--benchmark"));
    if (request->kernel_path)
        TRY(kernel_report_check(request->kernel_path));
    TRY(trace_set_load(&traces, request->options.workers));
    if (request->kernel_path)
        TRY(kernel_report_write(request->kernel_path, &traces, request->options.workers));
    AUTO_FREE size_t *labels = xcalloc(traces.paths.count, sizeof *labels);
    TRY(request->method(&traces, &request->options, labels));
    struct clustering clustering = number_outliers(&traces.paths, labels);
    clustering.bugs = bugs.items;
    return report(request, &clustering);
}

struct error *command_cluster(int argc, char **argv, enum exit_status *status)
{
    struct request request = {0};
    struct error *error = parse_request(argc, argv, &request);
    if (!error && request.roots.count)
        error = cluster_traces(&request);
    vec_free(&request.roots);
    return error;
}
