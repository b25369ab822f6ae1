/* One run of the untouched binary, as a user would start it. */
#pragma once

#include "run/run.h"
#include "target/input_file.h"

struct plain_spec {
    struct target *target;
    struct input_file *input;
    const char *log_folder; /* empty, and left empty */
    volatile pid_t *watched;
    bool unwinds_fully; /* as in environment.h */
    bool is_retry;      /* the same; and sanitizers report on standard error */
};

/* An ending that shows a failure but no crash gives OUTCOME_ERROR, and the crash's message says
 * why. */
struct error *plain_run(const struct plain_spec *spec, const struct run_request *request,
                        struct run *run);
