#include "ledger/baseline.h"

#include "base/clock.h"
#include "base/file.h"
#include "explain/documents.h"
#include "ledger/reach.h"
#include "run/judge.h"
#include "store/files.h"
#include "store/results.h"

enum {
    MOST_COST = 1024,   /* in short runs */
    ALWAYS_KEPT = 32,   /* inputs; a later one must come to a site that few others did */
    KEPT_FOR_SITE = 16, /* inputs */
    MOST_LEAK_RUNS = 6, /* each takes a fresh process */
};
static const double MOST_SECONDS = 8; /* for a target that is slow outside its own code */

struct ran_line {
    const struct source_frame *frame;
    size_t input;
};

struct recorder {
    struct store *store;
    struct runner *runner;
    struct line_index index;
    struct map sites; /* by source_line_key(): how many kept inputs ran it */
    struct map leak_free_sites;
    size_t leak_runs;
    json_t *inputs;
    struct map blocks, lines; /* those in `code`; by source_line_key() */
    VEC(struct ran_line) code;
};

static void recorder_free(struct recorder *recorder)
{
    line_index_free(&recorder->index);
    map_free(&recorder->sites);
    map_free(&recorder->leak_free_sites);
    json_decref(recorder->inputs);
    map_free(&recorder->blocks);
    map_free(&recorder->lines);
    vec_free(&recorder->code);
}

static int line_of(const json_t *frame)
{
    return (int)document_integer(frame, "line");
}

static char *name_site(const char *function, int line)
{
    return xformat("%s:%d", function, line);
}

bool baseline_ran_line(const json_t *input, const json_t *frame)
{
    AUTO_FREE char *name = name_site(document_string(frame, "function"), line_of(frame));
    return json_object_get(json_object_get(input, "sites"), name);
}

size_t baseline_count_lines(const json_t *input, const json_t *frame)
{
    return json_integer_value(
        json_object_get(json_object_get(input, "lines"), document_string(frame, "function")));
}

uint64_t baseline_line_key(source_files_t *files, const struct source_frame *frame)
{
    AUTO_FREE char *text =
        frame->file && frame->line ? sources_line(files, frame->file, frame->line) : NULL;
    return text ? (uint32_t)hash_text(hash_text(0, frame->function), text) : 0;
}

bool baseline_is_current(const struct target *target, const char *file)
{
    AUTO_FREE char *path = sources_path(file);
    double built = 0;
    vec_each (traced, &target->traced)
        built = MAX(built, file_time(traced->module->path));
    return file_time(path) <= built;
}

/* A program's default options may turn the search off. libFuzzer only speaks of that option. */
bool baseline_sees_leaks(const struct target *target)
{
    static const char *const variables[] = {"ASAN_OPTIONS", "LSAN_OPTIONS"};
    const struct image *image = program_executable(target->program)->image;
    bool is_on = target->is_libfuzzer || !image || !image_has_string(image, "detect_leaks=0");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        is_on |= strstr(getenv(variables[i]) ?: "", "detect_leaks=1") != NULL;
    return is_on && (target->sanitizers & SANITIZER_LEAK);
}

/* Returns a hash of the sites. */
static uint64_t add_bugs(struct recorder *recorder, const json_t *bugs)
{
    size_t index, depth;
    const json_t *bug, *frame;
    json_array_foreach (bugs, index, bug) {
        line_index_add(&recorder->index, bug);
        json_array_foreach (json_object_get(bug, "stack"), depth, frame)
            map_add(&recorder->sites,
                    hash_text(line_of(frame), document_string(frame, "function")));
    }
    uint64_t hash = 0;
    map_each (site, &recorder->sites)
        hash += site->key;
    return hash;
}

/* Spends the few such runs on inputs that come to different sites. */
static struct error *note_leaks(struct recorder *recorder, const bytes_t *bytes,
                                const own_frames_t *lines, json_t *input)
{
    const struct target *target = runner_target(recorder->runner);
    bool is_new = !recorder->leak_runs;
    vec_each (line, lines)
        is_new |= map_find(&recorder->sites, source_line_key(*line, 0)) &&
                  map_add(&recorder->leak_free_sites, source_line_key(*line, 0));
    if (!is_new || recorder->leak_runs == MOST_LEAK_RUNS)
        return NULL;
    recorder->leak_runs++;
    if (!baseline_sees_leaks(target))
        return NULL;
    const struct run *run;
    TRY(runner_run(recorder->runner,
                   &(struct run_request){bytes, RUN_LEAKS, judge_first_timeout(target)}, &run));
    if (run->outcome == OUTCOME_PASSED)
        json_object_set_new(input, "is_leak_free", json_true());
    return NULL;
}

/* Tells whether the input is worth keeping. */
static bool describe_lines(struct recorder *recorder, const own_frames_t *lines, json_t *input)
{
    json_t *counts = json_object(), *sites = json_object();
    bool is_wanted = json_array_size(recorder->inputs) < ALWAYS_KEPT;
    vec_each (line, lines) {
        const char *function = (*line)->function;
        json_object_set_new(counts, function, json_integer(document_integer(counts, function) + 1));
        uint64_t *runners = map_find(&recorder->sites, source_line_key(*line, 0));
        if (!runners)
            continue;
        AUTO_FREE char *name = name_site(function, (*line)->line);
        json_object_set_new(sites, name, json_true());
        is_wanted |= (*runners)++ < KEPT_FOR_SITE;
    }
    json_object_update_new(input, json_pack("{so so}", "lines", counts, "sites", sites));
    return is_wanted;
}

/* Tells whether the next input is the first to run some line. */
static bool add_code(struct recorder *recorder, const struct reach *reach)
{
    struct program *program = recorder->index.program;
    size_t before = recorder->code.count;
    vec_each (block, &reach->blocks)
        if (map_add(&recorder->blocks, *block))
            vec_each (frame, program_source(program, program_block_place(program, *block)))
                if (frame->line && !frame->is_standard &&
                    map_add(&recorder->lines, source_line_key(frame, 0)))
                    vec_push(&recorder->code, {frame, json_array_size(recorder->inputs)});
    return recorder->code.count > before;
}

static int compare_lines(const void *a, const void *b)
{
    const struct ran_line *ours = a, *theirs = b;
    return COMPARE(ours->frame->line, theirs->frame->line)
               ?: strcmp(ours->frame->function, theirs->frame->function);
}

static json_t *describe_code(struct recorder *recorder)
{
    AUTO(source_files_free) source_files_t files = {0};
    json_t *code = json_object();
    vec_sort(&recorder->code, compare_lines);
    vec_each (line, &recorder->code) {
        const struct source_frame *frame = line->frame;
        uint64_t key = baseline_line_key(&files, frame);
        if (!key || !baseline_is_current(runner_target(recorder->runner), frame->file))
            continue;
        if (!json_object_get(code, frame->function))
            json_object_set_new(code, frame->function, json_array());
        json_array_append_new(
            json_object_get(code, frame->function),
            json_pack("[iII]", frame->line, (json_int_t)key, (json_int_t)line->input));
    }
    return code;
}

static struct error *record_input(struct recorder *recorder, const struct content *content,
                                  uint64_t *cost)
{
    AUTO_VEC bytes_t bytes = {0};
    AUTO_VEC own_frames_t lines = {0};
    AUTO(reach_free) struct reach reach = {0};
    TRY(files_read_passing(recorder->store, content->hash, &bytes));
    runner_set_input(recorder->runner, &bytes, content->suffix);
    TRY(reach_trace(recorder->runner, &bytes, &reach));
    *cost += reach.cost;
    if (reach.outcome != OUTCOME_PASSED)
        return NULL;
    AUTO_JSON json_t *input = json_pack("{sI si sI}", "hash", (json_int_t)content->hash, "status",
                                        reach.status, "blocks", (json_int_t)reach.blocks.count);
    line_index_find(&recorder->index, &reach, &lines);
    bool has_new_code = !reach.status && add_code(recorder, &reach);
    if (!describe_lines(recorder, &lines, input) && !has_new_code)
        return NULL;
    json_array_append(recorder->inputs, input);
    return note_leaks(recorder, &bytes, &lines, input);
}

struct error *baseline_record(struct store *store, struct runner *runner)
{
    const struct target *target = runner_target(runner);
    AUTO(recorder_free)
    struct recorder recorder = {store, runner, {target->program}, .inputs = json_array()};
    AUTO_JSON json_t *bugs = NULL;
    AUTO_JSON json_t *earlier = NULL;
    AUTO_VEC contents_t passing = {0};
    TRY(results_list_bugs(store, BUGS_CURRENT, &bugs));
    TRY(files_list_passing(store, &passing));
    TRY(store_get(store, BASELINE_SETTING, &earlier));
    uint64_t key = hash_number(target->identity, add_bugs(&recorder, bugs)), cost = 0;
    vec_each (content, &passing)
        key = hash_number(key, content->hash);
    if (document_integer(earlier, "key") == (json_int_t)key)
        return NULL;
    double deadline = clock_now() + MOST_SECONDS;
    vec_each (content, &passing)
        if (cost < MOST_COST && clock_now() < deadline)
            TRY(record_input(&recorder, content, &cost));
    AUTO_JSON json_t *baseline =
        json_pack("{sI si sO so}", "key", (json_int_t)key, "sanitizers", target->sanitizers,
                  "inputs", recorder.inputs, "code", describe_code(&recorder));
    return store_set(store, BASELINE_SETTING, baseline);
}
