#include "triage/builds.h"

#include "base/hash.h"
#include "base/poll.h"
#include "explain/documents.h"

#include <unistd.h>

#define SEVERAL UINT64_MAX

static struct error *load_libraries(struct store *store, const char *program, strings_t *ret)
{
    AUTO_JSON json_t *libraries = NULL;
    TRY(store_get(store, "libraries", &libraries));
    const char *path;
    json_t *owner;
    json_object_foreach (libraries, path, owner)
        if (!access(path, R_OK) && !strcmp(json_string_value(owner) ?: "", program))
            vec_push(ret, xstrdup(path));
    return NULL;
}

struct error *builds_save_libraries(const struct builds *builds)
{
    AUTO_JSON json_t *libraries = json_object();
    vec_each (workers, &builds->all_workers) {
        size_t word = workers == builds->all_workers.items
                          ? 0
                          : builds->all_workers.items[0]->target->program_word;
        vec_each (path, &(*workers)->libraries)
            json_object_set_new(libraries, *path, json_string((*workers)->options.command[word]));
    }
    return store_set(builds->all.items[0]->engine.store, "libraries", libraries);
}

/* ASan stops a run nearest to its bug, and a build with no sanitizer farthest from it. */
static unsigned rank_of(const struct target *target, size_t position)
{
    unsigned class = target->sanitizers & SANITIZER_ADDRESS ? 0 : target->has_sanitizer ? 1 : 2;
    return class << 16 | position;
}

struct error *builds_start(struct builds *builds, struct store *store,
                           const struct triage_options *options)
{
    struct target_options target = options->target;
    TRY(files_note_match(store, HONGGFUZZ_CRASH, &target.is_for_honggfuzz));
    for (size_t i = 0; i <= options->builds.count; i++) {
        struct build *build = xcalloc(1, sizeof *build);
        struct workers *workers = &build->engine.workers;
        const char *other = i ? options->builds.items[i - 1] : NULL;
        build->engine = (struct engine){store, .effort = options->effort, .seed = options->seed,
                                        .lock = PTHREAD_MUTEX_INITIALIZER};
        vec_push(&builds->all, build);
        vec_push(&builds->all_workers, workers);
        TRY(load_libraries(store, other ? strchr(other, '=') + 1 : options->target.command[0],
                           &workers->libraries));
        TRY(other ? workers_init_build(workers, builds->all_workers.items[0], other)
                  : workers_init(workers, &target, options->workers));
        build->engine.rank = rank_of(workers->target, i);
    }
    return NULL;
}

void builds_free(struct builds *builds)
{
    while (builds->all.count) {
        AUTO_FREE struct build *build = builds->all.items[--builds->all.count];
        replayed_free(&build->replayed);
        inputs_free(&build->inputs);
        workers_deinit(&build->engine.workers);
    }
    vec_free(&builds->all);
    vec_free(&builds->all_workers);
    vec_free(&builds->judged);
}

void builds_set_inputs(struct builds *builds, inputs_t *inputs)
{
    vec_each (build, &builds->all) {
        replayed_free(&(*build)->replayed);
        (*build)->replayed = (struct replayed){0};
        inputs_free(&(*build)->inputs);
        if (build == vec_last(&builds->all)) {
            (*build)->inputs = *inputs;
            *inputs = (inputs_t){0};
        } else {
            vec_assign(&(*build)->inputs, inputs->items, inputs->count);
        }
        vec_each (input, &(*build)->inputs)
            input->engine = &(*build)->engine;
    }
}

bool builds_are_partial(const struct builds *builds)
{
    vec_each (build, &builds->all)
        if ((*build)->engine.is_partial || (*build)->engine.workers.was_cut)
            return true;
    return false;
}

/* An input has passed only if it did on every build. */
static uint64_t precedence(const struct input *input)
{
    enum outcome outcome = input->replay.outcome;
    uint64_t order = outcome == OUTCOME_PASSED ? OUTCOME_COUNT : outcome;
    return order << 32 | input->engine->rank;
}

static struct input *judge_of(const struct builds *builds, size_t index)
{
    struct input *best = &builds->all.items[0]->inputs.items[index];
    vec_each (build, &builds->all)
        if (precedence(&(*build)->inputs.items[index]) < precedence(best))
            best = &(*build)->inputs.items[index];
    return best;
}

static void note_partner(struct map *partners, uint64_t key, uint64_t partner)
{
    uint64_t *known = map_at(partners, key);
    *known = !*known || *known == partner ? partner : SEVERAL;
}

/* A label on one build and a label on another are one bug only if the inputs that fail on both
 * builds have either both of them or neither. Else an input may just have two bugs. */
static void match_labels(const struct builds *builds, const struct build *build)
{
    AUTO(map_free) struct map theirs = {0};
    AUTO(map_free) struct map ours = {0};
    vec_each (input, &build->replayed.crashing) {
        const struct input *judge = builds->judged.items[*input - build->inputs.items];
        if (judge != *input && judge->known) {
            note_partner(&theirs, (*input)->label, judge->label);
            note_partner(&ours, judge->label, (*input)->label);
        }
    }
    vec_each (input, &build->replayed.crashing) {
        uint64_t partner = map_get(&theirs, (*input)->label);
        if (builds->judged.items[*input - build->inputs.items] == *input &&
            map_get(&ours, partner) == (*input)->label)
            (*input)->label = partner;
    }
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE((*(struct build *const *)a)->engine.rank,
                   (*(struct build *const *)b)->engine.rank);
}

void builds_join(struct builds *builds)
{
    builds->judged.count = 0;
    for (size_t i = 0; i < builds->all.items[0]->inputs.count; i++)
        vec_push(&builds->judged, judge_of(builds, i));
    AUTO_VEC VEC(struct build *) ranked = {0};
    vec_assign(&ranked, builds->all.items, builds->all.count);
    vec_sort(&ranked, compare_ranks);
    vec_each (build, &ranked)
        vec_each (input, &(*build)->replayed.crashing)
            (*input)->label = hash_number((*input)->label, (*build)->engine.rank);
    vec_each (build, &ranked)
        match_labels(builds, *build);
}

/* By the commonest of the ways in which the members fail there. */
static json_t *describe_build(const struct build *build, const input_list_t *members)
{
    AUTO(poll_free) struct poll poll = {0};
    AUTO(map_free) struct map examples = {0};
    size_t failing = 0, passing = 0;
    vec_each (member, members) {
        const struct input *own = inputs_find(&build->inputs, (*member)->hash);
        passing += own->replay.outcome == OUTCOME_PASSED;
        if (!own->known)
            continue;
        uint64_t way = hash_text(own->known->site, own->known->crash.kind);
        failing++;
        poll_vote(&poll, 0, way);
        *map_at(&examples, way) = (uintptr_t)own;
    }
    const struct input *example = (void *)map_get(&examples, poll_winner(&poll, 0));
    AUTO_JSON json_t *crash =
        example ? document_crash(&example->known->crash, input_program(example)) : NULL;
    AUTO_JSON json_t *shown = example ? document_bug(crash, example->replay.outcome, 1) : NULL;
    json_t *text = example ? json_sprintf("%zu of %zu fail, most with %s", failing, members->count,
                                          document_string(shown, "title"))
                           : json_sprintf("%zu of %zu pass", passing, members->count);
    return json_pack("{ss sI sI sO? sO? so}", "name", build->engine.workers.name, "failing",
                     (json_int_t)failing, "passing", (json_int_t)passing, "kind",
                     json_object_get(shown, "kind"), "frame",
                     json_array_get(json_object_get(shown, "stack"), 0), "text", text);
}

void builds_describe(const struct builds *builds, const struct input *lead,
                     const input_list_t *members, json_t *bug)
{
    if (builds->all.count == 1)
        return;
    json_t *each = json_array();
    vec_each (build, &builds->all)
        json_array_append_new(each, describe_build(*build, members));
    json_object_update_new(
        bug, json_pack("{ss so}", "build", lead->engine->workers.name, "builds", each));
}
