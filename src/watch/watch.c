#include "watch/watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "explain/documents.h"
#include "ledger/project.h"
#include "watch/changes.h"
#include "watch/news.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOOK_MS = 400, WAIT_MS = 20 };

/* A file that is rewritten leaves its folder as it was, so all files are looked at now and then. */
static const double IDLE_FACTOR = 500;

/* What a round's process hands back. */
struct round {
    bool has_ended;
    struct triage_news news;
    char error[4096]; /* empty if it succeeded */
};

struct watch {
    const struct watch_options *options;
    struct changes changes;
    struct findings findings; /* of the last listing */
    double next_listing;      /* by clock_now(); 0 for at once */
    strings_t binaries;
    size_t passing_count; /* that the last round was given */
    strings_t pending;    /* inputs that no round has finished with */
    bool is_due;          /* something has changed since the last round */
    struct report report; /* after the last round */
    struct triage_news news;
};

static void watch_free(struct watch *watch)
{
    changes_free(&watch->changes);
    findings_free(&watch->findings);
    strings_free(&watch->binaries);
    strings_free(&watch->pending);
    report_deinit(&watch->report);
}

static bool has_any_folder_changed(struct watch *watch)
{
    bool has_changed = false;
    vec_each (folder, &watch->findings.folders)
        has_changed |= changes_glance(&watch->changes, *folder);
    return has_changed;
}

static struct error *list_inputs(struct watch *watch)
{
    const struct watch_options *options = watch->options;
    if (!has_any_folder_changed(watch) && clock_now() < watch->next_listing)
        return NULL;
    double started = clock_now();
    findings_free(&watch->findings);
    watch->findings = (struct findings){0};
    /* A fuzzer that starts afresh may have taken its folder away for the moment. */
    for (size_t i = 0; i < options->input_count; i++)
        if (file_time(options->inputs[i]))
            TRY(findings_add(&watch->findings, &options->inputs[i], 1));
    if (options->passing && file_time(options->passing))
        TRY(findings_add_passing(&watch->findings, options->passing));
    bool is_waiting = !watch->findings.folders.count;
    vec_each (input, &watch->findings.inputs) {
        enum change change = changes_look(&watch->changes, input->path);
        is_waiting |= change == CHANGE_UNDER_WAY;
        if (change != CHANGE_READY)
            continue;
        changes_take(&watch->changes, input->path);
        vec_push(&watch->pending, xstrdup(input->path));
        watch->is_due = true;
    }
    watch->next_listing = is_waiting ? 0 : clock_now() + IDLE_FACTOR * (clock_now() - started);
    return NULL;
}

/* Call right after a round, or before the first: the file counts as taken. */
static void add_binary(struct watch *watch, const char *path)
{
    if (strings_contain(&watch->binaries, path) || !file_time(path))
        return;
    vec_push(&watch->binaries, xstrdup(path));
    changes_glance(&watch->changes, path);
    changes_take(&watch->changes, path);
}

/* False while a build is under way. */
static bool look_at_binaries(struct watch *watch)
{
    bool is_whole = true;
    vec_each (path, &watch->binaries) {
        enum change change = changes_look(&watch->changes, *path);
        is_whole &= change != CHANGE_UNDER_WAY && file_time(*path);
        if (change != CHANGE_READY || !file_time(*path))
            continue;
        changes_take(&watch->changes, *path);
        progress_say("%s has changed, so every input is run again", *path);
        watch->is_due = true;
    }
    return is_whole;
}

/* New passing inputs make igor explain every bug again, so they wait until they have doubled. */
static bool wants_passing(const struct watch *watch)
{
    return watch->findings.passing.count >= 2 * watch->passing_count;
}

static struct error *triage_pending(struct watch *watch, struct triage_news *ret)
{
    struct triage_options options = watch->options->triage;
    options.is_round = options.expects_quiet = true;
    AUTO(findings_free) struct findings findings = {.hang_count = watch->findings.hang_count};
    const strings_t named = {(char **)watch->options->inputs, watch->options->input_count};
    vec_each (path, &watch->pending)
        if (file_time(*path))
            vec_push(&findings.inputs, {xstrdup(*path), findings_location(*path),
                                        .is_named = strings_contain(&named, *path)});
    vec_each (path, &watch->findings.passing)
        if (wants_passing(watch))
            vec_push(&findings.passing, xstrdup(*path));
    return triage_run(&options, &findings, ret);
}

/* In a process of its own, out of Ctrl-C's reach, so that the folder is left finished. */
static void be_round(struct watch *watch, struct round *round)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (watch->report.summary)
        progress_hide();
    struct error *error = triage_pending(watch, &round->news);
    snprintf(round->error, sizeof round->error, "%s", error ? error->message : "");
    round->has_ended = true;
    _exit(EXIT_SUCCESS);
}

static struct error *await_round(pid_t pid, const struct round *round)
{
    if (pid < 0)
        return error_os("cannot start a process");
    for (bool has_said = false; !waitpid(pid, NULL, WNOHANG); poll(NULL, 0, WAIT_MS))
        if (interrupt_signal() && !has_said) {
            progress_say("finishing the inputs under way; Ctrl-C again stops at once");
            has_said = true;
        }
    if (!round->has_ended)
        return error_create("a triage was killed");
    return *round->error ? error_create("%s", round->error) : NULL;
}

static struct error *run_round(struct watch *watch)
{
    struct round *round =
        mmap(NULL, sizeof *round, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (round == MAP_FAILED)
        return error_os("cannot map memory");
    fflush(stdout);
    pid_t pid = fork();
    if (!pid)
        be_round(watch, round);
    struct error *error = await_round(pid, round);
    watch->news.is_rough = round->news.is_rough;
    munmap(round, sizeof *round);
    return error;
}

/* What the user is told of: for a harness, the whole project. */
static struct error *open_report(const struct triage_options *options, struct report *ret)
{
    const char *harness = options->harness;
    return options->project ? report_open_news(options->project, &(words_t){&harness, 1}, ret)
                            : report_open(options->folder, ret);
}

static void add_news(struct watch *watch)
{
    struct triage_news news = {.is_rough = watch->news.is_rough};
    triage_read_news(&watch->report, watch->options->triage.counts_limits, &news);
    news.new_bugs += watch->news.new_bugs;
    news.regressed_bugs += watch->news.regressed_bugs;
    news.uncounted_bugs += watch->news.uncounted_bugs;
    watch->news = news;
}

static struct error *take_round(struct watch *watch)
{
    const struct triage_options *options = &watch->options->triage;
    const char *folder = options->folder;
    AUTO(report_deinit) struct report own = {0};
    AUTO(report_deinit) struct report before = {0};
    error_destroy(open_report(options, &before)); /* a new folder has none */
    watch->is_due = false;
    TRY(run_round(watch));
    strings_free(&watch->pending);
    watch->passing_count =
        wants_passing(watch) ? watch->findings.passing.count : watch->passing_count;
    report_deinit(&watch->report);
    watch->report = (struct report){0};
    if (options->project)
        TRY(project_update(options->project) ?: report_open(folder, &own));
    TRY(open_report(options, &watch->report));
    add_news(watch);
    const json_t *summary = own.summary ?: watch->report.summary;
    const json_t *binaries = json_object_get(summary, "binaries");
    for (size_t i = 0; i < json_array_size(binaries); i++)
        add_binary(watch, json_string_value(json_array_get(binaries, i)));
    watch->is_due = !strcmp(document_string(summary, "state"), "partial");
    bool is_told = true;
    TRY(news_tell(&before, &watch->report, watch->options->notify, &is_told));
    return is_told ? triage_settle(folder, &watch->news) : NULL;
}

static struct error *look(struct watch *watch, bool *is_ready)
{
    poll(NULL, 0, LOOK_MS);
    TRY(interrupt_check());
    TRY(list_inputs(watch));
    *is_ready = look_at_binaries(watch) && watch->is_due;
    return NULL;
}

static struct error *follow(struct watch *watch)
{
    bool is_ready = false;
    TRY(list_inputs(watch));
    while (!is_ready)
        TRY(look(watch, &is_ready));
    TRY(take_round(watch));
    progress_say("watching; the report is %s/report.html, and Ctrl-C ends",
                 watch->options->triage.project ?: watch->options->triage.folder);
    for (;;) {
        TRY(look(watch, &is_ready));
        struct error *error = is_ready ? take_round(watch) : NULL;
        if (error)
            progress_say("%s\nigor will try again when an input or the target changes",
                         error->message);
        error_destroy(error);
    }
}

struct error *watch_run(const struct watch_options *options, struct triage_news *ret)
{
    AUTO(watch_free) struct watch watch = {options, .is_due = true};
    /* A script among the arguments counts, but not a file that the target writes. */
    for (char *const *word = options->triage.target.command; *word; word++)
        if (!access(*word, X_OK) && !folder_exists(*word))
            add_binary(&watch, *word);
    struct error *error = follow(&watch);
    if (error->kind != ERROR_INTERRUPTED || !watch.report.summary)
        return error;
    error_destroy(error);
    putchar('\n');
    report_text(stdout, &watch.report);
    *ret = watch.news;
    return NULL;
}
