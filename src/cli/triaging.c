#include "cli/triaging.h"

#include "base/progress.h"
#include "base/text.h"
#include "explain/sources.h"
#include "ledger/project.h"
#include "run/workers.h"

void triaging_init(struct triaging *triaging)
{
    struct triage_options *triage = &triaging->triage;
    *triaging = (struct triaging){
        .triage = {DEFAULT_FOLDER, .effort = DEFAULT_EFFORT},
        .method = "root-cause",
        .options =
            {
                {'o', "output", OPTION_TEXT, &triage->folder, "DIR",
                 "the output folder (default: " DEFAULT_FOLDER ")"},
                {0, "method", OPTION_TEXT, &triaging->method, "M",
                 "root-cause (default), igor, site, coverage, stack:N, stack:full"},
                {0, "effort", OPTION_NUMBER, &triage->effort, "RUNS",
                 "to reduce one input; 0 for no mutation (default: 500)", 0, UINT32_MAX},
                {0, "budget", OPTION_TIME, &triage->budget, "TIME",
                 "give the best answer within this time"},
                {0, "seed", OPTION_NUMBER, &triage->seed, "N",
                 "for all random choices (default: 0)", 0, INT64_MAX},
                {0, "fail-on-new", OPTION_FLAG, &triaging->fails_on_new, NULL,
                 "exit with 3 for a new or returned bug, 1 if an input is not judged"},
                {0, "count-limits", OPTION_FLAG, &triage->counts_limits, NULL, COUNT_LIMITS_HELP},
                {0, "build", OPTION_LIST, &triage->builds, "NAME=PATH", BUILD_HELP},
                {0, "harness", OPTION_LIST, &triaging->harnesses.values, "NAME", HARNESS_HELP},
                {0, "oss-fuzz", OPTION_TEXT, &triaging->harnesses.oss_fuzz, "DIR", OSS_FUZZ_HELP},
                SOURCE_MAP_OPTION(&triaging->source_map),
                /* Released abbreviations of --budget, which --build would make ambiguous. */
                {0, "b", OPTION_TIME, &triage->budget},
                {0, "bu", OPTION_TIME, &triage->budget},
            },
    };
    running_init(&triaging->running);
    memcpy(&triaging->options[COUNT_OF(triaging->options) - COUNT_OF(triaging->running.options)],
           triaging->running.options, sizeof triaging->running.options);
}

void triaging_free(struct triaging *triaging)
{
    vec_free(&triaging->triage.builds);
    vec_free(&triaging->source_map);
    harnesses_free(&triaging->harnesses);
}

struct error *triaging_check(struct triaging *triaging)
{
    TRY(workers_check_builds(&triaging->triage.builds));
    if (!sources_map())
        TRY(harnesses_map_sources(&triaging->harnesses, &triaging->source_map));
    return method_parse(triaging->method, &triaging->triage.method);
}

struct error *triaging_run(struct triaging *triaging, struct findings *findings,
                           enum exit_status *status)
{
    triaging->triage.target = triaging->running.target;
    triaging->triage.workers = triaging->running.workers;
    TRY(triaging_enter(triaging));
    AUTO(harnesses_go_back) int earlier = -1;
    TRY(harnesses_go(&triaging->harnesses, &earlier));
    findings->has_moved = earlier >= 0;
    triaging->news = (struct triage_news){0};
    TRY(triage_run(&triaging->triage, findings, &triaging->news));
    triaging->has_run = !triaging->triage.shard_count;
    return triaging->triage.project ? NULL : triaging_gate(triaging, triaging->news, status);
}

struct error *triaging_enter(const struct triaging *triaging)
{
    const struct triage_options *options = &triaging->triage;
    return options->project && !options->shard_count
               ? project_enter(options->project, options->harness)
               : NULL;
}

struct error *triaging_gate(const struct triaging *triaging, struct triage_news news,
                            enum exit_status *status)
{
    if (!triaging->fails_on_new)
        return NULL;
    if (news.new_bugs)
        progress_say("%zu new bug%s", news.new_bugs, text_plural(news.new_bugs));
    if (news.regressed_bugs)
        progress_say("%zu fixed bug%s back", news.regressed_bugs,
                     news.regressed_bugs == 1 ? " is" : "s are");
    if (news.uncounted_bugs)
        progress_say("%zu new group%s of hangs or out of memory not counted; see --count-limits",
                     news.uncounted_bugs, news.uncounted_bugs == 1 ? "" : "s");
    if (news.new_bugs || news.regressed_bugs)
        *status = EXIT_GATE;
    else if (news.unseen_inputs)
        return error_create("%zu input%s never been run, so a new bug may be waiting. Give more "
                            "--budget, or mend what 'Could not run' lists",
                            news.unseen_inputs, news.unseen_inputs == 1 ? " has" : "s have");
    else if (news.unjudged_inputs)
        return error_create(
            "%zu input%s that may crash timed out, ran out of memory or could not be "
            "run, so a new bug may be waiting. Raise --timeout or --memory-limit, or "
            "mend what 'Could not run' lists. If the limit is the bug, 'igor group "
            "ignore' accepts its group",
            news.unjudged_inputs, text_plural(news.unjudged_inputs));
    return NULL;
}
