#include "run/failure.h"

#include "base/text.h"
#include "target/process.h"

#include <ctype.h>
#include <sys/wait.h>

enum { LAST_WORDS = 280, STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

/* Appends at most `room` bytes from the end of `text`, from the start of a line if it can. */
static void append_end(bytes_t *out, const bytes_t *text, size_t room)
{
    size_t end = text->count;
    while (end && isspace(text->items[end - 1]))
        end--;
    size_t start = end - MIN(end, room);
    const uint8_t *line = start ? memchr(text->items + start, '\n', end - start) : NULL;
    bool is_apart = true;
    for (size_t i = line ? (size_t)(line - text->items) : start; i < end; i++) {
        if (!text->items[i] || isspace(text->items[i])) {
            is_apart = true;
            continue;
        }
        if (is_apart && out->count)
            vec_push(out, ' ');
        vec_push(out, text->items[i]);
        is_apart = false;
    }
}

void failure_last_words(const struct run *run, char *ret, size_t size)
{
    AUTO_VEC bytes_t words = {0};
    size_t error_room = MIN(run->output.count, LAST_WORDS);
    append_end(&words, &run->printed, LAST_WORDS - error_room);
    append_end(&words, &run->output, error_room);
    vec_push(&words, '\0');
    snprintf(ret, size, "%s", (const char *)words.items);
}

static void fail(struct judgement *judgement, const char *what)
{
    AUTO_FREE char *words = xstrdup(judgement->problem);
    snprintf(judgement->problem, sizeof judgement->problem, "%s%s%s", what,
             *words ? ": " : ", and printed nothing", words);
    judgement->outcome = OUTCOME_ERROR;
    judgement->rate = 0;
    judgement->disagreed = false;
    judgement->graph.count = judgement->tail.count = 0;
    crash_clear(&judgement->crash);
}

/* The loader can give up after the input was opened: behind a wrapper, or as it binds a symbol. */
static bool failed_to_load(const struct target *target, const struct judgement *judgement)
{
    int code = WIFEXITED(judgement->status) ? WEXITSTATUS(judgement->status) : 0;
    const char *words = judgement->problem;
    if (target->is_wrapper && (code == STATUS_NOT_FOUND || code == STATUS_NOT_EXECUTABLE))
        return true;
    return (code == STATUS_NOT_FOUND || target->is_wrapper) &&
           (strstr(words, ": error while loading shared libraries: ") ||
            strstr(words, ": symbol lookup error: ") || strstr(words, " not found (required by "));
}

/* A fault in the target's own code is a bug to show, even if it needs no input. Giving up on
 * purpose is not, and nor is dying before main(). */
static bool may_be_refusal(const struct target *target, const struct crash *crash)
{
    return target->dies_at_start || crash->signal == SIGABRT || !crash->frame_count ||
           crash_is_python(crash) || crash_is(crash, "odr-violation") ||
           crash_is(crash, "initialization-order-fiasco");
}

/* A target may turn a file down by its size, unopened. Then it takes one of some other size. */
static struct error *takes_another_size(struct runner *runner, const bytes_t *input, bool *ret)
{
    size_t own = input->count;
    const size_t sizes[] = {64, 1, 4096, own + 1, own - !!own, own / 2, 4, 16, 256, 1024, 65536};
    AUTO_VEC bytes_t other = {0};
    *ret = false;
    for (size_t i = 0; i < COUNT_OF(sizes) && !*ret; i++) {
        if (sizes[i] == own)
            continue;
        vec_assign(&other, input->items, MIN(own, sizes[i]));
        while (other.count < sizes[i])
            vec_push(&other, 0);
        const struct run *run;
        TRY(runner_run(runner, &(struct run_request){&other, RUN_TRACED}, &run));
        *ret = run->took_input;
        if (run->outcome == OUTCOME_TIMEOUT)
            break;
    }
    return NULL;
}

struct error *failure_check(struct runner *runner, const bytes_t *input,
                            struct judgement *judgement)
{
    const struct target *target = runner_target(runner);
    if (judgement->outcome == OUTCOME_ERROR) {
        AUTO_FREE char *reason = xstrdup(judgement->crash.message);
        fail(judgement, reason);
        return NULL;
    }
    bool exited = judgement->outcome == OUTCOME_PASSED || judgement->outcome == OUTCOME_LEAK;
    bool crashed = judgement->outcome == OUTCOME_CRASH || judgement->outcome == OUTCOME_FLAKY;
    if (exited && failed_to_load(target, judgement)) {
        fail(judgement, "the target could not be loaded");
        return NULL;
    }
    if (judgement->took_input ||
        !(exited || (crashed && may_be_refusal(target, &judgement->crash))))
        return NULL;
    bool goes_by_size;
    TRY(takes_another_size(runner, input, &goes_by_size));
    if (goes_by_size)
        return NULL;
    if (judgement->outcome != OUTCOME_PASSED) { /* its own words, without a report after them */
        const struct run *run;
        TRY(runner_run(runner, &(struct run_request){input, RUN_PLAIN, judge_plain_timeout(target)},
                       &run));
        struct run own = *run;
        own.output.count = run->report_start ?: run->output.count;
        failure_last_words(&own, judgement->problem, sizeof judgement->problem);
        judgement->status = run->status;
    }
    AUTO_FREE char *end =
        crashed ? xstrdup(judgement->crash.kind) : process_describe_status(judgement->status);
    AUTO_FREE char *what =
        xformat("the target %s (%s) before it read %s", crashed ? "died" : "ended", end,
                target_reads_stdin(target) ? "its standard input" : "the input file");
    judgement->ignored_input = exited;
    fail(judgement, what);
    return NULL;
}
