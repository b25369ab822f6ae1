#include "cli/running.h"

#include "base/file.h"
#include "base/pool.h"
#include "base/progress.h"
#include "base/text.h"
#include "elf/debug_file.h"

#include <fnmatch.h>

void running_init(struct running *running)
{
    *running = (struct running){
        {.timeout = DEFAULT_TIMEOUT_SECONDS, .memory_limit = DEFAULT_MEMORY_MIB},
        MIN(pool_default_workers(), TARGET_MAX_WORKERS),
        false,
        {
            {'j', "jobs", OPTION_NUMBER, &running->workers, "N",
             "workers (default: one a processor)", 1, TARGET_MAX_WORKERS},
            {0, "timeout", OPTION_TIME, &running->target.timeout, "TIME",
             "for one run of the target (default: 3s)"},
            {0, "memory-limit", OPTION_NUMBER, &running->target.memory_limit, "MIB",
             "for one run of the target (default: 2048)", 1, UINT32_MAX},
            {0, "suffix", OPTION_TEXT, &running->target.suffix, "EXT",
             "end the input file's name with this, as in .png"},
            {0, "input-file", OPTION_TEXT, &running->target.input_file, "PATH",
             "the target reads this path, as with afl-fuzz -f"},
            UNCONFINED_OPTION(&running->target.is_unconfined),
            {0, "debuginfod", OPTION_FLAG, &running->asks_debuginfod, NULL,
             "fetch missing debug files from $DEBUGINFOD_URLS"},
        },
    };
}

struct error *running_set_target(struct running *running, const struct arguments *arguments,
                                 const struct findings *findings)
{
    if (running->target.suffix && strchr(running->target.suffix, '/'))
        return error_usage("--suffix takes the end of a file name, such as .png, not '%s'",
                           running->target.suffix);
    if (running->target.input_file && !*path_name(running->target.input_file))
        return error_usage("--input-file takes the path of a file, not '%s'",
                           running->target.input_file);
    if (running->asks_debuginfod)
        TRY(debug_file_allow_servers());
    if (running->target.input_file)
        running->workers = 1;
    running->target.timeout_is_default = running->target.timeout == DEFAULT_TIMEOUT_SECONDS;
    running->target.memory_limit_is_default = running->target.memory_limit == DEFAULT_MEMORY_MIB;
    running->target.command = arguments->target;
    if (findings)
        vec_each (input, &findings->inputs)
            running->target.is_for_honggfuzz |= !fnmatch(HONGGFUZZ_CRASH, input->path, 0);
    if (arguments->target && *arguments->target)
        return target_check(arguments->target);
    AUTO_FREE char *recorded = findings ? findings_recorded_command(findings) : NULL;
    if (recorded)
        return error_usage(
            "no target was given. The fuzzer recorded this command; if you trust it, add:\n  -- %s",
            recorded);
    return error_usage("no target was given; add its command after '--', as in: -- ./target @@");
}

static void explain_records(const struct findings *findings)
{
    size_t count = 0;
    vec_each (input, &findings->inputs)
        count += findings_is_record(input->path);
    if (count)
        progress_say("%zu input%s named RECORD: by AFL++: those of one number crashed a persistent "
                     "target in sequence. igor runs each in a fresh process, where it may pass "
                     "for lack of the state that the others left",
                     count, count == 1 ? " was" : "s were");
}

struct error *running_find_inputs(struct running *running, const struct arguments *arguments,
                                  struct findings *ret)
{
    if (!arguments->operand_count)
        return error_usage(
            "no input was given; name a file, a folder of files, or a fuzzer's output folder");
    struct error *error = findings_add(ret, arguments->operands, arguments->operand_count);
    /* Without "--", the target's words were taken for inputs. */
    if (error && arguments->target)
        return error;
    error_destroy(error);
    explain_records(ret);
    return running_set_target(running, arguments, ret);
}

struct error *running_no_inputs(const struct arguments *arguments, const struct findings *findings)
{
    bytes_t places = {0};
    for (size_t i = 0; i < arguments->operand_count; i++)
        text_append(&places, "%s%s", i ? ", " : "", arguments->operands[i]);
    vec_each (instance, &findings->instances)
        text_append(&places, "%s%s/crashes*",
                    instance == findings->instances.items ? "; there, in " : ", ", *instance);
    AUTO_FREE char *text = text_finish(&places);
    return error_create(
        "no inputs were found. igor looked in %s. It leaves out queue/, corpus/, hangs/ and hidden "
        "files, unless you name them",
        text);
}

void running_inherit(struct running *running, const json_t *summary)
{
    struct target_options *target = &running->target;
    target->suffix = target->suffix ?: json_string_value(json_object_get(summary, "suffix"));
    target->input_file =
        target->input_file ?: json_string_value(json_object_get(summary, "input_file"));
    if (target->timeout == DEFAULT_TIMEOUT_SECONDS)
        target->timeout =
            MAX(json_number_value(json_object_get(summary, "timeout")), target->timeout);
}

struct error *running_batch(struct usage usage, int argc, char **argv, struct batch_options *batch,
                            struct error *(*work)(const struct batch_options *,
                                                  const struct findings *))
{
    struct running running;
    running_init(&running);
    usage.more_options = running.options;
    usage.takes_target = true;
    struct arguments arguments;
    TRY(options_parse(&usage, argc, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (!batch->folder)
        return error_usage("give the folder for the output with -o DIR");
    AUTO(findings_free) struct findings findings = {0};
    TRY(running_find_inputs(&running, &arguments, &findings));
    if (!findings.inputs.count)
        return running_no_inputs(&arguments, &findings);
    batch->target = running.target;
    batch->workers = running.workers;
    return work(batch, &findings);
}
