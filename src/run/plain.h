/* One run of the untouched binary, as a user would start it. */
#pragma once

#include "run/run.h"
#include "run/target.h"

struct plain_spec {
    struct target *target;
    const char *input_path; /* holds the input already */
    const char *log_folder; /* empty, and left empty */
    volatile pid_t *watched;
};

struct error *plain_run(const struct plain_spec *spec, const struct run_request *request,
                        struct run *run);
