/* The options that `triage` and `merge` share. */
#pragma once

#include "cli/commands.h"
#include "cli/harnesses.h"
#include "cli/running.h"
#include "triage/triage.h"

enum { TRIAGING_OPTION_COUNT = 13 + COUNT_OF(((struct running *)0)->options) };

struct triaging {
    struct running running;
    struct triage_options triage;
    words_t source_map;
    const char *method;
    bool fails_on_new;
    struct harnesses harnesses;
    struct triage_news news; /* of a harness's triage_run() */
    bool has_run;
    struct option_spec
        options[TRIAGING_OPTION_COUNT]; /* these point into the struct, so it must stay in place */
};

void triaging_init(struct triaging *triaging);
void triaging_free(struct triaging *triaging);
/* Call once the options are parsed. */
struct error *triaging_check(struct triaging *triaging);
struct error *triaging_run(struct triaging *triaging, struct findings *findings,
                           enum exit_status *status);

struct triaging_task {
    /* Triages one target, which `arguments` gives, into triaging->triage.folder. */
    struct error *(*work)(struct triaging *triaging, const struct arguments *arguments,
                          const void *context, enum exit_status *status);
    const void *context;
    bool takes_parts; /* the operands are shards' files */
};

/* Does the work once; or, with --harness or --oss-fuzz, once for each harness, and then prints the
 * project's result. With --oss-fuzz, each operand's subfolders name the harnesses. */
struct error *triaging_each(struct triaging *triaging, const struct arguments *arguments,
                            struct triaging_task task, enum exit_status *status);
/* Call before anything is written to triaging->triage.folder. */
struct error *triaging_enter(const struct triaging *triaging);
/* What --fail-on-new makes of the news. triaging_run() ends with this. */
struct error *triaging_gate(const struct triaging *triaging, struct triage_news news,
                            enum exit_status *status);
