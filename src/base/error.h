/* The one error convention: a function that can fail returns a `struct error *`, NULL on success.
 * The caller owns the error, and either returns it or destroys it. Only main() exits. */
#pragma once

#include <stdbool.h>

enum error_kind {
    ERROR_FAILED,      /* the work could not be done */
    ERROR_USAGE,       /* the command line is wrong */
    ERROR_INTERRUPTED, /* the user asked to stop */
    ERROR_LATE,        /* the time for the work is up; see interrupt_at() */
};

struct error {
    enum error_kind kind;
    char *message; /* may hold any bytes: escape it before printing */
    int number;    /* the errno of an error_os(), or 0 */
};

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))
#define MAKES_ERROR __attribute__((returns_nonnull, warn_unused_result))

/* Returns from the calling function if `call` fails. */
#define TRY(call) \
    do { \
        struct error *try_error = (call); \
        if (try_error) \
            return try_error; \
    } while (0)

MAKES_ERROR PRINTF_LIKE(1) struct error *error_create(const char *format, ...);
MAKES_ERROR PRINTF_LIKE(1) struct error *error_usage(const char *format, ...);
/* Appends the text of errno to the message. */
MAKES_ERROR PRINTF_LIKE(1) struct error *error_os(const char *format, ...);
MAKES_ERROR struct error *error_interrupted(void);
MAKES_ERROR struct error *error_late(void);
/* Puts context and a colon before the message. Takes `error`, which may be NULL, and returns it. */
PRINTF_LIKE(2) struct error *error_wrap(struct error *error, const char *format, ...);
/* Whether the machine ran out of something, such as space or descriptors, so that it may pass. */
bool error_is_shortage(const struct error *error);
void error_destroy(struct error *error);
