#include "cli/triaging.h"
#include "ledger/folder.h"
#include "triage/parts.h"

static struct error *merge(struct triaging *triaging, const struct arguments *arguments,
                           const void *context, enum exit_status *status)
{
    if (!arguments->operand_count) /* a harness without shards */
        return NULL;
    TRY(triaging_check(triaging));
    TRY(folder_check(triaging->triage.folder));
    TRY(running_set_target(&triaging->running, arguments, NULL));
    AUTO(strings_free) strings_t found = {0}, parts = {0};
    TRY(parts_find(arguments->operands, arguments->operand_count, &found));
    vec_each (part, &found)
        vec_push(&parts, triaging->harnesses.build ? findings_location(*part) : xstrdup(*part));
    triaging->triage.parts = &parts;
    AUTO(findings_free) struct findings findings = {0};
    return triaging_run(triaging, &findings, status);
}

struct error *command_merge(int argc, char **argv, enum exit_status *status)
{
    AUTO(triaging_free) struct triaging triaging;
    triaging_init(&triaging);
    const struct usage usage = {
        "igor merge [OPTION...] PART... -- TARGET [ARG...]",
        "Joins the files of 'igor triage --shard I/N', makes the runs that depend on the\n"
        "whole grouping, and writes the output folder. A PART is a shard's file, or a\n"
        "folder of them. Give the options that the shards had, or their work is redone.",
        "  parallel igor triage --shard {}/8 -o parts findings/ -- ./target @@ ::: $(seq 8)\n"
        "  igor merge parts -- ./target @@",
        triaging.options,
        NULL,
        true};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (!arguments.operand_count)
        return error_usage("no part was given; name the shards' files, or their folder");
    return triaging_each(&triaging, &arguments, (struct triaging_task){merge, .takes_parts = true},
                         status);
}
