/* Made from the reproducer's own command, whose words stay quoted as they are. */
#include "report/debugging.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/sources.h"
#include "report/format.h"
#include "target/command.h"

#include <ctype.h>

enum { MOST_PASSES = 50000 }; /* that gdb counts in a few seconds */

/* "cd DIR && cp REPRODUCER FIXED_PATH && NAME=VALUE... PROGRAM ARGUMENT... < INPUT" */
struct launch {
    strings_t variables, arguments;
    char *folder, *reproducer, *fixed_path, *program, *input;
};

static void launch_free(struct launch *launch)
{
    strings_free(&launch->variables);
    strings_free(&launch->arguments);
    free(launch->folder);
    free(launch->reproducer);
    free(launch->fixed_path);
    free(launch->program);
    free(launch->input);
}

static void split_words(const char *command, strings_t *ret)
{
    for (const char *start = command, *end; *start; start = end + strspn(end, " ")) {
        bool is_quoted = false;
        for (end = start; *end && (is_quoted || *end != ' '); end++) {
            is_quoted ^= *end == '\'';
            end += !is_quoted && *end == '\\' && end[1];
        }
        vec_push(ret, xmemdup(start, end - start));
    }
}

/* Returns the position of the first word after the last "&&". */
static size_t read_setup(const strings_t *words, struct launch *ret)
{
    size_t start = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (strcmp(words->items[i], "&&") != 0)
            continue;
        char *const *step = words->items + start;
        if (i == start + 2 && !strcmp(*step, "cd") && !ret->folder)
            ret->folder = xstrdup(step[1]);
        if (i == start + 3 && !strcmp(*step, "cp") && !ret->reproducer) {
            ret->reproducer = xstrdup(step[1]);
            ret->fixed_path = xstrdup(step[2]);
        }
        start = i + 1;
    }
    return start;
}

static void read_launch(const char *command, struct launch *ret)
{
    AUTO(strings_free) strings_t words = {0};
    split_words(command, &words);
    size_t end = words.count - (words.count && !strcmp(*vec_last(&words), COMMAND_GIVE_BACK));
    for (size_t i = read_setup(&words, ret); i < end; i++) {
        const char *word = words.items[i];
        if (!ret->program && word[strcspn(word, "=/'")] == '=')
            vec_push(&ret->variables, xstrdup(word));
        else if (!ret->program)
            ret->program = xstrdup(word);
        else if (i + 2 == end && !strcmp(word, "<"))
            ret->input = xstrdup(words.items[++i]);
        else
            vec_push(&ret->arguments, xstrdup(word));
    }
}

static void add_option(struct launch *launch, const char *name, const char *option, bool always)
{
    vec_each (variable, &launch->variables)
        if (text_starts(*variable, name)) {
            AUTO_FREE char *old = *variable;
            *variable = xformat("%s:%s", old, option);
            return;
        }
    if (always)
        vec_push(&launch->variables, xformat("%s%s", name, option));
}

/* A sanitizer that aborts stops the debugger. The search for leaks cannot run under one. */
static void suit_debugger(struct launch *launch, const json_t *bug)
{
    static const char stops[] = "abort_on_error=1";
    add_option(launch, "ASAN_OPTIONS=", stops, true);
    add_option(launch, "UBSAN_OPTIONS=", stops, false);
    add_option(launch, "TSAN_OPTIONS=", stops, false);
    add_option(launch, "MSAN_OPTIONS=", stops,
               strstr(document_string(bug, "kind"), "uninitialized"));
    add_option(launch, "LSAN_OPTIONS=", "detect_leaks=0", true);
}

/* The step whose value the diagnosis gives first, if a debugger can count its way there. */
static const json_t *find_subject(const json_t *bug)
{
    const json_t *diagnosis = json_object_get(bug, "diagnosis"),
                 *number = json_object_get(diagnosis, "subject"),
                 *step = json_array_get(json_object_get(diagnosis, "steps"),
                                        json_integer_value(number));
    const char *address = document_string(step, "address");
    return number && text_starts(address, "main") &&
                   !address[4 + strspn(address + 4, "+-0123456789")] &&
                   member_count(step, "pass") - 1 < MOST_PASSES
               ? step
               : NULL;
}

const json_t *debugging_cause(const json_t *bug)
{
    const json_t *frames[] = {
        json_object_get(find_subject(bug), "frame"),
        json_object_get(json_object_get(bug, "guard"), "frame"),
        json_object_get(json_array_get(json_object_get(bug, "suspects"), 0), "frame"),
        json_array_get(json_object_get(bug, "stack"), 0)};
    /* A debugger's quotes have no escapes. */
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        if (member_count(frames[i], "line") &&
            !strpbrk(path_name(document_string(frames[i], "file")), "'\"\\`"))
            return frames[i];
    return NULL;
}

static char *join(const strings_t *words)
{
    bytes_t text = {0};
    vec_each (word, words)
        text_append(&text, " %s", *word);
    return text_finish(&text);
}

/* Appends `flag`, and a command of the debugger's as one word. */
static PRINTF_LIKE(3) void add_step(bytes_t *out, const char *flag, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *step = xvformat(format, list), *word = text_shell_word(step);
    va_end(list);
    text_append(out, " %s %s", flag, word);
}

static void add_source_map(bytes_t *out, const json_t *map, const char *flag, const char *verb)
{
    size_t index;
    const json_t *pair;
    json_array_foreach (map, index, pair) {
        const char *old = json_string_value(json_array_get(pair, 0)) ?: "",
                   *new = json_string_value(json_array_get(pair, 1)) ?: "";
        if (*old && !strpbrk(old, "'\\") && !strpbrk(new, "'\\"))
            add_step(out, flag, "%s '%s' '%s'", verb, old, new);
    }
}

/* Without a step, only the cause's line is known. The pass that matters is mostly the last. So a
 * silent first run counts the passes. */
static void stop_at_last_pass(bytes_t *out, const json_t *cause, const char *arguments)
{
    add_step(out, "-ex", "set breakpoint pending on");
    add_step(out, "-ex", "break '%s':%zu", path_name(document_string(cause, "file")),
             member_count(cause, "line"));
    add_step(out, "-ex", "set $passes = 0");
    add_step(out, "-ex", "condition 1 ++$passes == %d", MOST_PASSES);
    add_step(out, "-ex", "set args%s > /dev/null 2>&1", arguments);
    add_step(out, "-ex", "pipe run | cat > /dev/null");
    add_step(out, "-ex", "condition 1");
    add_step(out, "-ex", "ignore 1 $passes - 1");
    add_step(out, "-ex", "enable once 1");
}

/* Shows the frame's function at the last stop that was set: an abort lies many frames above the
 * fault, and a shared reader above its caller. Only Python can attach a command in one line. */
static void select_frame(bytes_t *out, const json_t *frame)
{
    const char *function = document_string(frame, "function");
    for (const char *at = function; *at; at++)
        if (!isalnum((uint8_t)*at) && !strchr("_:", *at))
            return;
    add_step(out, "-ex", "python gdb.breakpoints()[-1].commands = \"frame function %s\"", function);
}

/* igor counted the passes from main() on. */
static void stop_at_step(bytes_t *out, const json_t *step)
{
    add_step(out, "-ex", "break *(char *)&%s", document_string(step, "address"));
    add_step(out, "-ex", "ignore $bpnum %zu", member_count(step, "pass") - 1);
    add_step(out, "-ex", "enable once $bpnum");
    select_frame(out, json_object_get(step, "frame"));
    add_step(out, "-ex", "continue");
}

static void add_gdb_steps(bytes_t *out, const struct launch *launch, const json_t *bug)
{
    const json_t *cause = debugging_cause(bug);
    AUTO_FREE char *variables = join(&launch->variables), *words = join(&launch->arguments),
                   *arguments = xformat("%s < %s", words, launch->input ?: "/dev/null");
    text_append(out, " -q");
    add_step(out, "-ex", "set confirm off");
    /* Not env, which takes a program with "=" in its path for one more variable. */
    AUTO_FREE char *script = xformat("export%s; exec \"$0\" \"$@\"", variables),
                   *wrapper = text_shell_word(script);
    add_step(out, "-ex", "set exec-wrapper /bin/bash -c %s", wrapper);
    const json_t *subject = find_subject(bug);
    if (subject)
        add_step(out, "-ex", "tbreak -q main");
    else if (cause)
        stop_at_last_pass(out, cause, arguments);
    add_step(out, "-ex", "catch signal SIGABRT");
    select_frame(out, json_array_get(json_object_get(bug, "stack"), 0));
    add_step(out, "-ex", "run%s", arguments);
    if (subject)
        stop_at_step(out, subject);
    text_append(out, " %s", launch->program);
}

static void add_lldb_steps(bytes_t *out, const struct launch *launch, const json_t *bug)
{
    const json_t *cause = debugging_cause(bug);
    AUTO_FREE char *variables = join(&launch->variables), *arguments = join(&launch->arguments);
    add_step(out, "-o", "settings set target.env-vars%s", variables);
    if (cause)
        add_step(out, "-o", "breakpoint set --one-shot true --file '%s' --line %zu",
                 path_name(document_string(cause, "file")), member_count(cause, "line"));
    add_step(out, "-o", "process launch --stdin %s", launch->input ?: "/dev/null");
    text_append(out, " -- %s%s", launch->program, arguments);
}

char *debugging_command(const struct report *report, const json_t *bug, const char *debugger)
{
    AUTO(launch_free) struct launch launch = {0};
    read_launch(document_string(json_object_get(bug, "reproducer"), "command"), &launch);
    suit_debugger(&launch, bug);
    bytes_t out = {0};
    if (launch.folder)
        text_append(&out, "cd %s && ", launch.folder);
    if (launch.fixed_path) {
        command_borrow(launch.fixed_path, &out);
        text_append(&out, "cp %s %s && ", launch.reproducer, launch.fixed_path);
    }
    AUTO_FREE char *name = text_shell_word(debugger);
    bool is_lldb = strstr(path_name(debugger), "lldb");
    text_append(&out, "%s%s", is_lldb ? "" : "SHELL=/bin/bash ", name); /* reads those words */
    add_source_map(&out, sources_map() ?: json_object_get(report->summary, "source_map"),
                   is_lldb ? "-o" : "-ex",
                   is_lldb ? "settings append target.source-map" : "set substitute-path");
    (is_lldb ? add_lldb_steps : add_gdb_steps)(&out, &launch, bug);
    if (launch.fixed_path)
        text_append(&out, " " COMMAND_GIVE_BACK);
    return text_finish(&out);
}
