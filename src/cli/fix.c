#include "fix/fix.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/harnesses.h"
#include "cli/running.h"
#include "explain/sources.h"
#include "ledger/project.h"

#include <inttypes.h>

enum { DEFAULT_BUILD_SECONDS = 20 * 60 };

/* Only what the user gave, so that verify takes the rest from the triage. */
static void list_verify_options(const struct running *running, strings_t *ret)
{
    const struct target_options *target = &running->target;
    vec_push(ret, xformat("--jobs=%" PRIu64, running->workers));
    if (target->timeout != DEFAULT_TIMEOUT_SECONDS)
        vec_push(ret, xformat("--timeout=%gs", target->timeout));
    if (target->memory_limit != DEFAULT_MEMORY_MIB)
        vec_push(ret, xformat("--memory-limit=%" PRIu64, target->memory_limit));
    if (target->suffix)
        vec_push(ret, xformat("--suffix=%s", target->suffix));
    if (target->input_file)
        vec_push(ret, xformat("--input-file=%s", target->input_file));
    if (target->is_unconfined)
        vec_push(ret, xstrdup("--unconfined"));
    if (running->asks_debuginfod)
        vec_push(ret, xstrdup("--debuginfod"));
}

static struct error *check(const struct workshop_options *options)
{
    if (!options->source)
        return error_usage("give the folder of the target's sources with --source SRC");
    if (!options->build)
        return error_usage("give the command that builds the target with --build CMD");
    if (!options->target || !*options->target)
        return error_usage("no target was given; add its command after '--', with a path "
                           "relative to the sources, as in: -- ./target @@");
    if (!folder_exists(options->source))
        return error_create("--source: there is no folder %s", options->source);
    return NULL;
}

/* Paths are relative to the copy of the sources, so only verify, which runs there, follows them.
 * `built` gets a command, for the check that the build has made a target. */
static struct error *choose_harnesses(struct harnesses *harnesses, struct fix_options *fix,
                                      strings_t *built)
{
    const char *build = TAKE(harnesses->oss_fuzz);
    if (build && (harnesses->values.count || fix->workshop.target))
        return error_usage("--oss-fuzz takes neither --harness nor a command after '--'");
    if (build) {
        TRY(roster_list_harnesses(fix->folder, &fix->harnesses));
        if (!fix->harnesses.count)
            return error_usage("%s has no harnesses", fix->folder);
        vec_push(&fix->verify_options, xformat("--oss-fuzz=%s", build));
        vec_push(built, path_join(build, fix->harnesses.items[0]));
        vec_push(built, NULL);
        fix->workshop.target = built->items;
        fix->finds_targets = true;
    } else if (harnesses->values.count || project_exists(fix->folder)) {
        TRY(harnesses_list_known(harnesses, fix->folder, fix->workshop.target));
        vec_each (harness, &harnesses->all)
            vec_push(&fix->harnesses, xstrdup(harness->name));
        vec_each (value, &harnesses->values)
            vec_push(&fix->verify_options, xformat("--harness=%s", *value));
        fix->workshop.target = fix->workshop.target ?: harnesses->all.items->command.items;
    }
    vec_each (option, &fix->verify_options)
        if (strstr(*option, "=/"))
            return error_usage("%s: give a path relative to the sources", *option);
    return NULL;
}

static void fix_options_free(struct fix_options *options)
{
    vec_free(&options->groups);
    strings_free(&options->harnesses);
    strings_free(&options->verify_options);
}

struct error *command_fix(int argc, char **argv, enum exit_status *status)
{
    struct running running;
    running_init(&running);
    AUTO(fix_options_free)
    struct fix_options fix = {DEFAULT_FOLDER, {.timeout = DEFAULT_BUILD_SECONDS}};
    AUTO_VEC words_t source_map = {0};
    AUTO(harnesses_free) struct harnesses harnesses = {0};
    AUTO(strings_free) strings_t built = {0};
    const struct option_spec options[] = {
        FOLDER_OPTION(&fix.folder),
        {0, "source", OPTION_TEXT, &fix.workshop.source, "SRC", "the folder of the sources"},
        {0, "build", OPTION_TEXT, &fix.workshop.build, "CMD",
         "builds the target, in a copy of SRC"},
        {0, "with", OPTION_TEXT, &fix.with, "CMD", "let this program write the patches"},
        {0, "build-timeout", OPTION_TIME, &fix.workshop.timeout, "TIME",
         "for one run of --build or --with (default: 20m)"},
        {0, "harness", OPTION_LIST, &harnesses.values, "NAME", HARNESSES_HELP},
        {0, "oss-fuzz", OPTION_TEXT, &harnesses.oss_fuzz, "DIR", OSS_FUZZ_HELP},
        SOURCE_MAP_OPTION(&source_map),
        {0},
    };
    const struct usage usage = {
        "igor fix [OPTION...] --source SRC --build CMD [ID...] -- TARGET [ARG...]",
        "Proposes patches for each open bug, worst first, builds them in a private copy\n"
        "of SRC, and keeps the first that 'igor verify' accepts as DIR/patches/ID.patch.\n"
        "all.patch there holds them together. TARGET is relative to the copy, and SRC is\n"
        "never changed. Exits with 3 unless every bug gets a patch.\n\n"
        "--with runs CMD in the copy, with the bug's brief on standard input. If its\n"
        "change is rejected, it gets the reason and another try, up to three in all.",
        "  igor fix --source . --build make -- ./target @@\n"
        "  igor fix --source . --build make --with ./assistant 3fa9c1 -- ./target @@",
        options,
        running.options,
        true};
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    fix.workshop.target = arguments.target;
    TRY(choose_harnesses(&harnesses, &fix, &built));
    TRY(check(&fix.workshop));
    TRY(sources_set_map(&source_map));
    vec_append(&fix.groups, arguments.operands, arguments.operand_count);
    list_verify_options(&running, &fix.verify_options);
    bool is_complete;
    TRY(fix_run(&fix, &is_complete));
    *status = is_complete ? EXIT_DONE : EXIT_GATE;
    return NULL;
}
