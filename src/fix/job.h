/* Runs another program, such as a build, in a session of its own. However it ends, no process of
 * it is left. */
#pragma once

#include "base/vec.h"
#include "target/janitor.h"

struct job {
    const char *const *arguments; /* NULL-terminated */
    const char *folder;
    const char *input;            /* a file for standard input, or NULL */
    const char *output;           /* a file for standard output; if NULL, that joins the errors */
    const char *const *variables; /* NAME=value, NULL-terminated; or NULL */
    const char *protected;        /* a folder that it cannot change, or NULL */
    double timeout;               /* seconds, or 0 */
};

struct job_result {
    int status; /* as from wait() */
    bool timed_out;
    char *errors; /* the last lines, as any bytes but NUL */
};

/* Fails only if it cannot start, or igor is interrupted. */
struct error *job_run(const struct janitor *janitor, const struct job *job, struct job_result *ret);
void job_result_free(struct job_result *result);
/* NULL if it succeeded; else such as "failed with exit status 2". The caller frees it. */
char *job_describe_failure(const struct job *job, const struct job_result *result);
