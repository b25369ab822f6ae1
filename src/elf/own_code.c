#include "elf/own_code.h"

#include "base/file.h"
#include "base/text.h"
#include "elf/unwind.h"

/* Only reserved names and the runtimes' namespaces: a project's free_node() is its own. */
static const char *const RUNTIME_PREFIXES[] = {"__asan_",
                                               "__ubsan_",
                                               "__msan_",
                                               "__tsan_",
                                               "__lsan_",
                                               "__sanitizer_",
                                               "__interceptor_",
                                               "___interceptor_",
                                               "__afl_",
                                               "__cmplog_",
                                               "__libc_",
                                               "_ZN6__asan",
                                               "_ZN7__ubsan",
                                               "_ZN6__msan",
                                               "_ZN6__tsan",
                                               "_ZN6__lsan",
                                               "_ZN11__sanitizer",
                                               "_ZNK11__sanitizer",
                                               "_ZN6fuzzer",
                                               "_ZNK6fuzzer",
                                               "asan.module_",
                                               "sancov.module_",
                                               "__clang_call_terminate",
                                               "__cxa_",
                                               "_ZN10__cxxabiv1",
                                               "_Unwind_",
                                               "_ZSt17current_exception",
                                               "_ZNSt15__exception_ptr",
                                               NULL};

static const char *const RUNTIME_SOURCES[] = {"compiler-rt/lib/",
                                              "libsanitizer/",
                                              "afl-compiler-rt",
                                              "aflpp_driver",
                                              "libhfuzz/",
                                              "sysdeps/",
                                              NULL};

static bool contains_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

/* Compilers link their sanitizers first, so what follows those is the project's. */
static uint64_t find_runtime_end(const struct image *image)
{
    static const char *const names[] = {"__interceptor_",
                                        "__ubsan_handle_",
                                        "_ZN11__sanitizer",
                                        "_ZN6__lsan",
                                        "__asan_backtrace_",
                                        "__asan_cplus_",
                                        NULL};
    uint64_t end = 0;
    vec_each (symbol, &image->functions)
        if (text_starts_any(symbol->name, names))
            end = MAX(end, symbol->end);
    return end;
}

static bool is_own(const struct image *image, struct range function, uint64_t runtime_end)
{
    const struct section *section = image_section_at(image, function.start);
    if (!section || !section->is_code || text_starts(section->name, ".plt") ||
        function.end <= function.start || function.end > section->end)
        return false;
    const struct symbol *symbol = image_function_at(image, function.start);
    if (symbol &&
        (text_starts_any(symbol->name, RUNTIME_PREFIXES) || !strcmp(symbol->name, "_start")))
        return false;
    const struct unit *unit = image_unit_at(image, function.start);
    if (unit)
        return !contains_any(dwarf_diename((Dwarf_Die *)&unit->die) ?: "", RUNTIME_SOURCES);
    /* A static program holds libc too, and only debug information tells it apart. */
    bool holds_libc = image->units.count && !image->is_dynamic && !image->undefined.count;
    return function.start >= runtime_end && !holds_libc;
}

static int compare_ranges(const void *a, const void *b)
{
    const struct range *x = a, *y = b;
    return COMPARE(x->start, y->start) ?: COMPARE(y->end, x->end);
}

void own_code_functions(const struct image *image, ranges_t *ret)
{
    AUTO_VEC ranges_t all = {0};
    vec_each (symbol, &image->functions)
        vec_push(&all, {symbol->start, symbol->end});
    unwind_functions(image, &all);
    vec_sort(&all, compare_ranges);
    uint64_t runtime_end = find_runtime_end(image);
    ret->count = 0;
    vec_each (function, &all)
        if ((!ret->count || function->start >= vec_last(ret)->end) &&
            is_own(image, *function, runtime_end))
            vec_push(ret, *function);
}

bool own_code_is_counter(const struct image *image, uint64_t address)
{
    const struct section *section = image_section_at(image, address);
    const struct symbol *variable = image_variable_at(image, address);
    return (section && text_starts(section->name, "__sancov_")) ||
           (variable && text_starts(variable->name, "__afl_"));
}

bool own_code_is_runtime_library(const char *path)
{
    static const char *const names[] = {
        "ld-linux",    "linux-vdso",   "libc.so",       "libm.so",      "libmvec.so",
        "libdl.so",    "librt.so",     "libpthread.so", "libresolv.so", "libutil.so",
        "libnss_",     "libgcc_s.so",  "libstdc++.so",  "libc++.so",    "libc++abi.so",
        "libunwind",   "libatomic.so", "libgomp.so",    "libomp.so",    "libasan.so",
        "libubsan.so", "libtsan.so",   "liblsan.so",    "libclang_rt.", "libstd-",
        NULL};
    return text_starts(path, "/proc/") || text_starts_any(path_name(path), names);
}

bool own_code_is_test_framework(const char *function, const char *file)
{
    static const char *const namespaces[] = {
        "testing::", "fuzztest::", "centipede::", "Catch::", "doctest::", NULL};
    static const char *const files[] = {"/include/gtest/",
                                        "/include/gmock/",
                                        "/src/gtest",
                                        "/src/gmock",
                                        "/fuzztest/internal/",
                                        "/include/catch2/",
                                        "/src/catch2/",
                                        "/catch.hpp",
                                        "/catch_amalgamated.",
                                        "/doctest.h",
                                        NULL};
    return (text_starts_any(function, namespaces) && !strstr(function, "_Test::TestBody")) ||
           (file && contains_any(file, files));
}

bool own_code_takes_result(const char *function)
{
    static const char *const names[] = {"AssertHelper::",
                                        "AddTestPartResult",
                                        "AssertionHandler::",
                                        "assertionEnded",
                                        "ResultBuilder::",
                                        "decomp_assert",
                                        NULL};
    return contains_any(function, names);
}

/* A method of a type without a path, such as <[T]>::repeat, goes by its trait if it has one. */
bool own_code_is_standard_rust(const char *symbol, const char *function)
{
    static const char *const crates[] = {"std::", "core::", "alloc::", "hashbrown::", NULL};
    enum { HASH_SIZE = sizeof "17h0123456789abcdefE" - 1 };
    const char *hash = strstr(symbol, "17h");
    if (!text_starts(symbol, "_R") &&
        !(hash && strlen(hash) >= HASH_SIZE && hash[HASH_SIZE - 1] == 'E'))
        return false;
    const char *type = function + strspn(function, "<&[("), *trait = strstr(function, " as ");
    type += text_starts(type, "mut ") ? strlen("mut ") : 0;
    if (*function != '<' || type[strcspn(type, ":<>] ")] == ':')
        return text_starts_any(type, crates);
    return !trait || text_starts_any(trait + strlen(" as "), crates);
}

bool own_code_is_standard(const char *function, const char *file)
{
    static const char *const namespaces[] = {
        "std::",      "__gnu_cxx::",     "__rust", "rust_begin_unwind",
        "rust_panic", "libfuzzer_sys::", NULL};
    static const char *const folders[] = {
        "/include/c++/", "-linux-gnu/bits/", "/usr/include/bits/", "/rustc/", "/rustlib/src/",
        "/rust/deps/",   "/usr/src/rustc-",  "/libfuzzer-sys-",    NULL};
    /* A C++ project may have a namespace `core` too, so these count only when there is no file. */
    static const char *const crates[] = {
        "core::panicking", "core::result", "core::option", "core::slice",
        "core::str",       "<std::",       "<core::",      NULL};
    return text_starts_any(function, namespaces) || own_code_is_test_framework(function, file) ||
           (file ? contains_any(file, folders) : text_starts_any(function, crates));
}

bool own_code_is_runtime(const char *function, const char *file)
{
    static const char *const namespaces[] = {
        "__asan::", "__sanitizer::", "__ubsan::",     "fuzzer::",
        "__GI_",    "__pthread_",    "__assert_fail", NULL};
    /* Debian's libc names its sources like "stdlib/./stdlib/abort.c". */
    bool in_libc = file && file[0] != '/' && (strstr(file, "/./") || strstr(file, "/../"));
    return text_starts_any(function, RUNTIME_PREFIXES) || text_starts_any(function, namespaces) ||
           in_libc || (file && contains_any(file, RUNTIME_SOURCES));
}
