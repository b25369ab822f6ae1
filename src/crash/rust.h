/* Reads what a Rust program prints when it panics. */
#pragma once

#include "crash/crash.h"

/* What a program exits with when a panic unwinds out of main(). */
enum { RUST_PANIC_STATUS = 101 };

struct rust_panic {
    char message[sizeof((struct crash){0}).message];
    char file[512]; /* empty if the place is the standard library's */
    int line, column;
    unsigned echoes; /* later panics that only passed this one on */
};

/* Finds the panic that the program's end goes back to. */
bool rust_parse(const bytes_t *text, struct rust_panic *ret);
/* Whether a frame of the crash lies on the panic's line. */
bool rust_is_on_stack(const struct rust_panic *panic, const struct crash *crash,
                      struct program *program);
/* Makes the crash that panic, with the panic's own place as its top frame. */
void rust_describe(const struct rust_panic *panic, struct program *program, struct crash *crash);
/* rust_parse(), and then rust_describe(). */
bool rust_read(const bytes_t *text, struct program *program, struct crash *crash);
/* Whether the place is in the code that starts a panic and calls its hook. */
bool rust_is_panicking(struct program *program, place_t place);
