#include "target/environment.h"

#include "agent/protocol.h"
#include "base/file.h"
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

static const char *const LOADER_VARIABLES[] = {"LD_PRELOAD", "LD_LIBRARY_PATH"};

/* `name` may be a whole entry. */
static bool sets(const char *entry, const char *name)
{
    size_t length = strcspn(name, "=");
    return !strncmp(entry, name, length) && entry[length] == '=';
}

static char **find_entry(const strings_t *own, const char *name)
{
    vec_each (entry, own)
        if (sets(*entry, name))
            return entry;
    return NULL;
}

static const struct variable *find_sanitizer(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (sets(entry, variables[i].name))
            return &variables[i];
    return NULL;
}

const char *environment_value(const strings_t *own, const char *name)
{
    char **entry = find_entry(own, name);
    return entry ? strchr(*entry, '=') + 1 : getenv(name);
}

void environment_set(strings_t *own, const char *entry)
{
    char **known = find_entry(own, entry);
    if (known) {
        free(*known);
        *known = xstrdup(entry);
    } else {
        vec_push(own, xstrdup(entry));
    }
}

void environment_extend(strings_t *own, const char *entry)
{
    const char *value = strchr(entry, '=') + 1;
    AUTO_FREE char *name = xmemdup(entry, value - 1 - entry);
    const char *before = text_ends(name, "SAN_OPTIONS") ? environment_value(own, name) : NULL;
    AUTO_FREE char *whole = before ? xformat("%s=%s:%s", name, before, value) : xstrdup(entry);
    environment_set(own, whole);
}

static char *merge_options(const strings_t *own, const struct variable *variable,
                           const struct environment_spec *spec)
{
    bytes_t out = {0};
    text_append(&out, "%s=%s:%s:%s", variable->name, variable->defaults,
                spec->may_return_null && variable->has_allocator ? MAY_RETURN_NULL : "",
                environment_value(own, variable->name) ?: "");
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

/* The sanitizers in a library that may be preloaded. The last two are Atheris's. */
static unsigned sanitizers_in(const char *path)
{
    static const struct {
        const char *name;
        unsigned bits;
    } libraries[] = {
        {"libasan.", SANITIZER_ADDRESS | SANITIZER_LEAK},
        {"libclang_rt.asan", SANITIZER_ADDRESS | SANITIZER_LEAK},
        {"libubsan.", SANITIZER_UNDEFINED},
        {"libclang_rt.ubsan", SANITIZER_UNDEFINED},
        {"libtsan.", SANITIZER_THREAD},
        {"libclang_rt.tsan", SANITIZER_THREAD},
        {"asan_with_fuzzer.", SANITIZER_ADDRESS | SANITIZER_LEAK},
        {"ubsan_", SANITIZER_UNDEFINED},
    };
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_starts(path_name(path), libraries[i].name))
            return libraries[i].bits;
    return 0;
}

unsigned environment_preloaded_sanitizers(const strings_t *own)
{
    AUTO_FREE char *list = xstrdup(environment_value(own, "LD_PRELOAD") ?: "");
    unsigned bits = 0;
    for (char *rest = list, *path; (path = strsep(&rest, ": "));)
        bits |= sanitizers_in(path);
    return bits;
}

/* The agent comes after the user's libraries, but before a sanitizer, whose hooks it defines. */
static char *preload_agent(const char *preload)
{
    AUTO_FREE char *list = xstrdup(preload ?: "");
    bytes_t out = {0};
    bool has_agent = false;
    text_append(&out, "LD_PRELOAD=");
    for (char *rest = list, *path; (path = strsep(&rest, ": "));) {
        if (!has_agent && sanitizers_in(path)) {
            text_append(&out, AGENT_LIBRARY_PATH ":");
            has_agent = true;
        }
        if (*path)
            text_append(&out, "%s:", path);
    }
    if (has_agent)
        out.count--;
    else
        text_append(&out, AGENT_LIBRARY_PATH);
    return text_finish(&out);
}

void environment_build(const strings_t *own, const struct environment_spec *spec, strings_t *ret)
{
    for (char **entry = environ; *entry; entry++)
        if (!find_sanitizer(*entry) && !text_starts_any(*entry, DROPPED) &&
            !find_entry(own, *entry))
            vec_push(ret, xstrdup(*entry));
    vec_each (entry, own)
        if (!find_sanitizer(*entry) && !sets(*entry, "LD_PRELOAD"))
            vec_push(ret, xstrdup(*entry));
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        vec_push(ret, merge_options(own, &variables[i], spec));
    if (!find_entry(own, "TMPDIR"))
        vec_push(ret, xformat("TMPDIR=%s", spec->temporary));
    if (spec->is_retry && !find_entry(own, "GOTRACEBACK"))
        vec_push(ret, xstrdup("GOTRACEBACK=crash"));
    for (size_t i = 0; i < COUNT_OF(HEAP_CHECKS); i++)
        if (spec->perturbs_heap && !environment_value(own, HEAP_CHECKS[i][0]))
            vec_push(ret, xformat("%s=%s", HEAP_CHECKS[i][0], HEAP_CHECKS[i][1]));
    const char *preload = environment_value(own, "LD_PRELOAD");
    if (spec->with_agent) {
        vec_push(ret, preload_agent(preload));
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
static void describe_variable(const strings_t *own, const char *name, bytes_t options, bytes_t *ret)
{
    add_option(&options, environment_value(own, name));
    AUTO_FREE char *value = text_finish(&options), *word = text_shell_word(value);
    if (*value)
        text_append(ret, "%s=%s ", name, word);
}

void environment_describe(const strings_t *own, const struct environment_needs *needs, bytes_t *ret)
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
        describe_variable(own, variable->name, options, ret);
    }
    for (size_t i = 0; i < COUNT_OF(HEAP_CHECKS); i++) {
        bytes_t value = {0};
        if (needs->perturbs_heap && !environment_value(own, HEAP_CHECKS[i][0]))
            add_option(&value, HEAP_CHECKS[i][1]);
        describe_variable(own, HEAP_CHECKS[i][0], value, ret);
    }
    for (size_t i = 0; i < COUNT_OF(LOADER_VARIABLES); i++)
        describe_variable(own, LOADER_VARIABLES[i], (bytes_t){0}, ret);
}

bool environment_is_described(const char *entry)
{
    bool is_described = find_sanitizer(entry);
    for (size_t i = 0; i < COUNT_OF(HEAP_CHECKS); i++)
        is_described |= sets(entry, HEAP_CHECKS[i][0]);
    for (size_t i = 0; i < COUNT_OF(LOADER_VARIABLES); i++)
        is_described |= sets(entry, LOADER_VARIABLES[i]);
    return is_described;
}

bool environment_skips_leaks(const strings_t *own)
{
    static const char option[] = "detect_leaks=";
    static const char *const off[] = {"0", "no", "false", NULL};
    AUTO_FREE char *all = xformat("%s:%s", environment_value(own, "ASAN_OPTIONS") ?: "",
                                  environment_value(own, "LSAN_OPTIONS") ?: "");
    bool skips = false;
    for (const char *found = all; (found = strstr(found, option)); found++)
        skips = text_starts_any(found + strlen(option), off);
    return skips;
}

uint64_t environment_hash(const strings_t *own)
{
    AUTO_VEC bytes_t text = {0};
    environment_describe(own, &(struct environment_needs){0}, &text);
    return hash_bytes(0, text.items, text.count);
}
