#include "crash/rust.h"

#include "base/file.h"
#include "base/text.h"
#include "crash/lines.h"
#include "elf/own_code.h"

#define MARKER "panicked at "

static int cut_number(char *text)
{
    char *colon = strrchr(text, ':'), *end;
    long number = colon ? strtol(colon + 1, &end, 10) : 0;
    if (number <= 0 || number > INT32_MAX || *end)
        return 0;
    *colon = '\0';
    return (int)number;
}

/* "src/main.rs:4:5" */
static bool parse_place(char *text, struct rust_panic *ret)
{
    if (!(ret->column = cut_number(text)) || !(ret->line = cut_number(text)))
        return false;
    bool is_standard = text_starts(text, "library/") || own_code_is_standard("", text);
    snprintf(ret->file, sizeof ret->file, "%s", is_standard ? "" : text);
    return true;
}

/* Before Rust 1.73: "'message', src/main.rs:4:5", where the message may have several lines. */
static bool parse_quoted(char *start, char **line, char **end, struct rust_panic *ret)
{
    enum { MAX_LINES = 64 };
    for (char **at = line; at < end && at - line < MAX_LINES; at++) {
        char *close = NULL;
        for (char *found = at == line ? start : *at; (found = strstr(found, "', ")); found++)
            close = found;
        if (close && parse_place(close + strlen("', "), ret)) {
            *close = '\0';
            snprintf(ret->message, sizeof ret->message, "%s", start);
            return true;
        }
    }
    return false;
}

/* "thread 'main' panicked at src/main.rs:4:5:", and the message on the next line. */
static bool parse_panic(char **line, char **end, struct rust_panic *ret)
{
    char *rest = strstr(*line, MARKER);
    if (!rest)
        return false;
    rest += strlen(MARKER);
    if (*rest == '\'')
        return parse_quoted(rest + 1, line, end, ret);
    size_t length = strlen(rest);
    if (!length || rest[length - 1] != ':')
        return false;
    rest[length - 1] = '\0';
    snprintf(ret->message, sizeof ret->message, "%s", line + 1 < end ? line[1] : "");
    return parse_place(rest, ret);
}

/* A panic about another: its thread was joined, its lock was taken, or it could not unwind. */
static bool is_echo(const char *message)
{
    static const char *const starts[] = {"a scoped thread panicked",
                                         "panic in a function that cannot unwind",
                                         "panic in a destructor during cleanup", NULL};
    return text_starts_any(message, starts) || strstr(message, ": Any { .. }") ||
           strstr(message, ": PoisonError {");
}

bool rust_parse(const bytes_t *text, struct rust_panic *ret)
{
    AUTO(lines_free) struct lines lines = lines_split(text);
    unsigned count = 0;
    for (size_t i = lines.all.count; i-- > 0;) {
        struct rust_panic panic = {.echoes = count};
        if (!parse_panic(lines.all.items + i, lines.all.items + lines.all.count, &panic))
            continue;
        *ret = panic;
        count++;
        if (!is_echo(panic.message))
            break;
    }
    return count;
}

/* The panic names its file as the compiler was given it, which is mostly a relative path. */
static bool is_in_file(const struct rust_panic *panic, const struct source_frame *frame)
{
    const char *file = panic->file + (text_starts(panic->file, "./") ? 2 : 0);
    size_t length = strlen(file), whole = frame->file ? strlen(frame->file) : 0;
    return length && whole >= length && !strcmp(frame->file + whole - length, file) &&
           (whole == length || frame->file[whole - length - 1] == '/');
}

/* The innermost frame on the panic's line, or NULL. *index is that of its place. */
static const struct source_frame *find_frame(const struct rust_panic *panic,
                                             const struct crash *crash, struct program *program,
                                             size_t *index)
{
    for (size_t i = 0; i < crash->frame_count; i++)
        vec_each (frame, program_source(program, crash->frames[i]))
            if (frame->line == panic->line && is_in_file(panic, frame)) {
                *index = i;
                return frame;
            }
    return NULL;
}

bool rust_is_on_stack(const struct rust_panic *panic, const struct crash *crash,
                      struct program *program)
{
    size_t index;
    return find_frame(panic, crash, program, &index);
}

/* The message knows the place better than the stack does: compilers merge the calls that panic, a
 * build may lack debug information, and #[track_caller] lays the blame on a caller. */
static void put_place_on_top(const struct rust_panic *panic, struct program *program,
                             struct crash *crash)
{
    size_t index = 0;
    const struct source_frame *found = find_frame(panic, crash, program, &index);
    crash->frame_count -= index;
    memmove(crash->frames, crash->frames + index, crash->frame_count * sizeof *crash->frames);
    const struct source_frame *top =
        crash->frame_count ? program_own_frame(program, crash->frames[0]) : NULL;
    if (found && found == top && found->column == panic->column)
        return;
    /* Without symbols, the standard library's frames pass for own ones. */
    const struct source_frame *like = found ?: top && !strstr(top->function, "+0x") ? top : NULL;
    AUTO_FREE char *unnamed =
        xformat("%s:%d:%d", path_name(panic->file), panic->line, panic->column);
    place_t place = program_define_named(program, like ? like->function : unnamed,
                                         like && is_in_file(panic, like) ? like->file : panic->file,
                                         panic->line, panic->column);
    if (!program_own_frame(program, place))
        return;
    crash->frames[0] = place;
    crash->frame_count = MAX(crash->frame_count, 1);
}

void rust_describe(const struct rust_panic *panic, struct program *program, struct crash *crash)
{
    crash_set_kind(crash, KIND_PANIC);
    memcpy(crash->message, panic->message, sizeof crash->message);
    if (*panic->file)
        put_place_on_top(panic, program, crash);
}

bool rust_read(const bytes_t *text, struct program *program, struct crash *crash)
{
    struct rust_panic panic;
    if (!rust_parse(text, &panic))
        return false;
    rust_describe(&panic, program, crash);
    return true;
}

bool rust_is_panicking(struct program *program, place_t place)
{
    static const char *const names[] = {
        "std::panicking::rust_panic_with_hook", "std::panicking::panic_with_hook",
        "std::panicking::begin_panic", "core::panicking::panic_fmt", NULL};
    const source_frames_t *frames = program_source(program, place);
    return frames->count && text_starts_any(vec_last(frames)->function, names);
}
