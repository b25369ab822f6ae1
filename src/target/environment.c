#include "target/environment.h"

#include "agent/protocol.h"
#include "base/hash.h"
#include "base/text.h"
#include "crash/crash.h"

#include <unistd.h>

#define MAY_RETURN_NULL "allocator_may_return_null=1"
/* AFL++ and honggfuzz set this. It suits any build, since no input is to blame for such a global.
 */
#define MAY_DEFINE_TWICE "detect_odr_violation=0"

/* A sanitizer takes the last value of an option, so ours that the user may change come first. */
static const struct variable {
    const char *name;
    const char *defaults;
    const char *needed; /* those of the defaults without which a run may not fail */
    unsigned sanitizer;
    bool has_allocator; /* the others are read after ASan's, and would override the user's there */
} variables[] = {
    {"ASAN_OPTIONS", "halt_on_error=1:" MAY_DEFINE_TWICE, "", SANITIZER_ADDRESS, true},
    {"LSAN_OPTIONS", "", "", SANITIZER_LEAK},
    {"MSAN_OPTIONS", "halt_on_error=1", "", SANITIZER_MEMORY, true},
    {"TSAN_OPTIONS", "halt_on_error=1:atexit_sleep_ms=0", "halt_on_error=1", SANITIZER_THREAD,
     true},
    {"UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1:report_error_type=1",
     "halt_on_error=1:print_stacktrace=1", SANITIZER_UNDEFINED},
};

/* These would make the target act as if under a fuzzer, or are set anew. Without the next two, a
 * Rust program spends no time on a backtrace, and a Go program prints one and exits. Without the
 * last, no symbolizer that a run starts waits for the network. */
static const char *const DROPPED[] = {
    "__AFL_",       "LD_PRELOAD=",      "TMPDIR=", "RUST_BACKTRACE=",
    "GOTRACEBACK=", "DEBUGINFOD_URLS=", NULL};

/* What honggfuzz sets, unless the user has. */
static const char *const HEAP_CHECKS[][2] = {{"MALLOC_PERTURB_", "85"}, {"MALLOC_CHECK_", "7"}};

static char *merge_options(const struct variable *variable, const struct environment_spec *spec)
{
    bytes_t out = {0};
    text_append(&out, "%s=%s:%s:%s", variable->name, variable->defaults,
                spec->may_return_null && variable->has_allocator ? MAY_RETURN_NULL : "",
                getenv(variable->name) ?: "");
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
    if (!spec->with_agent)
        text_append(&out, ":exitcode=%d",
                    spec->is_retry ? SANITIZER_RETRY_STATUS : SANITIZER_STATUS);
    if (spec->unwinds_fully)
        text_append(&out, ":fast_unwind_on_malloc=0");
    if (!spec->finds_leaks)
        text_append(&out, ":detect_leaks=0");
    text_append(&out, spec->with_agent ? ":malloc_context_size=0" : ":malloc_context_size=30");
    if (spec->with_agent && text_starts(variable->name, "ASAN"))
        text_append(&out, ":verify_asan_link_order=0");
    return text_finish(&out);
}

static bool is_replaced(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (text_starts(entry, variables[i].name) && entry[strlen(variables[i].name)] == '=')
            return true;
    return text_starts_any(entry, DROPPED);
}

void environment_build(const struct environment_spec *spec, strings_t *ret)
{
    for (char **entry = environ; *entry; entry++)
        if (!is_replaced(*entry))
            vec_push(ret, xstrdup(*entry));
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        vec_push(ret, merge_options(&variables[i], spec));
    vec_push(ret, xformat("TMPDIR=%s", spec->temporary));
    if (spec->is_retry)
        vec_push(ret, xstrdup("GOTRACEBACK=crash"));
    for (size_t i = 0; i < COUNT_OF(HEAP_CHECKS); i++)
        if (spec->perturbs_heap && !getenv(HEAP_CHECKS[i][0]))
            vec_push(ret, xformat("%s=%s", HEAP_CHECKS[i][0], HEAP_CHECKS[i][1]));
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

static void add_option(bytes_t *list, const char *option)
{
    if (option && *option)
        text_append(list, "%s%s", list->count ? ":" : "", option);
}

/* Puts the user's value after `options`, which it takes. */
static void describe_variable(const char *name, bytes_t options, bytes_t *ret)
{
    add_option(&options, getenv(name));
    AUTO_FREE char *value = text_finish(&options), *word = text_shell_word(value);
    if (*value)
        text_append(ret, "%s=%s ", name, word);
}

void environment_describe(const struct environment_needs *needs, bytes_t *ret)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const struct variable *variable = &variables[i];
        bytes_t options = {0};
        if (needs->sanitizers & variable->sanitizer) {
            add_option(&options, variable->needed);
            if (needs->may_return_null && variable->has_allocator)
                add_option(&options, MAY_RETURN_NULL);
            if (needs->may_define_twice && variable->sanitizer == SANITIZER_ADDRESS)
                add_option(&options, MAY_DEFINE_TWICE);
        }
        if (needs->finds_leaks && variable->sanitizer == SANITIZER_LEAK)
            add_option(&options, "detect_leaks=1");
        describe_variable(variable->name, options, ret);
    }
    for (size_t i = 0; i < COUNT_OF(HEAP_CHECKS); i++) {
        bytes_t value = {0};
        if (needs->perturbs_heap && !getenv(HEAP_CHECKS[i][0]))
            add_option(&value, HEAP_CHECKS[i][1]);
        describe_variable(HEAP_CHECKS[i][0], value, ret);
    }
    describe_variable("LD_PRELOAD", (bytes_t){0}, ret);
    describe_variable("LD_LIBRARY_PATH", (bytes_t){0}, ret);
}

bool environment_skips_leaks(void)
{
    static const char option[] = "detect_leaks=";
    static const char *const off[] = {"0", "no", "false", NULL};
    AUTO_FREE char *all =
        xformat("%s:%s", getenv("ASAN_OPTIONS") ?: "", getenv("LSAN_OPTIONS") ?: "");
    bool skips = false;
    for (const char *found = all; (found = strstr(found, option)); found++)
        skips = text_starts_any(found + strlen(option), off);
    return skips;
}

uint64_t environment_hash(void)
{
    AUTO_VEC bytes_t text = {0};
    environment_describe(&(struct environment_needs){0}, &text);
    return hash_bytes(0, text.items, text.count);
}
