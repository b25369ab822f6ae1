#include "shard/slurm.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "elf/debug_file.h"
#include "triage/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SUBMISSIONS = 3, POLL_MS = 200 };

/* The words reach igor as the script's arguments, so no shell ever parses them. */
static const char SCRIPT[] =
    "#!/bin/sh\n"
    "igor=$1 count=$2\n"
    "shift 2\n"
    "exec \"$igor\" triage --shard \"$SLURM_ARRAY_TASK_ID/$count\" \"$@\"\n";

static char *parts_folder(const struct slurm_request *request)
{
    return path_join(request->options->folder, "parts");
}

static void add_triage_words(const struct slurm_request *request, const char *folder,
                             strings_t *words)
{
    const struct triage_options *options = request->options;
    vec_push(words, realpath("/proc/self/exe", NULL) ?: xstrdup("igor"));
    vec_push(words, xformat("%" PRIu64, request->shard_count));
    vec_push(words, xformat("--output=%s", folder));
    vec_push(words, xformat("--method=%s", options->method.name));
    vec_push(words, xformat("--effort=%" PRIu64, options->effort));
    vec_push(words, xformat("--seed=%" PRIu64, options->seed));
    vec_push(words, xformat("--timeout=%.17gs", options->target.timeout));
    vec_push(words, xformat("--memory-limit=%" PRIu64, options->target.memory_limit));
    if (options->budget)
        vec_push(words, xformat("--budget=%gs", options->budget));
    if (options->target.suffix)
        vec_push(words, xformat("--suffix=%s", options->target.suffix));
    if (options->target.is_unconfined)
        vec_push(words, xstrdup("--unconfined"));
    if (options->target.input_file)
        vec_push(words, xformat("--input-file=%s", options->target.input_file));
    if (debug_file_asks_servers())
        vec_push(words, xstrdup("--debuginfod"));
    vec_each (build, &options->builds)
        vec_push(words, xformat("--build=%s", *build));
    if (request->passing)
        vec_push(words, xformat("--passing=%s", request->passing));
    for (size_t i = 0; i < request->input_count; i++)
        vec_push(words, xstrdup(request->inputs[i]));
    vec_push(words, xstrdup("--"));
    for (char *const *word = options->target.command; *word; word++)
        vec_push(words, xstrdup(*word));
    vec_push(words, NULL);
}

static struct error *start(char *const *words, int output, pid_t *ret)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int failure = posix_spawnp(ret, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? error_os("cannot run %s, which --slurm needs (without Slurm, use --shard and "
                              "'igor merge')",
                              words[0])
                   : NULL;
}

static void cancel(char *job)
{
    pid_t pid;
    job[strspn(job, "0123456789")] = '\0';
    struct error *error =
        *job ? start((char *[]){"scancel", job, NULL}, STDERR_FILENO, &pid) : error_interrupted();
    if (!error)
        waitpid(pid, NULL, 0);
    error_destroy(error);
}

/* sbatch prints the job's id at once, and ends when the job does. Its status does not matter: the
 * shards' own files say which have finished. */
static struct error *submit(char *const *words)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_os("cannot create a pipe");
    AUTO_CLOSE int from_sbatch = ends[0];
    pid_t pid;
    struct error *error = start(words, ends[1], &pid);
    close(ends[1]);
    TRY(error);
    char job[64] = {0}, chunk[sizeof job - 1];
    for (ssize_t size = 1; size > 0 && !(interrupt_signal() && *job);)
        if (poll(&(struct pollfd){from_sbatch, POLLIN}, 1, POLL_MS) > 0 &&
            (size = read(from_sbatch, chunk, sizeof chunk)) > 0 && !*job)
            memcpy(job, chunk, size);
    if (interrupt_signal()) {
        cancel(job);
        kill(pid, SIGTERM);
    }
    waitpid(pid, NULL, 0);
    TRY(interrupt_check());
    return *job ? NULL
                : error_create("sbatch refused the job; SBATCH_* variables set its partition, "
                               "account and time");
}

static struct error *submit_shards(const struct slurm_request *request, const char *folder,
                                   const char *list)
{
    AUTO_FREE char *script = path_join(folder, "shard.sh");
    TRY(file_write(script, SCRIPT, strlen(SCRIPT)));
    bytes_t log = {0}; /* a pattern, in which % is special */
    for (const char *at = folder; *at; at++)
        text_append(&log, *at == '%' ? "%%%c" : "%c", *at);
    AUTO_FREE char *log_folder = text_finish(&log);
    AUTO(strings_free) strings_t words = {0};
    static const char *const fixed[] = {"sbatch", "--wait", "--parsable", "--job-name=igor",
                                        "--open-mode=append"};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        vec_push(&words, xstrdup(fixed[i]));
    vec_push(&words, xformat("--array=%s", list));
    vec_push(&words, xformat("--output=%s/shard-%%a.log", log_folder));
    vec_push(&words, path_join(script[0] == '/' ? "" : ".", script));
    add_triage_words(request, folder, &words);
    return submit(words.items);
}

/* "2,5,6". The caller frees it. */
static char *list_unfinished(const struct slurm_request *request, const char *folder)
{
    bytes_t list = {0};
    for (uint64_t shard = 1; shard <= request->shard_count; shard++) {
        AUTO_FREE char *path = parts_path(folder, shard, request->shard_count);
        if (!parts_is_finished(path))
            text_append(&list, "%s%" PRIu64, list.count ? "," : "", shard);
    }
    return text_finish(&list);
}

/* A finished shard of an earlier run may lack inputs that have come since. It resumes quickly. */
static struct error *reopen_shards(const struct slurm_request *request, const char *folder,
                                   strings_t *ret)
{
    for (uint64_t shard = 1; shard <= request->shard_count; shard++) {
        AUTO(store_close) struct store *store = NULL;
        vec_push(ret, parts_path(folder, shard, request->shard_count));
        if (parts_is_finished(*vec_last(ret)))
            TRY(parts_open(folder, shard, request->shard_count, &store));
    }
    return NULL;
}

struct error *slurm_run_shards(const struct slurm_request *request, strings_t *ret)
{
    AUTO(store_close) struct store *lock = NULL;
    AUTO_FREE char *folder = parts_folder(request);
    TRY(store_open_folder(request->options->folder, STORE_CREATE, &lock));
    AUTO_FREE char *marker = path_join(folder, PARTS_MARKER);
    TRY(folder_create(marker));
    TRY(reopen_shards(request, folder, ret));
    for (int submission = 0;; submission++) {
        AUTO_FREE char *list = list_unfinished(request, folder);
        if (!*list)
            return NULL;
        if (submission == SUBMISSIONS)
            return error_create("shards %s failed %d times; their logs are %s/shard-N.log", list,
                                SUBMISSIONS, folder);
        if (submission)
            progress_say("submitting shards %s again, as they did not finish", list);
        else
            progress_say("submitting %" PRIu64 " shards to Slurm; their logs are in %s",
                         request->shard_count, folder);
        AUTO_FREE char *all = xformat("1-%" PRIu64, request->shard_count);
        TRY(submit_shards(request, folder, submission ? list : all));
    }
}

void slurm_remove_parts(const struct slurm_request *request)
{
    AUTO_FREE char *folder = parts_folder(request);
    for (uint64_t shard = 1; shard <= request->shard_count; shard++) {
        AUTO_FREE char *path = parts_path(folder, shard, request->shard_count);
        unlink(path);
    }
}
