#include "explain/violation_text.h"

#include "base/text.h"

static const char *const VIOLATION_PHRASES[VIOLATION_KIND_COUNT] = {
    [VIOLATION_WRAP] = "a number loses bits or changes its sign",
    [VIOLATION_UNTERMINATED] = "a string is made without its end",
    [VIOLATION_TYPE] = "an object is held as a type that it is not",
    [VIOLATION_STALE] = "a pointer is kept while its object is freed or moved",
    [VIOLATION_COUNT] = "a count of references goes wrong",
    [VIOLATION_UNTESTED] = "the result of a failed call goes untested",
    [VIOLATION_UNSET] = "a variable is left unset",
    [VIOLATION_UNLOCKED] = "an access lacks the mutex that others hold",
    [VIOLATION_LOSS] = "the last reference to a block is lost",
};

char *violation_text(const struct violation *violation)
{
    const char *real = violation->names[0], *held = violation->names[1];
    if (violation->kind == VIOLATION_WRAP && violation->other)
        return xstrdup("a block's size wraps around");
    if (violation->kind == VIOLATION_WRAP && violation->is_test)
        return xstrdup("a test is misled by a number that is negative or has wrapped around");
    if (!strcmp(real, "number"))
        return xstrdup("a number is held as a pointer");
    if (*real && *held)
        return xformat("an object of type `%s` is held as `%s`", real, held);
    return xstrdup(VIOLATION_PHRASES[violation->kind]);
}
