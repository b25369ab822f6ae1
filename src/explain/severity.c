#include "explain/severity.h"

#include <fnmatch.h>

struct severity severity_of(const char *kind, enum access access)
{
    static const struct {
        const char *kind;   /* a pattern */
        enum access access; /* ACCESS_UNKNOWN matches any */
        struct severity severity;
    } rules[] = {
        {KIND_NULL, ACCESS_UNKNOWN, {"low", "an access near NULL only stops the program"}},
        {KIND_STACK_OVERFLOW,
         ACCESS_UNKNOWN,
         {"low", "running out of stack usually only stops the program"}},
        {KIND_LEAK, ACCESS_UNKNOWN, {"low", "a leak wastes memory, but corrupts none"}},
        {KIND_DIVISION, ACCESS_UNKNOWN, {"low", "a bad division only stops the program"}},
        {"@(abort|assertion-failure|*-exception|*-panic|trap|illegal-instruction)",
         ACCESS_UNKNOWN,
         {"low", "the program stopped itself"}},
        {"@(*use-after-*|*-free|heap-corruption)",
         ACCESS_UNKNOWN,
         {"high", "memory is used past its lifetime, when it may hold something else"}},
        {"data-race", ACCESS_UNKNOWN, {"medium", "the effect of a race depends on timing"}},
        {"use-of-uninitialized-value",
         ACCESS_UNKNOWN,
         {"medium", "stale memory may be disclosed, or steer the program"}},
        {"*", ACCESS_WRITE, {"high", "a write out of bounds corrupts memory"}},
        {"*", ACCESS_READ, {"medium", "a read out of bounds may disclose memory"}},
        {"@(*buffer-overflow|negative-size-param)",
         ACCESS_UNKNOWN,
         {"high", "a buffer was overrun"}},
        {"@(segv|bus-error)", ACCESS_UNKNOWN, {"medium", "a wild pointer was used"}},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (!fnmatch(rules[i].kind, kind, FNM_EXTMATCH) &&
            (!rules[i].access || rules[i].access == access))
            return rules[i].severity;
    return (struct severity){"low", "no corruption of memory was seen"};
}
