#include "cli/running.h"
#include "lab.h"
#include "report/report.h"
#include "store/store.h"
#include "triage/triage.h"

#include <stdio.h>
#include <unistd.h>

enum { EFFORT = 10 }; /* that of the triage in the folder, whose reductions then serve again */

static const struct {
    const char *name;
    unsigned omissions;
} variants[] = {
    {"default", 0},
    {"no probes", WITHOUT_PROBES},
    {"no repairs", WITHOUT_REPAIRS},
    {"no probes or repairs", WITHOUT_PROBES | WITHOUT_REPAIRS},
    {"no joins", WITHOUT_JOINS},
};

static struct error *print_groups(FILE *out, const char *variant, const char *folder)
{
    AUTO(store_close) struct store *store = NULL;
    AUTO(report_deinit) struct report report = {0};
    TRY(store_open_folder(folder, STORE_READ, &store));
    TRY(report_load(store, folder, &report));
    vec_each (row, &report.rows)
        if (*row->bug.text)
            fprintf(out, "%s\t%s\t%s\n", variant, row->path, row->bug.text);
    return NULL;
}

static struct error *try_variants(const struct lab *lab, FILE *out)
{
    /* Stored work is only reused under the limits that it was done with: igor's defaults. */
    struct running running;
    running_init(&running);
    running.target.command = lab->command;
    running.target.timeout_is_default = running.target.memory_limit_is_default = true;
    struct triage_options options = {lab->folder, running.target, .workers = running.workers,
                                     .effort = EFFORT, .expects_quiet = true};
    TRY(method_parse("root-cause", &options.method));
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        options.omissions = variants[i].omissions;
        TRY(triage_run(&options, &(struct findings){0}, &(struct triage_news){0}));
        TRY(print_groups(out, variants[i].name, lab->folder));
    }
    return NULL;
}

struct error *experiment_omissions(struct lab *lab)
{
    /* A triage prints its table on standard output, which is for the groups here. */
    FILE *out = fdopen(dup(STDOUT_FILENO), "w");
    if (!out)
        return error_os("cannot copy standard output");
    struct error *error = freopen("/dev/null", "w", stdout) ? try_variants(lab, out)
                                                            : error_os("cannot open /dev/null");
    return fclose(out) && !error ? error_os("cannot write the groups") : error;
}
