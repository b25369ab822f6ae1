#include "crash/sanitizer.h"

#include "base/text.h"
#include "binary/check_site.h"
#include "elf/own_code.h"

#include <ctype.h>
#include <signal.h>

enum { LAST_WORDS_SIZE = 16 << 10 };

/* What follows `marker` in `text`, or NULL. */
static char *after(const char *text, const char *marker)
{
    char *found = strstr(text, marker);
    return found ? found + strlen(marker) : NULL;
}

/* A copy to cut into lines, with any NUL of the target's made harmless. */
static char *as_string(const uint8_t *bytes, size_t size)
{
    char *text = xmemdup(bytes, size);
    for (char *nul = text; (nul = memchr(nul, '\0', text + size - nul));)
        *nul = ' ';
    return text;
}

static void set_message(struct crash *crash, const char *text)
{
    snprintf(crash->message, sizeof crash->message, "%.*s", (int)strcspn(text, "\n"), text);
}

/* Cuts ":12" off the end of `text`. */
static int cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (int)strtol(colon + 1, NULL, 10);
}

/* "parse(char const*) /src/a.cc:12:3" */
static void parse_symbolized(char *text, struct report_frame *ret)
{
    ret->function = text;
    int last = cut_number(text), before = cut_number(text);
    char *space = strstr(text, " /") ?: strrchr(text, ' ');
    if (last && space) {
        *space = '\0';
        ret->file = space + 1;
        ret->line = before ?: last;
        ret->column = before ? last : 0;
    }
}

/* Cuts "(/bin/a+0x1d4)" off the end of `text`. A library's path may be relative. */
static bool parse_module(char *text, struct report_frame *ret)
{
    char *offset = strrchr(text, '+'), *end;
    if (!offset || !text_starts(offset, "+0x"))
        return false;
    uint64_t number = strtoull(offset + 1, &end, 16);
    char *open = after(text, " (/") ? after(text, " (/") - 2 : memrchr(text, '(', offset - text);
    if (*end != ')' || !open || open > offset)
        return false;
    *offset = '\0';
    *ret = (struct report_frame){open + 1, number};
    return true;
}

bool sanitizer_parse_frame(char *line, struct report_frame *ret)
{
    *ret = (struct report_frame){0};
    line += strspn(line, " ");
    if (line[0] != '#' || !isdigit((uint8_t)line[1]))
        return false;
    char *rest = line + strcspn(line, " "), *build_id = strstr(rest, " (BuildId: ");
    if (build_id)
        *build_id = '\0';
    /* "#1 0x55d1 in main (/bin/a+0x1d4)", or the same without "in main" */
    if (!parse_module(rest, ret) && strstr(rest, " in "))
        parse_symbolized(after(rest, " in "), ret);
    return true;
}

static void add_frame(const struct report_frame *frame, struct program *program,
                      struct crash *crash)
{
    if (frame->module)
        crash_add_frame(crash, program,
                        program_module(program, frame->module)->tag | place_address(frame->offset));
    else if (frame->function && !own_code_is_runtime(frame->function, frame->file))
        crash_add_frame(crash, program,
                        program_define_named(program, frame->function, frame->file, frame->line,
                                             frame->column));
}

/* What the line says went wrong, if it opens a report. */
static const char *report_title(const char *line)
{
    /* "a.c:3:5: runtime error: signed integer overflow: ..." */
    const char *title = after(line, ": runtime error: ");
    if (title)
        return title;
    /* "==7==ERROR: AddressSanitizer: SEGV on ...", "WARNING: ThreadSanitizer: data race (pid=7)" */
    const char *tool = after(line, "ERROR: ") ?: after(line, "WARNING: ");
    if (!tool || (!text_starts(line, "==") && !text_starts(line, "WARNING: Thread") &&
                  !strstr(line, "==ERROR")))
        return NULL;
    tool += strspn(tool, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
    enum { NAME_END = sizeof "Sanitizer" - 1 };
    bool is_tool = tool - line >= NAME_END && (text_starts(tool - NAME_END, "Sanitizer: ") ||
                                               text_starts(tool - NAME_END, "libFuzzer: "));
    return is_tool ? tool + 2 : NULL;
}

static void set_kind_from_words(struct crash *crash, const char *words)
{
    static const char *const renamed[][2] = {
        {"data race", "data-race"},
        {"lock-order", "lock-order-inversion"},
        {"thread leak", "thread-leak"},
        {"detected memory leaks", KIND_LEAK},
        {"integer-divide-by-zero", KIND_DIVISION},
        {"null-pointer-use", KIND_NULL},
        {"allocation-size-too-big", KIND_OOM},
        {"requested allocation size", KIND_OOM},
        {"rss-limit-exceeded", KIND_OOM},
        {"allocator is out of memory", KIND_OOM},
        {"deadly signal", KIND_ABORT},
        {"fuzz target exited", KIND_EXIT},
    };
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (text_starts(words, renamed[i][0]))
            words = renamed[i][1];
    int length = (int)strcspn(words, " :");
    if (length)
        snprintf(crash->kind, sizeof crash->kind, "%.*s", length, words);
    else if (!crash->kind[0])
        crash_set_kind(crash, KIND_UNKNOWN);
}

static void name_signal(struct crash *crash, bool has_address)
{
    for (int signal = 1; signal < SIGRTMIN; signal++)
        if (sigabbrev_np(signal) && crash_is(crash, sigabbrev_np(signal))) {
            crash_set_signal(crash, signal, has_address && (signal == SIGSEGV || signal == SIGBUS));
            return;
        }
}

static void parse_access(const char *line, struct crash *crash)
{
    /* "READ of size 4 at 0x60", "  Write of size 4 at", "The signal is caused by a READ memory" */
    const char *size = after(line, " of size "), *word = after(line, "caused by a ") ?: line;
    word += strspn(word, " ");
    bool reads = !strncasecmp(word, "read ", 5), writes = !strncasecmp(word, "write ", 6);
    if (crash->access || !(reads || writes))
        return;
    crash->access = reads ? ACCESS_READ : ACCESS_WRITE;
    crash->size = size ? strtoull(size, NULL, 10) : 0;
}

/* "SEGV on unknown address 0x00 (pc 0x00 bp ...". The stack lacks the caller, or all. */
static bool jumped_astray(const char *title, const struct crash *crash)
{
    const char *pc = after(title, "(pc ");
    return text_starts(title, "SEGV ") && pc && strtoull(pc, NULL, 16) == crash->address;
}

/* Interpreters print "runtime error" too, but no stack or summary in UBSan's form. */
static bool is_genuine(char *const *lines, size_t count)
{
    bool genuine = !strstr(lines[0], ": runtime error: ");
    for (size_t i = 1; i < count && !genuine; i++)
        genuine = text_starts(lines[i], "    #0 0x") || text_starts(lines[i], "SUMMARY: Undefined");
    return genuine;
}

/* The sanitizer that a report's first line names, or 0. */
static unsigned named_sanitizer(const char *line)
{
    for (unsigned bit = 1; sanitizer_name(bit); bit <<= 1) {
        AUTO_FREE char *name = xformat(" %s: ", sanitizer_name(bit));
        if (strstr(line, name))
            return bit;
    }
    return 0;
}

/* Adds the frames of the stack that follows the line `heading`. */
static void parse_stack(char **lines, size_t heading, size_t count, struct program *program,
                        struct crash *crash)
{
    for (size_t i = heading + 1; i < count; i++) {
        AUTO_FREE char *copy = xstrdup(lines[i]);
        struct report_frame frame;
        if (!sanitizer_parse_frame(copy, &frame))
            return;
        add_frame(&frame, program, crash);
    }
}

/* The first line from `start` with the words, or `count`. */
static size_t find_line(char **lines, size_t start, size_t count, const char *words)
{
    while (start < count && !strstr(lines[start], words))
        start++;
    return MIN(start, count);
}

static int compare_sites(const struct crash *a, const struct crash *b, struct program *program)
{
    const struct source_frame *x = program_own_frame(program, a->frames[0]),
                              *y = program_own_frame(program, b->frames[0]);
    return strcmp(x->function, y->function) ?: COMPARE(x->line, y->line)
                                             ?: COMPARE(b->access, a->access);
}

/* Which access comes second is chance. So the crash gets the stack of the one that alone holds no
 * mutex, or else of the first in the source. */
static void parse_race(char **lines, size_t count, struct program *program, struct crash *crash)
{
    bool is_deadlock = crash_is(crash, "lock-order-inversion");
    size_t first = find_line(lines, 1, count, is_deadlock ? " acquired here while " : " of size "),
           second = find_line(lines, first + 1, count,
                              is_deadlock ? " acquired here while " : "  Previous ");
    if (second == count)
        return;
    struct crash previous;
    crash_clear(&previous);
    parse_stack(lines, second, count, program, &previous);
    parse_access(after(lines[second], "Previous ") ?: "", &previous);
    if (!previous.frame_count || !crash->frame_count)
        return;
    crash->other = previous.frames[0];
    if (!is_deadlock && !crash_is(crash, "data-race"))
        return;
    bool holds = strstr(lines[first], "(mutexes: "), held = strstr(lines[second], "(mutexes: ");
    crash->lacks_lock = holds != held;
    if (holds != held ? held : compare_sites(crash, &previous, program) <= 0)
        return;
    crash->other = crash->frames[0];
    crash->access = previous.access;
    crash->size = previous.size;
    crash->frame_count = previous.frame_count;
    memcpy(crash->frames, previous.frames, previous.frame_count * sizeof *previous.frames);
}

static void parse_origin(char **lines, size_t count, struct program *program, struct crash *crash)
{
    struct crash origin;
    crash_clear(&origin);
    parse_stack(lines, find_line(lines, 1, count, "Uninitialized value was created"), count,
                program, &origin);
    crash->other = origin.frame_count ? origin.frames[0] : 0;
}

/* "a.c:3:5: runtime error: ..." */
static void parse_position(const char *line, struct program *program, struct crash *crash)
{
    AUTO_FREE char *file = xmemdup(line, strstr(line, ": runtime error: ") - line);
    int last = cut_number(file), before = cut_number(file);
    struct source_frame position = {NULL, file, before ?: last, before ? last : 0};
    if (position.line && crash->frame_count)
        crash->frames[0] = check_site_find(program, crash->frames[0], &position);
}

/* What each sanitizer tells beyond its first stack. */
static void parse_details(char **lines, size_t count, struct program *program, struct crash *crash)
{
    if (crash->sanitizer == SANITIZER_UNDEFINED && strstr(lines[0], ": runtime error: "))
        parse_position(lines[0], program, crash);
    else if (crash->sanitizer == SANITIZER_MEMORY)
        parse_origin(lines, count, program, crash);
    else if (crash->sanitizer == SANITIZER_THREAD)
        parse_race(lines, count, program, crash);
}

/* "Uninitialized bytes in write at offset 4 inside [0x7010, 8)" comes before MSan's report. */
static uint64_t unwritten_address(const char *line)
{
    const char *offset = after(line, " at offset "), *start = after(line, " inside [");
    return strstr(line, "Uninitialized bytes in ") && offset && start
               ? strtoull(start, NULL, 16) + strtoull(offset, NULL, 10)
               : 0;
}

static void parse_report(const char *title, char **lines, size_t count, struct program *program,
                         struct crash *crash)
{
    bool has_address = true, is_undefined = strstr(lines[0], ": runtime error: ");
    const char *address = after(title, "address ");
    crash->address = address ? strtoull(address, NULL, 16) : 0;
    set_kind_from_words(crash, is_undefined ? "undefined-behavior" : title);
    if (is_undefined)
        set_message(crash, title);
    enum { BEFORE_STACK, IN_STACK, AFTER_STACK } position = BEFORE_STACK;
    for (size_t i = 1; i < count; i++) {
        struct report_frame frame;
        if (position != AFTER_STACK && sanitizer_parse_frame(lines[i], &frame)) {
            position = IN_STACK;
            if (program)
                add_frame(&frame, program, crash);
            continue;
        }
        position = position == BEFORE_STACK ? BEFORE_STACK : AFTER_STACK;
        parse_access(lines[i], crash);
        has_address &= !strstr(lines[i], "dereference of a high value address");
        /* "SUMMARY: AddressSanitizer: double-free (...)" names the kind in one word. */
        const char *summary = text_starts(lines[i], "SUMMARY: ") ? after(lines[i] + 9, ": ") : NULL;
        if (summary && !crash_is(crash, KIND_LEAK))
            set_kind_from_words(crash, summary);
    }
    name_signal(crash, has_address);
    if (!crash->signal && !crash_is(crash, KIND_STACK_OVERFLOW))
        crash->sanitizer = is_undefined ? SANITIZER_UNDEFINED : named_sanitizer(lines[0]);
    if (jumped_astray(title, crash))
        crash->frame_count = 0;
    if (program)
        parse_details(lines, count, program, crash);
}

bool sanitizer_parse(const bytes_t *text, struct program *program, struct crash *ret)
{
    AUTO_FREE char *copy = as_string(text->items, text->count);
    AUTO_VEC strings_t lines = {0};
    const char *title = NULL;
    size_t start = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        const char *found = report_title(line);
        if (found) {
            title = found;
            start = lines.count;
        }
        vec_push(&lines, line);
    }
    if (!title || !is_genuine(lines.items + start, lines.count - start))
        return false;
    parse_report(title, lines.items + start, lines.count - start, program, ret);
    if (start && ret->sanitizer == SANITIZER_MEMORY)
        ret->address = unwritten_address(lines.items[start - 1]);
    return true;
}

static const char *find_last(const char *text, const char *marker)
{
    const char *last = NULL;
    for (const char *found = text; (found = strstr(found, marker)); found++)
        last = found;
    return last;
}

/* "0x614 is located 0 bytes after 4-byte region [0x610,0x614)" */
struct range sanitizer_find_block(const bytes_t *text)
{
    AUTO_FREE char *copy = as_string(text->items, text->count);
    const char *report = find_last(copy, "ERROR: AddressSanitizer: ");
    char *rest = report ? after(report, "-byte region [") : NULL;
    uint64_t start = rest ? strtoull(rest, &rest, 16) : 0;
    uint64_t end = rest && *rest == ',' ? strtoull(rest + 1, NULL, 16) : 0;
    return start <= end ? (struct range){start, end} : (struct range){0};
}

void sanitizer_explain_abort(const bytes_t *text, struct crash *crash)
{
    static const char *const last_words[][2] = {
        {"has overflowed its stack", KIND_STACK_OVERFLOW},
        {"memory allocation of ", KIND_OOM},
        {"instance of 'std::bad_alloc'", KIND_OOM},
        {"panicked at ", "rust-panic"},
        {"terminate called ", "uncaught-exception"},
        {"terminating with uncaught exception", "uncaught-exception"},
        {"Assertion ", "assertion-failure"},
        {"stack smashing detected", "stack-buffer-overflow"},
        {"buffer overflow detected", "buffer-overflow"},
        {"double free ", "double-free"},
        {"free(): invalid pointer", "bad-free"},
        {"free(): ", "heap-corruption"},
        {"malloc(): ", "heap-corruption"},
        {"corrupted size vs", "heap-corruption"},
    };
    if (!crash_is(crash, KIND_ABORT) || !text->count)
        return;
    size_t size = MIN(text->count, LAST_WORDS_SIZE);
    AUTO_FREE char *end = as_string(text->items + text->count - size, size);
    for (size_t i = 0; i < COUNT_OF(last_words); i++) {
        const char *words = find_last(end, last_words[i][0]);
        if (!words)
            continue;
        crash_set_kind(crash, last_words[i][1]);
        /* Rust puts its message on the line after "panicked at src/main.rs:4:5:". */
        const char *next_line = crash_is(crash, "rust-panic") ? after(words, ":\n") : NULL;
        set_message(crash, next_line ?: words);
        return;
    }
}
