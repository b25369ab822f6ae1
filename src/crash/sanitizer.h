/* Reads what a dying target prints: sanitizer reports, assertions, exceptions and panics. */
#pragma once

#include "crash/crash.h"

/* Fills a cleared `ret` from the last sanitizer report in `text`, and tells whether there is one.
 * With `program` NULL, frames are left out. */
bool sanitizer_parse(const bytes_t *text, struct program *program, struct crash *ret);
/* The heap block that ASan's last report in `text` puts the address in or near; or an empty one. */
struct range sanitizer_find_block(const bytes_t *text);
/* Gives an abort the kind that the target's last words show. */
void sanitizer_explain_abort(const bytes_t *text, struct crash *crash);

/* One line of a report's stack. Its strings point into the line. */
struct report_frame {
    const char *module; /* with `offset`, or NULL */
    uint64_t offset;
    const char *function, *file; /* of a symbolized frame, or NULL */
    int line, column;
};

/* Cuts up `line` if it is a frame. */
bool sanitizer_parse_frame(char *line, struct report_frame *ret);
