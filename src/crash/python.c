#include "crash/python.h"

#include "base/text.h"
#include "crash/lines.h"

#define TRACEBACK "Traceback (most recent call last):"
#define FRAME "  File \""

struct python_frame {
    const char *function, *file;
    int line;
};

/* Its strings point into the lines. */
struct exception {
    VEC(struct python_frame) frames; /* innermost first */
    const char *title;               /* "IndexError: list index out of range" */
    bool is_raised_anew;             /* its innermost statement is a `raise` */
    size_t end;                      /* the first line after it */
};

static void exception_free(struct exception *exception)
{
    vec_free(&exception->frames);
}

/* `  File "a.py", line 3, in parse` */
static bool parse_frame(char *line, struct python_frame *ret)
{
    char *quote = text_starts(line, FRAME) ? strstr(line, "\", line ") : NULL, *rest;
    if (!quote)
        return false;
    int number = (int)strtol(quote + strlen("\", line "), &rest, 10);
    if (!text_starts(rest, ", in "))
        return false;
    /* Atheris can spoil the line table of a function that it instruments. */
    *quote = '\0';
    *ret = (struct python_frame){rest + strlen(", in "), line + strlen(FRAME), MAX(number, 0)};
    return true;
}

/* Adds the frames of the traceback that opens at line `start`. */
static void read_traceback(const strings_t *lines, size_t start, struct exception *ret)
{
    size_t end = start + 1;
    while (end < lines->count && lines->items[end][0] == ' ')
        end++;
    bool is_innermost = true;
    for (size_t i = end - 1; i > start; i--) {
        struct python_frame frame;
        if (!parse_frame(lines->items[i], &frame))
            continue;
        vec_push(&ret->frames, frame);
        if (is_innermost)
            ret->is_raised_anew = i + 1 < end && text_starts(lines->items[i + 1], "    raise ");
        is_innermost = false;
    }
    /* Atheris names the exception first. */
    bool is_named_first = start > 1 && strstr(lines->items[start - 2], "Uncaught Python exception");
    bool is_named_last = end < lines->count && !strchr("=", lines->items[end][0]);
    ret->title = is_named_first ? lines->items[start - 1] : is_named_last ? lines->items[end] : "";
    ret->end = end + is_named_last;
}

/* The last traceback before line `end`, or `end`. */
static size_t find_traceback(const strings_t *lines, size_t end)
{
    for (size_t i = end; i-- > 0;)
        if (text_ends(lines->items[i], TRACEBACK))
            return i;
    return end;
}

/* An exception that only passes an earlier one on has that one's frames above its own. */
static void add_causes(const strings_t *lines, size_t start, struct exception *exception)
{
    for (bool is_raised_anew = exception->is_raised_anew; start > 2;) {
        const char *link = lines->items[start - 2];
        size_t earlier = find_traceback(lines, start);
        bool follows = text_starts(link, "The above exception was the direct cause") ||
                       (text_starts(link, "During handling of the above") && is_raised_anew);
        if (!follows || earlier == start)
            return;
        AUTO(exception_free) struct exception cause = {0};
        read_traceback(lines, earlier, &cause);
        vec_append(&cause.frames, exception->frames.items, exception->frames.count);
        vec_assign(&exception->frames, cause.frames.items, cause.frames.count);
        is_raised_anew = cause.is_raised_anew;
        start = earlier;
    }
}

static bool is_standard(const char *file)
{
    return text_starts(file, "<frozen ") || strstr(file, "/atheris/") ||
           (strstr(file, "/lib/python3") && !strstr(file, "-packages/"));
}

/* Where one file holds all other frames, that may be a harness for the standard library. */
static bool has_own_library(const struct exception *exception)
{
    const char *first = NULL;
    vec_each (frame, &exception->frames) {
        if (is_standard(frame->file))
            continue;
        first = first ?: frame->file;
        if (strcmp(first, frame->file) != 0)
            return true;
    }
    return false;
}

static bool is_last(const strings_t *lines, size_t end)
{
    while (end < lines->count && !lines->items[end][0])
        end++;
    return end == lines->count || text_starts(lines->items[end], "==") ||
           strstr(lines->items[end], ":DEADLYSIGNAL");
}

bool python_parse(const bytes_t *text, bool must_end, struct program *program, struct crash *ret)
{
    /* These say nothing of the input, or hide where another program failed. */
    static const char *const others[] = {"ImportError", "ModuleNotFoundError", "KeyboardInterrupt",
                                         "subprocess.", NULL};
    AUTO(lines_free) struct lines lines = lines_split(text);
    AUTO(exception_free) struct exception exception = {0};
    size_t start = find_traceback(&lines.all, lines.all.count);
    if (start == lines.all.count)
        return false;
    read_traceback(&lines.all, start, &exception);
    if (!exception.frames.count || !*exception.title || text_starts_any(exception.title, others) ||
        (must_end && !is_last(&lines.all, exception.end)))
        return false;
    add_causes(&lines.all, start, &exception);
    crash_clear(ret);
    size_t length = strcspn(exception.title, ": ");
    const char *dot = memrchr(exception.title, '.', length),
               *name = dot ? dot + 1 : exception.title;
    snprintf(ret->kind, sizeof ret->kind, KIND_PYTHON_PREFIX "%.*s",
             (int)(exception.title + length - name), name);
    snprintf(ret->message, sizeof ret->message, "%s", exception.title);
    bool skips_standard = has_own_library(&exception);
    vec_each (frame, &exception.frames)
        if (!skips_standard || !is_standard(frame->file))
            crash_add_frame(
                ret, program,
                program_define_named(program, frame->function, frame->file, frame->line, 0));
    return true;
}
