#include "target/command.h"

#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"
#include "target/environment.h"

#include <unistd.h>

/* libFuzzer reads no word after this one. */
#define LAST_FLAG "-ignore_remaining_args=1"

static bool has_placeholder(const char *word)
{
    return strstr(word, PLACEHOLDER) || strstr(word, HONGGFUZZ_PLACEHOLDER);
}

bool command_mentions(const struct target *target, const char *text)
{
    for (char *const *word = target->options.command + 1; *word; word++)
        if (strstr(*word, text))
            return true;
    vec_each (variable, &target->variables)
        if (strstr(*variable, text))
            return true;
    return false;
}

long command_flag(const struct target *target, const char *name, long otherwise)
{
    AUTO_FREE char *start = xformat("-%s=", name);
    long value = otherwise;
    vec_each (flag, &target->flags)
        if (target->is_libfuzzer && text_starts(*flag, start))
            value = strtol(*flag + strlen(start), NULL, 10);
    for (char *const *word = target->options.command + target->program_word + 1;
         target->is_libfuzzer && *word && strcmp(*word, LAST_FLAG) != 0; word++)
        if (text_starts(*word, start))
            value = strtol(*word + strlen(start), NULL, 10);
    return value;
}

/* libFuzzer's flags that steer a campaign, start another job than running one file, write files,
 * or hide the target's output. Its limits stay, and so does any flag that may be the target's. */
static bool is_campaign_flag(const char *word)
{
    /* clang-format off */
    static const char *const starts[] = {
        "-analyze_dict=", "-artifact_prefix=", "-cleanse_crash=", "-close_fd_mask=",
        "-collect_data_flow=", "-create_missing_dirs=", "-cross_over", "-data_flow_trace=",
        "-dict=", "-dump_coverage=", "-entropic", "-error_exitcode=", "-exact_artifact_path=",
        "-exit_on_", "-features_dir=", "-focus_function=", "-fork=", "-fork_corpus_groups=",
        "-handle_", "-help=", "-ignore_crashes=", "-ignore_ooms=", "-ignore_timeouts=", "-jobs=",
        "-keep_seed=", "-len_control=", "-max_len=", "-max_total_time=", "-merge=",
        "-merge_control_file=", "-merge_inner=", "-minimize_crash", "-mutate_depth=",
        "-mutation_graph_file=", "-only_ascii=", "-prefer_small=", "-print_", "-reduce_depth=",
        "-reduce_inputs=", "-reload=", "-report_slow_units=", "-runs=", "-seed=", "-seed_inputs=",
        "-set_cover_merge=", "-shrink=", "-shuffle=", "-stop_file=", "-timeout_exitcode=",
        "-trace_malloc=", "-use_cmp=", "-use_counters=", "-use_memmem=", "-use_value_profile=",
        "-verbosity=", "-workers=", NULL};
    /* clang-format on */
    return text_starts_any(word, starts);
}

/* Given a folder, libFuzzer fuzzes and writes there; given other files, it runs them too. */
static bool is_corpus(const char *word, const char *before)
{
    bool may_be_value = text_starts(before, "--") && !strchr(before, '=');
    return *word != '-' && !has_placeholder(word) && (!may_be_value || folder_exists(word));
}

static void add_libfuzzer_words(char *const *word, words_t *ret)
{
    bool has_input = false;
    for (; *word && strcmp(*word, LAST_FLAG) != 0; word++) {
        if (is_campaign_flag(*word) || is_corpus(*word, word[-1]))
            continue;
        has_input |= **word != '-' && has_placeholder(*word);
        vec_push(ret, *word);
    }
    if (!has_input)
        vec_push(ret, PLACEHOLDER);
    for (; *word; word++)
        vec_push(ret, *word);
}

/* Outside afl-fuzz the driver wants a path, not "-" or a number of rounds. */
static void add_afl_driver_words(char *const *word, words_t *ret)
{
    bool has_input = false;
    for (bool is_alone = *word && !word[1]; *word; word++) {
        has_input |= has_placeholder(*word);
        if (!is_alone || (*word)[strspn(*word, "-0123456789")])
            vec_push(ret, *word);
    }
    if (!has_input)
        vec_push(ret, PLACEHOLDER);
}

/* The words that run one input, with placeholders for its path. */
static words_t single_run_words(const struct target *target)
{
    words_t words = {0};
    char *const *word = target->options.command + target->first_word;
    for (size_t i = target->first_word; i <= target->program_word; i++)
        vec_push(&words, *word++);
    vec_each (flag, &target->flags)
        if (target->is_libfuzzer && !is_campaign_flag(*flag))
            vec_push(&words, *flag);
    if (target->is_libfuzzer)
        add_libfuzzer_words(word, &words);
    else if (target->is_afl_driver)
        add_afl_driver_words(word, &words);
    else
        for (; *word; word++)
            vec_push(&words, *word);
    return words;
}

/* Takes the text before the next placeholder off *rest, which becomes NULL if there is none. */
static char *cut_at_placeholder(const char **rest)
{
    const char *start = *rest, *end = start;
    while (*end && !text_starts(end, PLACEHOLDER) && !text_starts(end, HONGGFUZZ_PLACEHOLDER))
        end++;
    *rest = *end ? end + strlen(*end == '@' ? PLACEHOLDER : HONGGFUZZ_PLACEHOLDER) : NULL;
    return xmemdup(start, end - start);
}

static char *substitute(const char *word, const char *input)
{
    bytes_t out = {0};
    while (word) {
        AUTO_FREE char *part = cut_at_placeholder(&word);
        text_append(&out, "%s%s", part, word ? input : "");
    }
    return text_finish(&out);
}

void target_arguments(const struct target *target, const char *input, strings_t *ret)
{
    AUTO_VEC words_t words = single_run_words(target);
    vec_each (word, &words)
        vec_push(ret, word == words.items ? xstrdup(*word) : substitute(*word, input));
    vec_push(ret, NULL);
}

void target_variables(const struct target *target, const char *input, strings_t *ret)
{
    vec_each (variable, &target->variables)
        vec_push(ret, substitute(*variable, input));
}

static void append_quoted(bytes_t *piece, const char *text)
{
    AUTO_FREE char *quoted = text_shell_word(text);
    text_append(piece, "%s", quoted);
}

static void end_piece(bytes_t *piece, strings_t *pieces)
{
    vec_push(pieces, text_finish(piece));
    *piece = (bytes_t){0};
}

static void append_argument(const secrets_t *secrets, const char *word, bytes_t *piece,
                            strings_t *pieces)
{
    for (const char *rest = word; rest;) {
        AUTO_FREE char *part = cut_at_placeholder(&rest);
        if (*part || !*word)
            secrets_quote(secrets, part, piece);
        if (rest)
            end_piece(piece, pieces);
    }
}

/* As the janitor does it, and in the same folder, so that each keeps the other out. */
void command_borrow(const char *word, bytes_t *ret)
{
    text_append(ret,
                "(f=%s s=$f.igor-saved; mkdir \"$s\" && "
                "if [ -e \"$f\" ] || [ -L \"$f\" ]; then mv \"$f\" \"$s\"; fi && "
                "trap 'rm -f \"$f\"; mv \"$s/${f##*/}\" \"$f\" 2>/dev/null; rmdir \"$s\"' EXIT && ",
                word);
}

/* In a form that no shell takes for a variable, and no program for an option. */
static char *quote_path(const char *path)
{
    bool misleads = *path == '-' || (path[strcspn(path, "=/")] == '=');
    AUTO_FREE char *plain = path_join(misleads ? "." : "", path);
    return text_shell_word(plain);
}

static char *quote_program(const struct target *target)
{
    const char *given = target->options.command[target->first_word];
    bool is_usual =
        target->is_wrapper && !strchr(given, '/') && text_starts(target->path, "/usr/bin/");
    return quote_path(is_usual ? given : target->path);
}

static void append_variables(const struct target *target, const secrets_t *secrets, bytes_t *piece,
                             strings_t *pieces)
{
    const char *fixed = target->options.input_file;
    vec_each (variable, &target->variables) {
        if (environment_is_described(*variable))
            continue;
        const char *given = strchr(*variable, '=') + 1;
        AUTO_FREE char *value = fixed ? substitute(given, fixed) : xstrdup(given);
        vec_append(piece, *variable, given - *variable);
        append_argument(secrets, value, piece, pieces);
        text_append(piece, " ");
    }
}

void target_shell_pieces(const struct target *target, enum outcome outcome, strings_t *ret)
{
    const char *fixed = target->options.input_file;
    bytes_t piece = {0};
    /* Always: a target may open files by relative paths that its command does not show. */
    text_append(&piece, "cd ");
    append_quoted(&piece, target->folder);
    text_append(&piece, " && ");
    if (fixed) {
        AUTO_FREE char *word = quote_path(fixed);
        command_borrow(word, &piece);
        text_append(&piece, "cp ");
        end_piece(&piece, ret);
        text_append(&piece, " %s && ", word);
    }
    struct environment_needs needs = {
        target->knows_sanitizers ? target->sanitizers : SANITIZER_UNDEFINED | SANITIZER_ADDRESS,
        target->may_return_null, target->may_define_twice || target->is_wrapper,
        outcome == OUTCOME_LEAK, target->options.is_for_honggfuzz};
    environment_describe(&target->variables, &needs, &piece);
    AUTO(secrets_free) secrets_t secrets = {0};
    secrets_find(target->options.command, &secrets);
    append_variables(target, &secrets, &piece, ret);
    AUTO_FREE char *program = quote_program(target);
    text_append(&piece, "%s", program);
    AUTO_VEC words_t words = single_run_words(target);
    for (size_t i = 1; i < words.count; i++) {
        AUTO_FREE char *word = fixed ? substitute(words.items[i], fixed) : xstrdup(words.items[i]);
        text_append(&piece, " ");
        append_argument(&secrets, word, &piece, ret);
    }
    if (target_reads_stdin(target)) {
        text_append(&piece, " < ");
        end_piece(&piece, ret);
    }
    if (fixed)
        text_append(&piece, " " COMMAND_GIVE_BACK);
    end_piece(&piece, ret);
}

char *target_shell_command(const struct target *target, const char *input)
{
    AUTO(strings_free) strings_t pieces = {0};
    target_shell_pieces(target, OUTCOME_CRASH, &pieces);
    bytes_t out = {0};
    vec_each (piece, &pieces) {
        if (piece != pieces.items)
            append_quoted(&out, input);
        text_append(&out, "%s", *piece);
    }
    return text_finish(&out);
}
