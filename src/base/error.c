#include "base/error.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>

#define FORMAT_ARGUMENTS(text, format) \
    do { \
        va_list arguments; \
        va_start(arguments, format); \
        (text) = xvformat(format, arguments); \
        va_end(arguments); \
    } while (0)

static struct error *error_from(enum error_kind kind, char *message)
{
    struct error *error = xcalloc(1, sizeof *error);
    error->kind = kind;
    error->message = message;
    return error;
}

struct error *error_create(const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    return error_from(ERROR_FAILED, message);
}

struct error *error_usage(const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    return error_from(ERROR_USAGE, message);
}

struct error *error_os(const char *format, ...)
{
    int number = errno;
    AUTO_FREE char *context = NULL;
    FORMAT_ARGUMENTS(context, format);
    struct error *error = error_from(ERROR_FAILED, xformat("%s: %s", context, strerror(number)));
    error->number = number;
    return error;
}

bool error_is_shortage(const struct error *error)
{
    static const int numbers[] = {ENOSPC, EDQUOT, EFBIG, EMFILE, ENFILE, ENOMEM, EAGAIN, EIO};
    for (size_t i = 0; error && i < COUNT_OF(numbers); i++)
        if (error->number == numbers[i])
            return true;
    return false;
}

struct error *error_interrupted(void)
{
    return error_from(ERROR_INTERRUPTED, xstrdup("interrupted"));
}

struct error *error_late(void)
{
    return error_from(ERROR_LATE, xstrdup("the budget ran out"));
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error || error->kind == ERROR_INTERRUPTED)
        return error;
    AUTO_FREE char *context = NULL;
    FORMAT_ARGUMENTS(context, format);
    AUTO_FREE char *cause = error->message;
    error->message = xformat("%s: %s", context, cause);
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
