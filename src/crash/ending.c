#include "crash/ending.h"

#include "base/text.h"
#include "crash/lines.h"

#include <ctype.h>
#include <signal.h>

enum { SHELL_SIGNAL_BASE = 128, STATUS_COUNT = 256 };

static const int FAULTS[] = {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS, SIGTRAP, SIGSYS};

const char *ending_sanitizer_failure(const bytes_t *text)
{
    static const char *const signs[] = {"Sanitizer has encountered a fatal error",
                                        "Sanitizer: CHECK failed",
                                        "Sanitizer CHECK failed",
                                        "Sanitizer failed to ",
                                        "Sanitizer:DEADLYSIGNAL",
                                        "Sanitizer: nested bug",
                                        "Sanitizer: unexpected memory mapping",
                                        "Sanitizer can not mmap",
                                        "==Shadow memory range interleaves",
                                        "==ASan runtime does not come first"};
    if (lines_mention(text, "LeakSanitizer has encountered a fatal error"))
        return "LeakSanitizer could not run (allow ptrace, or export ASAN_OPTIONS=detect_leaks=0)";
    AUTO(lines_free) struct lines lines = lines_split(text);
    /* A warning is for an allocation that returns null, and the run goes on. */
    vec_each (line, &lines.all)
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (strstr(*line, signs[i]) && !strstr(*line, "WARNING: "))
                return "a sanitizer failed";
    return NULL;
}

/* `File "in.py", line 3` or "at f (in.js:3:1)" */
static bool is_frame_in(const char *line, const char *file)
{
    const char *found = strstr(line, file), *rest = found ? found + strlen(file) : "";
    return text_starts(rest, "\", line ") || (rest[0] == ':' && isdigit((uint8_t)rest[1]));
}

const char *ending_script_failure(const bytes_t *text, const char *input)
{
    static const char *const signs[][2] = {
        {"Traceback (most recent call last):", "Python ended with an uncaught exception"},
        {ENDING_ATHERIS, "Python ended with an uncaught exception"},
        {"Exception in thread \"", "Java ended with an uncaught exception"},
        {"== Java Exception: ", "Java ended with an uncaught exception"},
        {"Node.js v", "Node.js ended with an uncaught exception"},
    };
    AUTO(lines_free) struct lines lines = lines_split(text);
    const char *failure = NULL;
    vec_each (line, &lines.all) {
        if (is_frame_in(*line, input) || is_frame_in(*line, "<stdin>") ||
            is_frame_in(*line, "[stdin]"))
            return NULL;
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            failure = text_starts(*line, signs[i][0]) ? signs[i][1] : failure;
    }
    return failure;
}

bool ending_is_fault(int signal)
{
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        if (FAULTS[i] == signal)
            return true;
    return false;
}

int ending_shell_signal(int code)
{
    int signal = code - SHELL_SIGNAL_BASE;
    return signal > 0 && signal <= SIGSYS ? signal : 0;
}

int ending_negated_signal(int code)
{
    return ending_is_fault(STATUS_COUNT - code) ? STATUS_COUNT - code : 0;
}

/* dash: "Aborted (core dumped)". bash: "./run: line 2:  71 Aborted    ./target" */
static bool announces(const char *line, int signal)
{
    const char *words = sigdescr_np(signal), *number = strstr(line, ": line ");
    if (number) {
        number += strlen(": line ");
        return text_starts(number + strspn(number, "0123456789: "), words);
    }
    return text_starts(line, words) &&
           (!line[strlen(words)] || !strcmp(line + strlen(words), " (core dumped)"));
}

int ending_announced_signal(const bytes_t *text)
{
    AUTO(lines_free) struct lines lines = lines_split(text);
    vec_each (line, &lines.all)
        for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
            if (announces(*line, FAULTS[i]))
                return FAULTS[i];
    return 0;
}
