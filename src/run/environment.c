#include "run/environment.h"

#include "agent/protocol.h"
#include "base/hash.h"
#include "base/text.h"

#include <unistd.h>

#define AFL_DEFAULT "allocator_may_return_null=1"

/* A sanitizer takes the last value of an option, so ours that the user may change come first. */
static const struct sanitizer {
    const char *variable, *defaults;
    bool has_allocator; /* the others are read after ASan's, and would override the user's there */
} sanitizers[] = {
    {"ASAN_OPTIONS", "halt_on_error=1", true},
    {"LSAN_OPTIONS", ""},
    {"MSAN_OPTIONS", "halt_on_error=1", true},
    {"TSAN_OPTIONS", "halt_on_error=1:atexit_sleep_ms=0", true},
    {"UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1:report_error_type=1"},
};

/* These would make the target act as if under a fuzzer, or belong to the agent. */
static const char *const DROPPED[] = {"__AFL_", "LD_PRELOAD=", NULL};

static char *merge_options(const struct sanitizer *sanitizer, const struct environment_spec *spec)
{
    bytes_t out = {0};
    text_append(&out, "%s=%s:%s:%s", sanitizer->variable, sanitizer->defaults,
                spec->is_afl && sanitizer->has_allocator ? AFL_DEFAULT : "",
                getenv(sanitizer->variable) ?: "");
    /* igor symbolizes, and the agent catches signals and the abort that ends a report. */
    text_append(&out,
                ":symbolize=0:color=never:print_summary=1:strip_path_prefix='':log_exe_name=0"
                ":log_suffix='':stack_trace_format='    #%%n %%p (%%m+%%o)':log_path='%s'",
                spec->log_path ?: "stderr");
    int handled = !spec->with_agent;
    text_append(&out,
                ":handle_segv=%d:handle_sigbus=%d:handle_sigfpe=%d:handle_sigill=%d"
                ":handle_abort=%d:handle_sigtrap=%d:abort_on_error=%d",
                handled, handled, handled, handled, handled, handled, spec->with_agent);
    if (!spec->finds_leaks)
        text_append(&out, ":detect_leaks=0");
    text_append(&out, spec->with_agent ? ":malloc_context_size=0" : ":malloc_context_size=30");
    if (spec->with_agent && text_starts(sanitizer->variable, "ASAN"))
        text_append(&out, ":verify_asan_link_order=0");
    return text_finish(&out);
}

static bool is_replaced(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (text_starts(entry, sanitizers[i].variable) &&
            entry[strlen(sanitizers[i].variable)] == '=')
            return true;
    return text_starts_any(entry, DROPPED);
}

void environment_build(const struct environment_spec *spec, strings_t *ret)
{
    for (char **entry = environ; *entry; entry++)
        if (!is_replaced(*entry))
            vec_push(ret, xstrdup(*entry));
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        vec_push(ret, merge_options(&sanitizers[i], spec));
    const char *preload = getenv("LD_PRELOAD");
    if (spec->with_agent) {
        vec_push(ret,
                 xformat("LD_PRELOAD=%s%s" AGENT_LIBRARY_PATH, preload ?: "", preload ? ":" : ""));
        vec_push(ret, xstrdup("LD_BIND_NOW=1")); /* or every child binds the same symbols again */
    } else if (preload) {
        vec_push(ret, xformat("LD_PRELOAD=%s", preload));
    }
    vec_push(ret, NULL);
}

static void describe_variable(const char *name, const char *first, bytes_t *ret)
{
    const char *value = getenv(name) ?: "";
    AUTO_FREE char *merged = xformat("%s%s%s", first, *first && *value ? ":" : "", value);
    AUTO_FREE char *word = text_shell_word(merged);
    if (*merged)
        text_append(ret, "%s=%s ", name, word);
}

void environment_describe(bool is_afl, bytes_t *ret)
{
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        describe_variable(sanitizers[i].variable, is_afl && !i ? AFL_DEFAULT : "", ret);
    describe_variable("LD_PRELOAD", "", ret);
}

uint64_t environment_hash(void)
{
    AUTO_VEC bytes_t text = {0};
    environment_describe(false, &text);
    return hash_bytes(0, text.items, text.count);
}
